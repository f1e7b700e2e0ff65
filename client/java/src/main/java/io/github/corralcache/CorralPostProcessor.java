package io.github.corralcache;

import org.apache.commons.logging.LogFactory;
import org.springframework.beans.factory.BeanFactory;
import org.springframework.beans.factory.config.BeanPostProcessor;
import org.springframework.cache.interceptor.CacheInterceptor;
import org.springframework.core.PriorityOrdered;
import org.springframework.data.redis.cache.RedisCacheManager;

/**
 * Swaps Spring's cache managers and interceptor for Corral's, once they are configured. So every setting and customizer
 * has had its say, in whichever version of Spring Boot.
 */
record CorralPostProcessor(BeanFactory beans) implements BeanPostProcessor, PriorityOrdered {
    @Override
    public Object postProcessAfterInitialization(Object bean, String name) {
        if (bean instanceof RedisCacheManager manager && !beans.getBean(CorralProperties.class).excludedManagers().contains(name)) {
            return beans.getBean(Corral.class).protect(manager);
        }
        if (bean.getClass() == CacheInterceptor.class) {
            return CorralInterceptor.replacing((CacheInterceptor) bean, beans);
        }
        if (bean instanceof CacheInterceptor) {
            LogFactory.getLog(Corral.class).warn(name + " is a subclass of CacheInterceptor, so Corral protects only sync = true");
        }
        return bean;
    }

    /** The interceptor is made early, while other post-processors are. */
    @Override
    public int getOrder() {
        return LOWEST_PRECEDENCE;
    }
}
