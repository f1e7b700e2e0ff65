package io.github.corralcache.core;

import io.github.corralcache.wire.Command;
import io.github.corralcache.wire.Reply;
import java.time.Duration;
import java.util.ArrayList;
import java.util.Collection;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.Future;
import java.util.concurrent.Semaphore;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.function.BiFunction;
import org.springframework.transaction.support.TransactionSynchronizationManager;

/** A caller's turn to load some keys. It holds their locks until it ends, by a fill, a failure or a release. */
public final class Load {
    /** Why the caller loads. */
    enum Kind {
        /** At least one key has no value. */
        MISS,
        /** Every key has an old value, which the caller can have meanwhile. */
        REFRESH,
        /** The server is unreachable. */
        FALLBACK
    }

    private static final ThreadLocal<Load> CURRENT = new ThreadLocal<>();

    final long began = System.nanoTime();
    /** Completes when the load has ended, with the values that other callers may share. */
    final CompletableFuture<Map<Key, Entry>> ended = new CompletableFuture<>();
    /** Lent to one load at a time inside this one, while the server is unreachable. */
    final Semaphore place = new Semaphore(1);
    /** Runs just before {@link #ended} completes. */
    volatile Runnable cleanUp = () -> { };

    private final Client client;
    private final Load outer;
    private final Set<Key> keys;
    private final Map<Key, String> tokens;
    private final Kind kind;
    private final Set<String> tags = ConcurrentHashMap.newKeySet();
    private final Map<Key, Set<String>> ownTags = new ConcurrentHashMap<>();
    private final AtomicBoolean ending = new AtomicBoolean();
    private final AtomicBoolean overdue = new AtomicBoolean();
    private final CompletableFuture<Void> returned = new CompletableFuture<>();
    /** Set if the server has not accepted a part of the value, which may thus be older than its rows. */
    private volatile boolean unproven;

    /** A key without a token is loaded, but not stored. */
    Load(Client client, Load outer, Set<Key> keys, Map<Key, String> tokens, Kind kind) {
        this.client = client;
        this.outer = outer;
        this.keys = keys;
        this.tokens = tokens;
        this.kind = kind;
        if (!tokens.isEmpty()) {
            client.loads.add(this);
            Future<?> extending = client.threads.every(client.settings.lockTime().dividedBy(3), this::extend);
            returned.thenRun(() -> extending.cancel(false));
        }
    }

    /** Returns the load whose loader is running on this thread, or null. */
    public static Load current() {
        return CURRENT.get();
    }

    /** Runs a loader, so that what it fetches is inside this load. */
    public <T, E extends Exception> T run(Loader<T, E> loader) throws E {
        Load previous = CURRENT.get();
        CURRENT.set(this);
        try {
            return loader.load();
        } finally {
            CURRENT.set(previous);
        }
    }

    public Set<Key> keys() {
        return keys;
    }

    public boolean isRefresh() {
        return kind == Kind.REFRESH;
    }

    /** Tells whether the loader has yet to return. */
    public boolean isRunning() {
        return !returned.isDone();
    }

    /** Tags every key of the load, and the values that are being made from them. */
    public void addTags(Collection<String> more) {
        addQualifiedTags(client.qualify(more));
    }

    /** Tags one key of a batch. */
    public void addTags(Key key, Collection<String> more) {
        List<String> qualified = client.qualify(more);
        ownTags.computeIfAbsent(key, unused -> ConcurrentHashMap.newKeySet()).addAll(qualified);
        passUp(qualified);
    }

    void addQualifiedTags(Collection<String> more) {
        tags.addAll(more);
        passUp(more);
    }

    private void passUp(Collection<String> more) {
        if (outer != null) {
            outer.addQualifiedTags(more);
        }
    }

    /** Takes on what another load has learnt of the same value. */
    public void inherit(Load other) {
        tags.addAll(other.tags);
        unproven |= other.unproven;
    }

    /** Tells whether this load, or one around it, is loading the key. */
    boolean covers(Key key) {
        return keys.contains(key) || outer != null && outer.covers(key);
    }

    /** Names in a question the nearest load, from this one outwards, that holds a lock from the asker's server. */
    void addInside(Client asker, Command question) {
        if (asker == client && !tokens.isEmpty()) {
            Map.Entry<Key, String> lock = tokens.entrySet().iterator().next();
            question.add("INSIDE", lock.getKey().bytes(), lock.getValue());
        } else if (outer != null) {
            outer.addInside(asker, question);
        }
    }

