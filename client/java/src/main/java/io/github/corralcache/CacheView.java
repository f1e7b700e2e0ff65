package io.github.corralcache;

import io.github.corralcache.core.Client;
import io.github.corralcache.core.Fetch;
import io.github.corralcache.core.Key;
import io.github.corralcache.core.Load;
import java.util.List;
import java.util.Map;
import java.util.concurrent.Callable;
import java.util.concurrent.CompletableFuture;
import java.util.function.Supplier;
import org.springframework.cache.Cache;
import org.springframework.cache.interceptor.CacheOperation;

/** A cache as one {@code @Cacheable} of one call sees it: a read may take the key's lock, and the put is then its fill. */
final class CacheView implements Cache {
    private final Call call;
    /** The cache as its manager gave it, which may hold changes back until a commit. */
    private final Cache outside;
    private final CorralCache cache;
    private final CacheOperation operation;
    private Object key;
    private Key stored;
    private volatile boolean answered;
    private volatile Load load;

    CacheView(Call call, Cache outside, CorralCache cache, CacheOperation operation) {
        this.call = call;
        this.outside = outside;
        this.cache = cache;
        this.operation = operation;
    }

    CorralCache cache() {
        return cache;
    }

    /** Works the stored key out on the caller's thread, since a prefix may depend on that. */
    private void ask(Object wanted) {
        key = wanted;
        stored = cache.key(wanted);
    }

    /** Takes the key of another view of the same operation. */
    void follow(CacheView other) {
        if (operation == other.operation && !isAsked()) {
            ask(other.key);
        }
    }

    boolean isAsked() {
        return stored != null;
    }

    /** Returns the server's client and the key that was asked for, to compare with another view's. */
    Map.Entry<Client, Key> target() {
        return Map.entry(cache.client(), stored);
    }

    /** Tells whether the cache has given a value or a turn, or begun to. */
    boolean isAnswered() {
        return answered;
    }

    boolean isKeyOf(Load other) {
        return other.keys().contains(stored);
    }

    ValueWrapper peek() {
        ValueWrapper value = cache.peek(stored);
        if (value != null) {
            answered = true;
            cache.noteRead(key, stored, true);
        }
        return value;
    }

    Fetch fetch(Load outer) {
        answered = true;
        return new Fetch(cache.client(), List.of(stored), outer, cache::decode);
    }

    /** Returns what the fetch has found. */
    ValueWrapper noteRead(Fetch fetch) {
        ValueWrapper value = fetch.found(stored);
        cache.noteRead(key, stored, value != null);
        return value;
    }

    void hold(Load turn) {
        load = turn;
    }

    /** Takes this cache's lock too, if it is free, in the place of the call's first. */
    void tryLock(Load first) {
        if (isAsked() && !answered) {
            load = fetch(first).tryNext();
            cache.noteRead(key, stored, false);
        }
    }

    void release() {
        if (load != null && load.isRunning()) {
            load.release();
        }
    }

    @Override
    public ValueWrapper get(Object wanted) {
        ask(wanted);
        return call.find(this);
    }

    @Override
    public <T> T get(Object wanted, Class<T> type) {
        return outside.get(wanted, type);
    }

    @Override
    @SuppressWarnings("unchecked")
    public <T> T get(Object wanted, Callable<T> loader) {
        ValueWrapper found = get(wanted);
        if (found != null) {
            return (T) found.get();
        }
        T value;
        try {
            value = loader.call();
        } catch (Exception failure) {
            throw new ValueRetrievalException(wanted, loader, failure);
        }
        put(wanted, value);
        return value;
    }

    @Override
    public CompletableFuture<ValueWrapper> retrieve(Object wanted) {
        ask(wanted);
        return call.findLater(this);
    }

    @Override
    @SuppressWarnings("unchecked")
    public <T> CompletableFuture<T> retrieve(Object wanted, Supplier<CompletableFuture<T>> loader) {
        return retrieve(wanted).thenCompose(found -> found != null
                ? CompletableFuture.completedFuture((T) found.get())
                : loader.get().thenApply(value -> {
                    put(wanted, value);
                    return value;
                }));
    }

    /** Without the lock of a key that it has asked for, a call stores nothing: the key is someone else's to fill. */
    @Override
    public void put(Object wanted, Object value) {
        if (!isAsked()) {
            outside.put(wanted, value);
        } else if (load != null && load.isRunning()) {
            load.inherit(call.load());
            cache.fill(load, Map.of(stored, new CorralCache.Loaded(wanted, value)));
        }
    }

    @Override
    public String getName() {
        return outside.getName();
    }

    @Override
    public Object getNativeCache() {
        return outside.getNativeCache();
    }

    @Override
    public void evict(Object unwanted) {
        outside.evict(unwanted);
    }

    @Override
    public void clear() {
        outside.clear();
    }
}
