package io.github.corralcache.core;

import io.github.corralcache.CorralProperties;
import io.github.corralcache.wire.Command;
import io.github.corralcache.wire.Reply;
import io.github.corralcache.wire.Server;
import io.github.corralcache.wire.UnreachableException;
import java.time.Duration;
import java.util.Collection;
import java.util.List;
import java.util.Optional;
import java.util.Set;
import java.util.UUID;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.Executor;
import java.util.concurrent.Semaphore;
import java.util.concurrent.atomic.AtomicLong;
import org.apache.commons.logging.Log;
import org.apache.commons.logging.LogFactory;
import org.springframework.core.task.TaskDecorator;

/** What the caches on one connection factory share: the server, the threads and the limits. */
public final class Client implements AutoCloseable {
    static final Log LOG = LogFactory.getLog(Client.class);
    private static final Duration LEADER_CHECK = Duration.ofSeconds(10);

    final Server server;
    final CorralProperties settings;
    final Threads threads = new Threads();
    final Waiting waiting;
    final Fallback fallback;
    final OrdinaryExceptions ordinary;
    final EmptyLoads emptyLoads = new EmptyLoads();
    final Set<Load> loads = ConcurrentHashMap.newKeySet();
    private final String tagPrefix;
    private final TaskDecorator decorator;
    private final Semaphore refreshes;
    private final Breaker breaker = new Breaker();
    private final String name = UUID.randomUUID() + "-";
    private final AtomicLong calls = new AtomicLong();

    public Client(Server server, CorralProperties settings, String tagPrefix, TaskDecorator decorator) {
        this.server = server;
        this.settings = settings;
        this.tagPrefix = tagPrefix;
        this.decorator = decorator;
        this.waiting = new Waiting(server, threads, settings.maxWaitingConnections());
        this.fallback = new Fallback(settings.maxFallbacks());
        this.ordinary = new OrdinaryExceptions(settings.ordinaryExceptions());
        this.refreshes = new Semaphore(settings.maxRefreshes());
        threads.every(LEADER_CHECK, server::followLeader);
    }

    public Server server() {
        return server;
    }

    /** Returns the threads on which asynchronous calls may block. */
    public Executor workers() {
        return threads.workers;
    }

    /** Returns the application's tags as the server knows them. A user's rights to keys also cover tags, by their prefix. */
    public List<String> qualify(Collection<String> tags) {
        return tags.stream().map(tagPrefix::concat).toList();
    }

    String newCallId() {
        return name + calls.incrementAndGet();
    }

    /** Sends commands, unless the server is known to be away. It returns nothing if that is so. */
    public Optional<List<Reply>> ask(List<Command> commands) {
        if (!breaker.allows()) {
            return Optional.empty();
        }
        try {
            List<Reply> replies = server.send(commands);
            if (breaker.succeed()) {
                LOG.info("Corral answers again");
            }
            return Optional.of(replies);
        } catch (UnreachableException failure) {
            if (breaker.fail()) {
                LOG.warn("Calls go to the origin until Corral answers again", failure);
            }
            return Optional.empty();
        }
    }

    /** Sends a change. If a node was silent, this tries once more, since the next node may be well. */
    public Reply write(Command command) {
        try {
            return server.call(command);
        } catch (UnreachableException failure) {
            return server.call(command);
        }
    }

    /** Runs a refresh on another thread. Past the limit the lock goes back, and a later caller gets it. */
    public void refresh(Load load, Runnable reload) {
        if (!refreshes.tryAcquire()) {
            load.release();
            return;
        }
        load.ended.thenRun(refreshes::release);
        threads.background.execute(decorator.decorate(() -> {
            try {
                reload.run();
            } catch (RuntimeException failure) {
                LOG.warn("A background refresh failed", failure);
                load.release();
            }
        }));
    }

    /** Gives back the locks of loads that are still running, and disconnects. */
    @Override
    public void close() {
        loads.forEach(Load::release);
        threads.close();
        server.close();
    }
}
