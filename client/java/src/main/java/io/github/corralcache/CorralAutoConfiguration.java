package io.github.corralcache;

import org.springframework.beans.factory.BeanFactory;
import org.springframework.beans.factory.ObjectProvider;
import org.springframework.boot.autoconfigure.AutoConfiguration;
import org.springframework.boot.autoconfigure.condition.ConditionalOnProperty;
import org.springframework.boot.context.properties.EnableConfigurationProperties;
import org.springframework.cache.CacheManager;
import org.springframework.context.annotation.Bean;
import org.springframework.core.env.Environment;
import org.springframework.core.task.TaskDecorator;

/** Protects every RedisCacheManager bean, whether Spring Boot or the application has made it. */
@AutoConfiguration
@ConditionalOnProperty(name = "corral.cache.enabled", matchIfMissing = true)
@EnableConfigurationProperties(CorralProperties.class)
public final class CorralAutoConfiguration {
    @Bean
    static CorralPostProcessor corralPostProcessor(BeanFactory beans) {
        return new CorralPostProcessor(beans);
    }

    @Bean
    Corral corral(CorralProperties settings, ObjectProvider<CacheManager> managers, ObjectProvider<TaskDecorator> decorator,
            Environment environment) {
        String tagPrefix = environment.getProperty("spring.cache.redis.key-prefix", "");
        return new Corral(settings, managers, tagPrefix, task -> decorator.getIfUnique(() -> same -> same).decorate(task));
    }
}