    /** A thread cannot be stopped, so a load that is over its time only loses its locks. Its tokens fill for a minute more. */
    private void extend() {
        if (System.nanoTime() - began < client.settings.loadTimeout().toNanos()) {
            lockFor(client.settings.lockTime());
        } else if (overdue.compareAndSet(false, true)) {
            Client.LOG.warn("A load has run for longer than corral.cache.load-timeout, so another caller may start one");
        }
    }

    private void lockFor(Duration time) {
        sendForEachLock(tokens.keySet(), (key, token) -> new Command("EXTENDLOCK", key.bytes(), token, time));
    }

    /** Stops extending the locks, and lets them end after this long. It returns false if there are none. */
    boolean letLapse(Duration time) {
        returned.complete(null);
        lockFor(time);
        return !tokens.isEmpty();
    }

    /** Hands in the values, and gives up the locks of keys that have none. It never throws. */
    public void fill(Map<Key, Entry> entries) {
        if (!startEnding()) {
            return;
        }
        if (kind == Kind.FALLBACK) {
            client.fallback.breaker.succeed();
        }
        Set<Key> unspent = new HashSet<>(tokens.keySet());
        boolean accepted = kind != Kind.FALLBACK;
        try {
            accepted &= store(entries, unspent);
        } catch (RuntimeException failure) {
            accepted = false;
            Client.LOG.warn("A loaded value was not stored: " + failure.getMessage());
        }
        if (outer != null && (unproven || !accepted)) {
            outer.unproven = true;
        }
        unlock(unspent);
        end(entries);
    }

    /**
     * Returns whether the server took every value. One with an unproven part must not become fresh: its key is
     * invalidated first, so that the server keeps it only as stale.
     */
    private boolean store(Map<Key, Entry> entries, Set<Key> unspent) {
        List<Key> filled = entries.keySet().stream().filter(tokens::containsKey).toList();
        if (unproven && !filled.isEmpty()) {
            client.server.call(new Command("INVALIDATE", filled.stream().map(Key::bytes).toArray()));
        }
        List<Command> fills = new ArrayList<>();
        for (Key key : filled) {
            Command fill = entries.get(key).fill(key, tokens.get(key));
            Set<String> all = new HashSet<>(tags);
            all.addAll(ownTags.getOrDefault(key, Set.of()));
            all.forEach(tag -> fill.add("TAG", tag));
            fills.add(fill);
        }
        List<Reply> replies = client.server.send(fills);
        replies.forEach(Reply::orThrow);
        filled.forEach(unspent::remove);
        return replies.stream().allMatch(reply -> reply.number() == 1);
    }

    /** Ends a load that threw. It returns true if that tells of trouble at the origin, and is no ordinary exception. */
    public boolean fail(Throwable failure) {
        if (client.ordinary.include(failure)) {
            release();
            return false;
        }
        if (startEnding()) {
            // Other callers learn only the type, since the text may tell of this caller's data.
            unlock(tokens.keySet(), "FAILED", failure.getClass().getName());
            if (kind == Kind.FALLBACK) {
                client.fallback.breaker.fail();
            }
            end(Map.of());
        }
        return true;
    }

    /** Ends a load that found no row, and is not to store that. */
    public void releaseEmpty() {
        if (!unproven && !TransactionSynchronizationManager.isActualTransactionActive()) {
            keys.forEach(key -> client.emptyLoads.add(key, began));
        }
        release();
    }

    /** Ends the load with nothing to store, unless it has ended already. */
    public void release() {
        fill(Map.of());
    }

    private boolean startEnding() {
        returned.complete(null);
        return ending.compareAndSet(false, true);
    }

    private void unlock(Collection<Key> locked, Object... options) {
        sendForEachLock(locked, (key, token) -> new Command("UNLOCK", key.bytes(), token).add(options));
    }

    /** A command that is lost here does no harm, since a lock ends by itself. */
    private void sendForEachLock(Collection<Key> locked, BiFunction<Key, String, Command> command) {
        if (!locked.isEmpty()) {
            try {
                client.ask(locked.stream().map(key -> command.apply(key, tokens.get(key))).toList());
            } catch (RuntimeException failure) {
                Client.LOG.debug("A lock is left to run out", failure);
            }
        }
    }

    private void end(Map<Key, Entry> entries) {
        client.loads.remove(this);
        cleanUp.run();
        ended.complete(entries);
    }

    /** The application's code, which may throw whatever it declares. */
    @FunctionalInterface
    public interface Loader<T, E extends Exception> {
        T load() throws E;
    }
}
