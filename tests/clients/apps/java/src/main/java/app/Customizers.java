package app;

import org.springframework.boot.autoconfigure.condition.ConditionalOnProperty;
import org.springframework.boot.cache.autoconfigure.RedisCacheManagerBuilderCustomizer;
import org.springframework.context.annotation.Bean;
import org.springframework.context.annotation.Configuration;
import org.springframework.data.redis.serializer.RedisSerializationContext.SerializationPair;
import org.springframework.data.redis.serializer.RedisSerializer;

/** Changes the manager that Spring Boot makes. It is left out for Spring Boot 3, which has the interface in another package. */
@Configuration(proxyBeanMethods = false)
@ConditionalOnProperty("app.customized")
class Customizers {
    @Bean
    RedisCacheManagerBuilderCustomizer plainText() {
        return builder -> builder.withCacheConfiguration(Rows.CACHE, builder.cacheDefaults()
                .computePrefixWith(name -> "custom/" + name + "/")
                .serializeValuesWith(SerializationPair.fromSerializer(RedisSerializer.string()))
                .enableTimeToIdle());
    }
}
