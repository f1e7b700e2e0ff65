package io.github.corralcache.wire;

import java.time.Duration;
import java.util.List;
import org.springframework.data.redis.connection.RedisNode;
import org.springframework.data.redis.connection.RedisSentinelConfiguration;

/** Finds the node to talk to: the configured one, or the leader that a Sentinel names. */
final class Discovery {
    private final Driver driver;
    private final Duration timeout;
    /** The Sentinel that answered last. It is asked first, so a frozen one costs one timeout and no more. */
    private volatile int preferred;

    Discovery(Driver driver, Duration timeout) {
        this.driver = driver;
        this.timeout = timeout;
    }

    boolean usesSentinel() {
        return driver.sentinels() != null;
    }

    RedisNode find() {
        if (!usesSentinel()) {
            return driver.address();
        }
        RedisSentinelConfiguration config = driver.sentinels();
        List<RedisNode> sentinels = List.copyOf(config.getSentinels());
        UnreachableException last = null;
        int first = preferred;
        for (int tried = 0; tried < sentinels.size(); tried++) {
            int index = (first + tried) % sentinels.size();
            try {
                RedisNode leader = ask(sentinels.get(index), config.getMaster().getName());
                preferred = index;
                return leader;
            } catch (UnreachableException failure) {
                last = failure;
            }
        }
        throw new UnreachableException("no Sentinel names a leader", last);
    }

    private RedisNode ask(RedisNode sentinel, String name) {
        try (Wire wire = driver.openSentinel(sentinel)) {
            Command question = new Command("SENTINEL", "GET-MASTER-ADDR-BY-NAME", name);
            Reply reply = wire.send(List.of(question), timeout).get(0).orThrow();
            if (reply.text(1) == null) {
                throw Reply.error("the Sentinel at " + sentinel + " knows no master named " + name).exception();
            }
            return new RedisNode(reply.text(0), Integer.parseInt(reply.text(1)));
        }
    }
}
