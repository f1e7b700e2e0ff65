package io.github.corralcache.core;

import io.github.corralcache.wire.Command;
import io.github.corralcache.wire.Reply;
import io.github.corralcache.wire.Server;
import java.time.Duration;
import java.util.Map;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.Semaphore;

/** Waits at the server for other callers' loads, with one connection for each key and not for each caller. */
final class Waiting {
    private static final Duration PARK_TIME = Duration.ofSeconds(1);

    private final Server server;
    private final Threads threads;
    private final Semaphore connections;
    private final Map<Key, CompletableFuture<Reply>> parked = new ConcurrentHashMap<>();

    Waiting(Server server, Threads threads, int maxConnections) {
        this.server = server;
        this.threads = threads;
        this.connections = new Semaphore(maxConnections);
    }

    /**
     * Returns the reply to the question, once the key's load has ended, or null if the caller should ask again.
     *
     * <p>A caller who joins another's wait is only woken. It may have deleted the key a moment ago, and the value in
     * the other's reply may be from before that.
     *
     * @param pause how long to sleep where the server does not hold the question, or no connection is free
     */
    CompletableFuture<Reply> await(Key key, Command question, Duration pause) {
        CompletableFuture<Reply> mine = new CompletableFuture<>();
        CompletableFuture<Reply> theirs = parked.putIfAbsent(key, mine);
        if (theirs != null) {
            return theirs.thenApply(reply -> reply != null && reply.isError("ORIGINDOWN") ? reply : null);
        }
        CompletableFuture<Reply> slept = Threads.pause(pause);
        CompletableFuture<Reply> answer = slept;
        if (connections.tryAcquire()) {
            answer = CompletableFuture.supplyAsync(() -> server.sendSlow(question.add("WAIT", PARK_TIME), PARK_TIME), threads.background)
                    .whenComplete((reply, failure) -> connections.release())
                    .thenCompose(reply -> Fetch.saysRetry(reply) ? slept : CompletableFuture.completedFuture(reply));
        }
        answer.whenComplete((reply, failure) -> {
            parked.remove(key);
            mine.complete(reply);
        });
        return mine;
    }
}
