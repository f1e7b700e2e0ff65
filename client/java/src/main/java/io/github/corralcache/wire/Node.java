package io.github.corralcache.wire;

import java.time.Duration;
import java.util.Deque;
import java.util.List;
import java.util.concurrent.ConcurrentLinkedDeque;
import java.util.concurrent.Semaphore;
import org.springframework.data.redis.connection.RedisNode;

/** The connections to one node. They are opened when needed, and closed together. */
final class Node {
    /** How many threads may send at once, if each needs a connection of its own. */
    private static final int MAX_SENDERS = 32;

    private final Driver driver;
    private final RedisNode address;
    private final Wire shared;
    private final Deque<Wire> idle = new ConcurrentLinkedDeque<>();
    private final Semaphore senders = new Semaphore(MAX_SENDERS);
    private volatile boolean closed;

    Node(Driver driver, RedisNode address) {
        this.driver = driver;
        this.address = address;
        Wire first = driver.open(address);
        this.shared = driver.multiplexes() ? first : null;
        if (shared == null) {
            idle.push(first);
        }
    }

    RedisNode address() {
        return address;
    }

    /** Sends commands that the server answers at once. */
    List<Reply> send(List<Command> commands, Duration timeout) {
        if (shared != null) {
            return shared.send(commands, timeout);
        }
        senders.acquireUninterruptibly();
        try {
            return sendAlone(commands, timeout);
        } finally {
            senders.release();
        }
    }

    /** Sends commands on a connection that nobody else needs meanwhile. */
    List<Reply> sendAlone(List<Command> commands, Duration timeout) {
        if (closed) {
            throw new UnreachableException("the connection to " + address + " was lost", null);
        }
        Wire reused = idle.poll();
        Wire wire = reused != null ? reused : driver.open(address);
        try {
            List<Reply> replies = wire.send(commands, timeout);
            idle.push(wire);
            return replies;
        } catch (RuntimeException failure) {
            wire.close();
            throw failure;
        } finally {
            if (closed) {
                closeIdle();
            }
        }
    }

    void close() {
        closed = true;
        if (shared != null) {
            shared.close();
        }
        closeIdle();
    }

    private void closeIdle() {
        for (Wire wire = idle.poll(); wire != null; wire = idle.poll()) {
            wire.close();
        }
    }
}
