package app;

import java.time.Duration;
import java.util.HashMap;
import java.util.Map;
import org.springframework.beans.factory.annotation.Value;
import org.springframework.boot.autoconfigure.SpringBootApplication;
import org.springframework.boot.autoconfigure.condition.ConditionalOnProperty;
import org.springframework.boot.builder.SpringApplicationBuilder;
import org.springframework.cache.annotation.EnableCaching;
import org.springframework.context.ApplicationContext;
import org.springframework.context.annotation.Bean;
import org.springframework.context.annotation.Import;
import org.springframework.data.redis.cache.RedisCacheConfiguration;
import org.springframework.data.redis.cache.RedisCacheManager;
import org.springframework.data.redis.cache.RedisCacheWriter;
import org.springframework.data.redis.connection.RedisConnectionFactory;

/** A Spring Boot application that knows of Corral only through its dependency. One runs for each configuration. */
@SpringBootApplication(proxyBeanMethods = false)
@EnableCaching
@Import({Rows.class, ReactiveRows.class, Operations.class})
class Application {
    /** Spring's own lock, which a sync method takes. */
    @Bean
    @ConditionalOnProperty("app.locking")
    RedisCacheManager lockingManager(RedisConnectionFactory factory, @Value("${spring.cache.redis.time-to-live}") Duration ttl) {
        return RedisCacheManager.builder(RedisCacheWriter.lockingRedisCacheWriter(factory))
                .cacheDefaults(RedisCacheConfiguration.defaultCacheConfig().entryTtl(ttl))
                .build();
    }

    @Bean
    @ConditionalOnProperty("app.transactional")
    RedisCacheManager transactionalManager(RedisConnectionFactory factory) {
        return RedisCacheManager.builder(factory).transactionAware().enableStatistics().build();
    }

    static ApplicationContext start(Map<String, Object> properties) {
        return new SpringApplicationBuilder(Application.class).properties(properties).run();
    }

    /** Returns the request's configuration as application.properties would hold it. */
    static Map<String, Object> propertiesFor(Request request) {
        Request.Config config = request.config();
        Map<String, Object> all = new HashMap<>(request.extra().properties());
        all.put("spring.application.name", config.name());
        if (config.sentinels() == null) {
            all.put("spring.data.redis.host", config.addr().split(":")[0]);
            all.put("spring.data.redis.port", config.addr().split(":")[1]);
        } else {
            all.put("spring.data.redis.sentinel.master", "mymaster");
            all.put("spring.data.redis.sentinel.nodes", String.join(",", config.sentinels()));
            all.put("spring.data.redis.sentinel.username", config.username());
            all.put("spring.data.redis.sentinel.password", config.password());
        }
        if (config.tlsCa() != null) {
            all.put("spring.ssl.bundle.pem.corral.truststore.certificate", "file:" + config.tlsCa());
            all.put("spring.data.redis.ssl.bundle", "corral");
        }
        all.put("spring.data.redis.username", config.username());
        all.put("spring.data.redis.password", config.password());
        all.put("spring.cache.redis.key-prefix", config.prefix());
        all.put("spring.cache.redis.time-to-live", span(request.ttl(), "s"));
        all.put("corral.cache.enabled", !config.springsOwn());
        all.put("corral.cache.caches.rows.stale", span(request.stale(), "s"));
        all.put("corral.cache.jitter", span(request.jitter(), "s"));
        all.put("corral.cache.lock-time", span(config.lockMs(), "ms"));
        all.put("corral.cache.load-timeout", span(config.loadTimeoutMs(), "ms"));
        all.put("corral.cache.reply-timeout", span(config.replyTimeoutMs(), "ms"));
        all.put("corral.cache.max-fallbacks", span(config.maxFallbacks(), ""));
        all.put("app.locking", config.springsOwn() && request.lock());
        all.values().removeIf(value -> value == null);
        return all;
    }

    private static String span(int amount, String unit) {
        return amount == 0 ? null : amount + unit;
    }
}
