package io.github.corralcache;

import io.github.corralcache.core.Client;
import io.github.corralcache.core.Commits;
import io.github.corralcache.core.Entry;
import io.github.corralcache.core.Key;
import io.github.corralcache.core.Load;
import io.github.corralcache.wire.Command;
import java.time.Duration;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.concurrent.Callable;
import java.util.concurrent.CompletableFuture;
import java.util.function.Supplier;
import org.apache.commons.logging.Log;
import org.apache.commons.logging.LogFactory;
import org.springframework.cache.Cache;
import org.springframework.cache.transaction.TransactionAwareCacheDecorator;
import org.springframework.data.redis.cache.CacheStatisticsCollector;
import org.springframework.data.redis.cache.RedisCache;

/**
 * A RedisCache with the same keys and values, on Corral's connections. A read without a loader never locks, since
 * nothing says that a put will follow.
 */
final class CorralCache extends RedisCache {
    private static final Log LOG = LogFactory.getLog(Corral.class);
    private static final Duration LONGEST_CLEAR = Duration.ofMinutes(10);

    private final Client client;
    private final CorralProperties.Policy policy;
    private final CacheStatisticsCollector statistics;
    private final boolean transactionAware;

    CorralCache(RedisCache plain, Client client, CorralProperties.Policy policy, CacheStatisticsCollector statistics,
            boolean transactionAware) {
        super(plain.getName(), plain.getNativeCache(), plain.getCacheConfiguration());
        this.client = client;
        this.policy = policy;
        this.statistics = statistics;
        this.transactionAware = transactionAware;
    }

    /** Returns the CorralCache that this is or that it decorates, or null. */
    static CorralCache behind(Cache cache) {
        Cache target = cache instanceof TransactionAwareCacheDecorator decorator ? decorator.getTargetCache() : cache;
        return target instanceof CorralCache corral ? corral : null;
    }

    Client client() {
        return client;
    }

    boolean refreshesInBackground() {
        return policy.backgroundRefresh();
    }

    Key key(Object key) {
        return new Key(serializeCacheKey(createCacheKey(key)));
    }

    /** Returns null for a value that cannot be read, as after a deploy that has changed its class. */
    ValueWrapper decode(byte[] bytes) {
        try {
            return toValueWrapper(deserializeCacheValue(bytes));
        } catch (RuntimeException failure) {
            LOG.warn("A value in the cache " + getName() + " cannot be read, and counts as a miss: " + failure.getClass().getName());
            return null;
        }
    }

    /** Returns null for a value that never expires. */
    private Duration ttl(Object key, Object value) {
        Duration ttl = getCacheConfiguration().getTtlFunction().getTimeToLive(key, value);
        return ttl == null || ttl.isZero() || ttl.isNegative() ? null : ttl;
    }

    /** Ends a load with the values, by the application's keys. Its caller has them whatever happens here, so this never throws. */
    void fill(Load load, Map<Key, Loaded> values) {
        Map<Key, Entry> entries = new HashMap<>();
        values.forEach((key, loaded) -> {
            try {
                byte[] bytes = serializeCacheValue(toStoreValue(loaded.value()));
                entries.put(key, new Entry(bytes, ttl(loaded.key(), loaded.value()), policy.stale(), policy.jitter()));
                statistics.incPuts(getName());
            } catch (RuntimeException failure) {
                LOG.error("A loaded value cannot be stored in the cache " + getName(), failure);
            }
        });
        if (transactionAware) {
            Commits.fill(load, entries);
        } else {
            load.fill(entries);
        }
    }

    /** Counts a read, and with time-to-idle puts off the end of a value that was found. */
    void noteRead(Object key, Key stored, boolean found) {
        statistics.incGets(getName());
        if (!found) {
            statistics.incMisses(getName());
            return;
        }
        statistics.incHits(getName());
        Duration idle = getCacheConfiguration().isTimeToIdleEnabled() ? ttl(key, null) : null;
        if (idle != null) {
            client.ask(List.of(new Command("PEXPIRE", stored.bytes(), idle.toMillis(), "GT")));
        }
    }

    /** Returns a fresh value without locking, or null if there is none or Corral is unreachable. */
    ValueWrapper peek(Key key) {
        return client.ask(List.of(new Command("PEEK", key.bytes())))
                .map(replies -> replies.get(0).orThrow())
                .filter(reply -> "HIT".equals(reply.text(0)))
                .map(reply -> decode(reply.bytes(1)))
                .orElse(null);
    }

    /** A stale value is a miss here. The caller reloads what it misses, and no one else may be there to refresh it. */
    private ValueWrapper read(Object key, Key stored) {
        ValueWrapper value = peek(stored);
        noteRead(key, stored, value != null);
        return value;
    }

    @Override
    protected Object lookup(Object key) {
        ValueWrapper value = read(key, key(key));
        return value == null ? null : preProcessCacheValue(value.get());
    }

    @Override
    public CompletableFuture<ValueWrapper> retrieve(Object key) {
        Key stored = key(key);
        return CompletableFuture.supplyAsync(() -> read(key, stored), client.workers());
    }

    @Override
    @SuppressWarnings("unchecked")
    public <T> T get(Object key, Callable<T> loader) {
        return (T) Call.run(ReturnStyle.PLAIN, call -> call.viewOf(this).get(key, () -> call.invoke(loader::call)));
    }

    @Override
    @SuppressWarnings("unchecked")
    public <T> CompletableFuture<T> retrieve(Object key, Supplier<CompletableFuture<T>> loader) {
        return (CompletableFuture<T>) Call.run(FutureStyle.INSTANCE,
                call -> call.viewOf(this).retrieve(key, () -> (CompletableFuture<T>) call.invoke(loader::get)));
    }

    @Override
    public void put(Object key, Object value) {
        Command set = new Command("SET", key(key).bytes(), serializeCacheValue(toStoreValue(value)));
        Duration ttl = ttl(key, value);
        client.write(ttl == null ? set : set.add("PX", ttl.toMillis()));
        statistics.incPuts(getName());
    }

    @Override
    public void evict(Object key) {
        evictIfPresent(key);
    }

    @Override
    public boolean evictIfPresent(Object key) {
        long deleted = client.write(new Command("DEL", key(key).bytes())).number();
        statistics.incDeletes(getName());
        return deleted > 0;
    }

    @Override
    public void clear() {
        invalidate();
    }

    @Override
    public boolean invalidate() {
        byte[] prefix = key("").bytes();
        if (prefix.length == 0 || !key("a").startsWith(prefix)) {
            // Without a prefix, or with a serializer that does not keep it in front, only Spring's pattern names the keys.
            super.clear("*");
            return false;
        }
        client.write(new Command("PING")); // a frozen node must be noticed within the reply timeout
        long deleted = client.server().sendSlow(new Command("PREFIX.DEL", prefix), LONGEST_CLEAR).orThrow().number();
        statistics.incDeletesBy(getName(), (int) Math.min(deleted, Integer.MAX_VALUE));
        return deleted > 0;
    }

    /** A value that a loader has returned, with the application's key for it. */
    record Loaded(Object key, Object value) {
    }
}
