package io.github.corralcache.core;

import io.github.corralcache.OriginDownException;
import io.github.corralcache.wire.Command;
import io.github.corralcache.wire.Reply;
import java.time.Duration;
import java.util.ArrayList;
import java.util.Collection;
import java.util.HashMap;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.concurrent.CancellationException;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ExecutionException;
import java.util.function.BooleanSupplier;
import java.util.function.Function;
import java.util.stream.IntStream;
import org.springframework.cache.Cache.ValueWrapper;
import org.springframework.cache.support.SimpleValueWrapper;

/**
 * One caller's quest for some keys. It goes in steps, none of which waits for a load, so that the same loop serves a
 * thread that blocks between them and a future that does not.
 */
public final class Fetch {
    private static final Duration FIRST_PAUSE = Duration.ofMillis(20);
    private static final Duration LONGEST_PAUSE = Duration.ofMillis(200);
    private static final int FIRST_TAG = 3;

    private final Client client;
    private final Load outer;
    private final Function<byte[], ValueWrapper> decoder;
    /** Makes a question that is sent again get the same tokens, and a batch take one place in a guard's budget. */
    private final String id;
    private final long arrived = System.nanoTime();
    private final Set<Key> missing;
    private final Map<Key, ValueWrapper> found = new HashMap<>();
    private long waitingSince = arrived;
    private Duration pause = FIRST_PAUSE;
    private Load turn;
    /** The load that this caller last waited for while the server was unreachable. */
    private Load watched;

    /**
     * Prepares a fetch.
     *
     * @param outer the load that the caller is inside, or null
     * @param decoder returns null for a value that cannot be read
     */
    public Fetch(Client client, Collection<Key> keys, Load outer, Function<byte[], ValueWrapper> decoder) {
        this.client = client;
        this.outer = outer != null && outer.isRunning() ? outer : null;
        this.decoder = decoder;
        this.id = client.newCallId();
        this.missing = new LinkedHashSet<>(keys);
    }

    /** Returns the key's value, which for a key that is being refreshed is the old one, or null. */
    public ValueWrapper found(Key key) {
        return found.get(key);
    }

    /** Waits until it is this caller's turn to load some keys. It returns null once none is missing. */
    public Load next() {
        waitingSince = System.nanoTime();
        CompletableFuture<Reply> wait = step(null);
        while (wait != null) {
            try {
                wait = step(wait.get());
            } catch (InterruptedException interrupt) {
                Thread.currentThread().interrupt();
                throw new CancellationException("Interrupted while waiting for another caller's load");
            } catch (ExecutionException impossible) {
                throw new IllegalStateException(impossible);
            }
        }
        return turn;
    }

    /** Is {@link #next} for a caller that must not block. It stops waiting once the caller has left. */
    public CompletableFuture<Load> nextAsync(BooleanSupplier hasLeft) {
        CompletableFuture<Load> result = new CompletableFuture<>();
        stepAfter(CompletableFuture.completedFuture(null), result, hasLeft);
        return result;
    }

    private void stepAfter(CompletableFuture<Reply> wait, CompletableFuture<Load> result, BooleanSupplier hasLeft) {
        wait.thenApplyAsync(this::step, client.workers()).whenComplete((nextWait, failure) -> {
            if (failure != null) {
                result.completeExceptionally(failure);
            } else if (nextWait == null) {
                result.complete(turn);
            } else if (hasLeft.getAsBoolean()) {
                result.cancel(false);
            } else {
                stepAfter(nextWait, result, hasLeft);
            }
        });
    }

    /** Takes the locks that are free right now. It returns null if there are none. */
    public Load tryNext() {
        List<Key> keys = List.copyOf(missing);
        try {
            ask(keys).ifPresent(replies -> read(keys, replies));
        } catch (OriginDownException ignored) {
            // The key is backed off, and so is not this caller's to fill.
        }
        return turn;
    }

    /** Returns what to wait for before the next step, or null if {@link #turn} is settled. */
    private CompletableFuture<Reply> step(Reply parked) {
        turn = null;
        takeSharedValue();
        if (parked == null) { // otherwise it may hold a lock, which must not be dropped
            takeSharedAbsence();
        }
        if (missing.isEmpty() || takeOwnKeys()) {
            return null;
        }
        List<Key> keys = List.copyOf(missing);
        Optional<List<Reply>> replies = parked != null ? Optional.of(List.of(parked)) : ask(keys);
        boolean served = replies.isPresent() && read(keys, replies.get());
        if (turn != null || missing.isEmpty()) {
            return null;
        }
        Duration patience = client.settings.loadTimeout().plus(client.settings.lockTime().multipliedBy(2));
        if (System.nanoTime() - waitingSince > patience.toNanos()) {
            throw new OriginDownException("no load has ended within " + patience.toSeconds() + " s");
        }
        return served ? waitForOthers() : fallBack();
    }

