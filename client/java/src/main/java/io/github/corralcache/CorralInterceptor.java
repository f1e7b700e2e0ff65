package io.github.corralcache;

import java.lang.reflect.Method;
import java.util.ArrayList;
import java.util.Collection;
import java.util.List;
import java.util.Map;
import java.util.concurrent.ConcurrentHashMap;
import org.aopalliance.intercept.MethodInvocation;
import org.springframework.aop.ProxyMethodInvocation;
import org.springframework.aop.interceptor.ExposeInvocationInterceptor;
import org.springframework.beans.factory.BeanFactory;
import org.springframework.cache.Cache;
import org.springframework.cache.interceptor.CacheInterceptor;
import org.springframework.cache.interceptor.CacheOperation;
import org.springframework.cache.interceptor.CacheOperationInvocationContext;
import org.springframework.cache.interceptor.CacheOperationInvoker.ThrowableWrapper;
import org.springframework.cache.interceptor.CacheResolver;
import org.springframework.core.KotlinDetector;

/**
 * Spring's interceptor, with a {@link Call} around each invocation. Spring tells a cache nothing of an exception or an
 * {@code unless}, so only from here can a lock be sure to be given back. All decisions remain Spring's: it is only
 * handed other caches, which are views that belong to the call.
 */
@SuppressWarnings("serial")
final class CorralInterceptor extends CacheInterceptor {
    /** Carries the call from {@link #invoke} to {@link #getCaches}, which Spring calls on the same thread. */
    private static final ThreadLocal<Call> CURRENT = new ThreadLocal<>();

    private final Map<Method, ReturnStyle> styles = new ConcurrentHashMap<>();

    static CorralInterceptor replacing(CacheInterceptor original, BeanFactory beans) {
        CorralInterceptor interceptor = new CorralInterceptor();
        interceptor.configure(original::getErrorHandler, original::getKeyGenerator, original::getCacheResolver, null);
        interceptor.setCacheOperationSource(original.getCacheOperationSource());
        interceptor.setBeanFactory(beans);
        return interceptor;
    }

    @Override
    public Object invoke(MethodInvocation invocation) throws Throwable {
        ReturnStyle style = styles.computeIfAbsent(invocation.getMethod(), method -> ReturnStyle.of(method.getReturnType()));
        try {
            return Call.run(style, call -> execute(call, invocation));
        } catch (ThrowableWrapper wrapper) {
            throw wrapper.getOriginal();
        }
    }

    private Object execute(Call call, MethodInvocation invocation) {
        Call previous = CURRENT.get();
        CURRENT.set(call);
        try {
            return execute(() -> call.invoke(() -> proceed(invocation)),
                    invocation.getThis(), invocation.getMethod(), invocation.getArguments());
        } finally {
            CURRENT.set(previous);
        }
    }

    /** This may run on another thread than the caller's, where aspects further in must still find the invocation. */
    private static Object proceed(MethodInvocation invocation) {
        try {
            MethodInvocation fresh = invocation instanceof ProxyMethodInvocation proxied ? proxied.invocableClone() : invocation;
            return ExposeInvocationInterceptor.INSTANCE.invoke(fresh);
        } catch (Throwable failure) {
            throw new ThrowableWrapper(failure);
        }
    }

    @Override
    protected Collection<? extends Cache> getCaches(CacheOperationInvocationContext<CacheOperation> context, CacheResolver resolver) {
        Collection<? extends Cache> caches = super.getCaches(context, resolver);
        if (KotlinDetector.isSuspendingFunction(context.getMethod())) {
            return caches; // its return type does not tell that the result comes later
        }
        Call call = CURRENT.get();
        List<Cache> views = new ArrayList<>(caches.size());
        caches.forEach(cache -> views.add(call.use(cache, context.getOperation())));
        return views;
    }
}
