package io.github.corralcache.wire;

import java.time.Duration;
import java.util.List;
import java.util.Optional;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CompletionException;
import java.util.concurrent.atomic.AtomicReference;
import java.util.concurrent.locks.LockSupport;
import java.util.function.Function;
import org.springframework.data.redis.connection.RedisConnectionFactory;

/** Sends commands to Corral, and moves to another node when one fails. Every command must be safe to repeat. */
public final class Server implements AutoCloseable {
    private static final Duration ELECTION_POLL = Duration.ofMillis(50);

    private final Driver driver;
    private final Discovery discovery;
    private final Duration timeout;
    /** The node in use or the attempt to reach one, whose outcome all who need it share. */
    private final AtomicReference<CompletableFuture<Node>> current = new AtomicReference<>();
    private volatile boolean closed;

    private Server(Driver driver, Duration timeout) {
        this.driver = driver;
        this.discovery = new Discovery(driver, timeout);
        this.timeout = timeout;
    }

    /** Returns nothing unless the factory is Lettuce's or Jedis's, for one server or for Sentinel. It does not connect yet. */
    public static Optional<Server> of(RedisConnectionFactory factory, Duration replyTimeout) {
        return Driver.of(factory, replyTimeout).map(driver -> new Server(driver, replyTimeout));
    }

    public List<Reply> send(List<Command> commands) {
        return commands.isEmpty() ? List.of() : exchange(node -> node.send(commands, timeout));
    }

    /** Sends one command, and throws if its reply is an error. */
    public Reply call(Command command) {
        return send(List.of(command)).get(0).orThrow();
    }

    /** Sends a command that may take this much longer than others, on a connection of its own. */
    public Reply sendSlow(Command command, Duration extra) {
        return exchange(node -> node.sendAlone(List.of(command), timeout.plus(extra))).get(0);
    }

    /**
     * A connection may have died while it was idle, so a quick failure always gets a second try. With Sentinel, the tries
     * go on for one reply timeout, which outlasts an election.
     */
    private List<Reply> exchange(Function<Node, List<Reply>> sending) {
        long deadline = System.nanoTime() + timeout.toNanos();
        for (int tries = 1; ; tries++) {
            try {
                return attempt(sending);
            } catch (UnreachableException failure) {
                if (closed || System.nanoTime() - deadline > 0 || tries > 1 && !discovery.usesSentinel()) {
                    throw failure;
                }
                if (tries > 1) {
                    LockSupport.parkNanos(ELECTION_POLL.toNanos());
                }
            }
        }
    }

    private List<Reply> attempt(Function<Node, List<Reply>> sending) {
        CompletableFuture<Node> node = connect();
        try {
            List<Reply> replies = sending.apply(node.join());
            for (Reply reply : replies) {
                if (reply.isOutage()) {
                    throw reply.exception();
                }
            }
            return replies;
        } catch (CompletionException failure) {
            drop(node);
            throw failure.getCause() instanceof RuntimeException cause ? cause : failure;
        } catch (UnreachableException failure) {
            drop(node);
            throw failure;
        }
    }

    private CompletableFuture<Node> connect() {
        CompletableFuture<Node> existing = current.get();
        if (existing != null) {
            return existing;
        }
        if (closed) {
            throw new UnreachableException("the application is stopping", null);
        }
        CompletableFuture<Node> fresh = new CompletableFuture<>();
        existing = current.compareAndExchange(null, fresh);
        if (existing != null) {
            return existing;
        }
        // Lettuce gives up connecting on an interrupted thread, and other callers share this attempt.
        boolean interrupted = Thread.interrupted();
        fresh.completeAsync(() -> new Node(driver, discovery.find()), Runnable::run);
        if (interrupted) {
            Thread.currentThread().interrupt();
        }
        return fresh;
    }

    private void drop(CompletableFuture<Node> node) {
        if (node != null && current.compareAndSet(node, null)) {
            node.thenAccept(Node::close);
        }
    }

    /** Leaves a node that is no longer the leader. It would still answer, but by way of the leader. */
    public void followLeader() {
        CompletableFuture<Node> node = current.get();
        if (node != null && discovery.usesSentinel() && !node.join().address().equals(discovery.find())) {
            drop(node);
        }
    }

    @Override
    public void close() {
        closed = true;
        drop(current.get());
        driver.close();
    }
}