    /**
     * A key that the caller itself is loading, further out or earlier in its transaction, is loaded again without the
     * cache. Spring allows that, and to wait would be a deadlock.
     */
    private boolean takeOwnKeys() {
        Set<Key> own = new LinkedHashSet<>();
        for (Key key : missing) {
            if (outer != null && outer.covers(key) || Commits.isPending(key)) {
                own.add(key);
            }
        }
        if (!own.isEmpty()) {
            missing.removeAll(own);
            turn = new Load(client, outer, own, Map.of(), Load.Kind.MISS);
        }
        return turn != null;
    }

    private Optional<List<Reply>> ask(List<Key> keys) {
        List<Command> questions = new ArrayList<>(keys.size());
        keys.forEach(key -> questions.add(question(key)));
        return client.ask(questions);
    }

    private Command question(Key key) {
        Command question = new Command("GETORLOCK", key.bytes(), "LOCK", client.settings.lockTime(), "ID", id);
        if (outer != null) {
            outer.addInside(client, question.add("FRESH", "WITHTAGS"));
        }
        return question;
    }

    static boolean saysRetry(Reply reply) {
        return reply.isError("OVERLOADED") || "RETRY".equals(reply.text(0));
    }

    /** Takes the values and the locks. It returns false if the server has no memory for a lock. */
    private boolean read(List<Key> keys, List<Reply> replies) {
        Map<Key, String> tokens = new HashMap<>();
        for (int i = 0; i < keys.size(); i++) {
            if (replies.get(i).bytes(2) != null) {
                tokens.put(keys.get(i), replies.get(i).text(2));
            }
        }
        boolean served = true;
        try {
            for (int i = 0; i < keys.size(); i++) {
                if (replies.get(i).isError("OOM")) {
                    served = false;
                } else if (!readValue(keys.get(i), replies.get(i))) {
                    tokens.remove(keys.get(i));
                }
            }
        } catch (RuntimeException failure) {
            new Load(client, null, tokens.keySet(), tokens, Load.Kind.MISS).release();
            throw failure;
        }
        if (!tokens.isEmpty()) {
            Set<Key> granted = new LinkedHashSet<>(keys);
            granted.retainAll(tokens.keySet());
            missing.removeAll(granted);
            turn = new Load(client, outer, granted, tokens, found.keySet().containsAll(granted) ? Load.Kind.REFRESH : Load.Kind.MISS);
        }
        return served;
    }

    /** Returns false if the value could not be read. It is then deleted, which also voids a token that came with it. */
    private boolean readValue(Key key, Reply reply) {
        if (reply.isError("ORIGINDOWN")) {
            throw new OriginDownException(reply.error().substring("ORIGINDOWN".length()).strip());
        }
        if (saysRetry(reply) || "LOAD".equals(reply.orThrow().text(0))) {
            return true;
        }
        byte[] bytes = reply.bytes(1);
        ValueWrapper value = bytes == null ? new SimpleValueWrapper(null) : decoder.apply(bytes);
        if (value == null) {
            client.ask(List.of(new Command("DELIFEQ", key.bytes(), bytes))).ifPresent(replies -> replies.get(0).orThrow());
            return false;
        }
        found.put(key, value);
        missing.remove(key);
        if (outer != null) {
            outer.addQualifiedTags(IntStream.range(FIRST_TAG, reply.values().size()).mapToObj(reply::text).toList());
        }
        return true;
    }

    private CompletableFuture<Reply> waitForOthers() {
        Duration time = pause;
        Duration doubled = pause.multipliedBy(2);
        pause = doubled.compareTo(LONGEST_PAUSE) < 0 ? doubled : LONGEST_PAUSE;
        if (missing.size() > 1) {
            return Threads.pause(time);
        }
        Key key = missing.iterator().next();
        return client.waiting.await(key, question(key), time);
    }

    /** Goes to the origin, or waits a while for a place or for another caller's load. The next step asks the server again. */
    private CompletableFuture<Reply> fallBack() {
        List<Key> keys = List.copyOf(missing);
        turn = client.fallback.admit(client, keys, outer);
        if (turn != null) {
            missing.clear();
            return null;
        }
        CompletableFuture<Reply> wakeUp = Threads.pause(LONGEST_PAUSE);
        Load running = outer == null && keys.size() == 1 ? client.fallback.running(keys.get(0)) : null;
        if (running == null) {
            client.fallback.enqueue(wakeUp);
        } else {
            watched = running;
            running.ended.thenRun(() -> wakeUp.complete(null));
        }
        return wakeUp;
    }

    /** Only a load that began after this caller came will do: an earlier one may have read a row that it has since changed. */
    private void takeSharedValue() {
        if (watched == null || watched.began - arrived < 0) {
            return;
        }
        watched.ended.getNow(Map.of()).forEach((key, entry) -> {
            ValueWrapper value = decoder.apply(entry.value());
            if (value != null) {
                found.put(key, value);
                missing.remove(key);
            }
        });
    }

    private void takeSharedAbsence() {
        Key key = missing.size() == 1 && outer == null ? missing.iterator().next() : null;
        if (key != null && client.emptyLoads.include(key, arrived)) {
            found.put(key, new SimpleValueWrapper(null));
            missing.clear();
        }
    }
}
