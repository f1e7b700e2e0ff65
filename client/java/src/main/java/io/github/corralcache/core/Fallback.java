package io.github.corralcache.core;

import io.github.corralcache.OriginDownException;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Map;
import java.util.Queue;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.ConcurrentLinkedQueue;
import java.util.concurrent.Semaphore;

/** Stands in for the server's locks, budgets and back-off while it is unreachable, so that a dead cache does not kill the origin. */
final class Fallback {
    final Breaker breaker = new Breaker();
    private final Semaphore places;
    private final Map<Key, Load> running = new ConcurrentHashMap<>();
    private final Queue<CompletableFuture<?>> queue = new ConcurrentLinkedQueue<>();

    Fallback(int limit) {
        this.places = new Semaphore(limit);
    }

    /** Returns the load of this key that other callers can wait for, or null. */
    Load running(Key key) {
        return running.get(key);
    }

    /**
     * Starts a load in a free place, or in that of the load which the caller is inside. Otherwise outer loads could take
     * all the places, and then wait for one. It returns null if there is no place, or the key's load has just begun.
     */
    synchronized Load admit(Client client, List<Key> keys, Load outer) {
        boolean shared = outer == null && keys.size() == 1;
        if (shared && running.containsKey(keys.get(0))) {
            return null;
        }
        Semaphore place = places;
        if (!place.tryAcquire()) {
            if (outer == null || !outer.place.tryAcquire()) {
                return null;
            }
            place = outer.place;
        }
        // An outer load may be the one probe, which could never succeed without this one.
        if (outer == null && !breaker.allows()) {
            leave(place);
            throw new OriginDownException("loads keep failing, and Corral is unreachable");
        }
        Load load = new Load(client, outer, new LinkedHashSet<>(keys), Map.of(), Load.Kind.FALLBACK);
        if (shared) {
            running.put(keys.get(0), load);
        }
        Semaphore taken = place;
        load.cleanUp = () -> {
            running.remove(keys.get(0), load);
            leave(taken);
        };
        return load;
    }

    /** Completes the future, with null, when a place is free and it is first in line. */
    void enqueue(CompletableFuture<?> wakeUp) {
        for (CompletableFuture<?> oldest = queue.peek(); oldest != null && oldest.isDone(); oldest = queue.peek()) {
            queue.remove(oldest);
        }
        queue.add(wakeUp);
    }

    private void leave(Semaphore place) {
        place.release();
        CompletableFuture<?> next = queue.poll();
        while (next != null && !next.complete(null)) {
            next = queue.poll();
        }
    }
}
