package io.github.corralcache;

import io.github.corralcache.core.Client;
import io.github.corralcache.core.Commits;
import io.github.corralcache.core.Load;
import io.github.corralcache.wire.Command;
import io.github.corralcache.wire.Server;
import java.util.Collection;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.Executor;
import java.util.function.Function;
import org.apache.commons.logging.LogFactory;
import org.springframework.beans.factory.DisposableBean;
import org.springframework.beans.factory.ObjectProvider;
import org.springframework.cache.CacheManager;
import org.springframework.core.task.TaskDecorator;
import org.springframework.data.redis.cache.RedisCacheManager;
import org.springframework.data.redis.connection.RedisConnectionFactory;
import org.springframework.util.Assert;

/** A bean for what Spring's cache annotations cannot say: tags, batches, and invalidation that keeps the old value. */
public final class Corral implements DisposableBean {
    private final CorralProperties settings;
    private final ObjectProvider<CacheManager> managers;
    private final String tagPrefix;
    private final TaskDecorator decorator;
    private final Map<RedisConnectionFactory, Client> clients = new ConcurrentHashMap<>();

    Corral(CorralProperties settings, ObjectProvider<CacheManager> managers, String tagPrefix, TaskDecorator decorator) {
        this.settings = settings;
        this.managers = managers;
        this.tagPrefix = tagPrefix;
        this.decorator = decorator;
    }

    /** Tags the value that this thread is loading, and those that are being made from it. Outside a load it does nothing. */
    public static void addTags(String... tags) {
        tagger().addTags(tags);
    }

    /** Returns a way to tag, from any thread, the value that this thread is loading. */
    public static Tagger tagger() {
        Load load = Load.current();
        return load == null ? tags -> { } : tags -> load.addTags(List.of(tags));
    }

    /** Returns an executor whose tasks count as part of this thread's load: their tags and cached calls belong to it. */
    public static Executor inCurrentLoad(Executor executor) {
        Load load = Load.current();
        return load == null ? executor : task -> executor.execute(() -> load.run(() -> {
            task.run();
            return null;
        }));
    }

    /**
     * Returns the values of the keys that have one, in the keys' order. The loader gets all the keys that are this
     * caller's to load, and leaves out those that have no row. Entries are shared with {@code @Cacheable} methods.
     */
    public <K, V> Map<K, V> getAll(String cacheName, Collection<K> keys, Function<Set<K>, Map<K, V>> loader) {
        return getAll(cacheName, keys, loader, value -> List.of());
    }

    /** Is {@link #getAll(String, Collection, Function)}, and gives each loaded value tags of its own. */
    public <K, V> Map<K, V> getAll(
            String cacheName, Collection<K> keys, Function<Set<K>, Map<K, V>> loader, Function<V, Collection<String>> tags) {
        return new Batch<>(cache(cacheName), keys, loader, tags).run();
    }

    /** Turns an entry stale: callers get the old value until one has reloaded it. */
    public void invalidate(String cacheName, Object key) {
        CorralCache cache = cache(cacheName);
        Command command = new Command("INVALIDATE", cache.key(key).bytes());
        Commits.run(() -> cache.client().write(command));
    }

    /** Deletes all that carries one of the tags, in every cache. In a transaction, it does so after the commit. */
    public void evictTags(String... tags) {
        sendTags("TAG.DEL", tags);
    }

    /** Is {@link #evictTags}, but only turns the entries stale. */
    public void invalidateTags(String... tags) {
        sendTags("TAG.INVALIDATE", tags);
    }

    private void sendTags(String name, String... tags) {
        if (tags.length > 0) {
            managers.forEach(manager -> { }); // a lazy one has no client yet
            for (Client client : clients.values()) {
                Command command = new Command(name, client.qualify(List.of(tags)).toArray());
                Commits.run(() -> client.write(command));
            }
        }
    }

    /**
     * Returns a cache manager with the settings of this one, whose caches are protected. That happens to beans by itself;
     * call this for a manager that is none, as inside a CompositeCacheManager.
     */
    public RedisCacheManager protect(RedisCacheManager manager) {
        if (manager instanceof CorralCacheManager) {
            return manager;
        }
        RedisConnectionFactory factory = CorralCacheManager.connectionFactoryOf(manager);
        Client client = factory == null ? null : clients.computeIfAbsent(factory, this::newClient);
        if (client == null) {
            LogFactory.getLog(Corral.class).warn("Corral does not protect " + manager + ". It needs Spring's own RedisCacheManager"
                    + " and cache writer, on Lettuce or Jedis and without Redis Cluster");
            return manager;
        }
        return CorralCacheManager.replacing(manager, client, settings);
    }

    private Client newClient(RedisConnectionFactory factory) {
        return Server.of(factory, settings.replyTimeout())
                .map(server -> new Client(server, settings, tagPrefix, decorator))
                .orElse(null);
    }

    private CorralCache cache(String name) {
        CorralCache cache = CorralCache.behind(managers.getObject().getCache(name));
        Assert.notNull(cache, () -> "The primary cache manager has no cache named " + name + " that Corral protects");
        return cache;
    }

    @Override
    public void destroy() {
        clients.values().forEach(Client::close);
    }

    /** Adds tags to one load. */
    @FunctionalInterface
    public interface Tagger {
        void addTags(String... tags);
    }
}
