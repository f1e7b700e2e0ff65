package io.github.corralcache;

import io.github.corralcache.core.Client;
import java.util.Map;
import org.springframework.beans.DirectFieldAccessor;
import org.springframework.data.redis.cache.CacheStatisticsCollector;
import org.springframework.data.redis.cache.RedisCache;
import org.springframework.data.redis.cache.RedisCacheConfiguration;
import org.springframework.data.redis.cache.RedisCacheManager;
import org.springframework.data.redis.cache.RedisCacheWriter;
import org.springframework.data.redis.connection.RedisConnectionFactory;

/** A RedisCacheManager whose caches are Corral's. Spring has no public way to read a manager's settings, so this reads its fields. */
final class CorralCacheManager extends RedisCacheManager {
    private static final String SPRINGS_WRITER = "org.springframework.data.redis.cache.DefaultRedisCacheWriter";

    private final Client client;
    private final CorralProperties settings;

    private CorralCacheManager(RedisCacheManager original, Client client, CorralProperties settings) {
        super(writerOf(original),
                CorralCacheManager.<RedisCacheConfiguration>field(original, "defaultCacheConfiguration"),
                original.isAllowRuntimeCacheCreation(),
                CorralCacheManager.<Map<String, RedisCacheConfiguration>>field(original, "initialCacheConfiguration"));
        this.client = client;
        this.settings = settings;
    }

    static CorralCacheManager replacing(RedisCacheManager original, Client client, CorralProperties settings) {
        CorralCacheManager manager = new CorralCacheManager(original, client, settings);
        manager.setTransactionAware(original.isTransactionAware());
        manager.initializeCaches();
        original.getCacheNames().forEach(manager::getCache);
        return manager;
    }

    /** Returns null if the application has its own kind of manager or writer, whose behaviour would be lost. */
    static RedisConnectionFactory connectionFactoryOf(RedisCacheManager manager) {
        if (manager.getClass() != RedisCacheManager.class || !writerOf(manager).getClass().getName().equals(SPRINGS_WRITER)) {
            return null;
        }
        return field(writerOf(manager), "connectionFactory");
    }

    private static RedisCacheWriter writerOf(RedisCacheManager manager) {
        return field(manager, "cacheWriter");
    }

    @SuppressWarnings("unchecked")
    private static <T> T field(Object owner, String name) {
        return (T) new DirectFieldAccessor(owner).getPropertyValue(name);
    }

    @Override
    protected RedisCache createRedisCache(String name, RedisCacheConfiguration configuration) {
        CacheStatisticsCollector statistics = field(getCacheWriter(), "statistics");
        RedisCache plain = super.createRedisCache(name, configuration);
        return new CorralCache(plain, client, settings.policyFor(name), statistics, isTransactionAware());
    }
}
