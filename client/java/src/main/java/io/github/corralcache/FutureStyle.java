package io.github.corralcache;

import java.util.concurrent.CompletableFuture;
import java.util.concurrent.Executor;
import java.util.function.Function;
import org.apache.commons.logging.LogFactory;
import org.springframework.cache.Cache.ValueWrapper;

/** The style of a method that returns a CompletableFuture. */
enum FutureStyle implements ReturnStyle {
    INSTANCE;

    @Override
    public Object wrap(Object value) {
        return CompletableFuture.completedFuture(value);
    }

    @Override
    public Object watch(Object result, Call call) {
        if (!(result instanceof CompletableFuture<?> future)) {
            return result;
        }
        // A future that is done stays on the caller's thread, and so in its transaction.
        Executor executor = future.isDone() ? Runnable::run : call.workers();
        return future.handleAsync((value, failure) -> outcome(value, failure, call), executor).thenCompose(Function.identity());
    }

    private static CompletableFuture<Object> outcome(Object value, Throwable failure, Call call) {
        if (failure == null) {
            call.succeed(value);
            return CompletableFuture.completedFuture(value);
        }
        ValueWrapper old = call.fail(failure);
        return old == null ? CompletableFuture.failedFuture(failure) : CompletableFuture.completedFuture(old.get());
    }

    @Override
    public Object endAfter(Object result, Call call) {
        if (!(result instanceof CompletableFuture<?> future)) {
            return ReturnStyle.super.endAfter(result, call);
        }
        future.whenComplete((value, failure) -> call.endLater());
        call.begin(null);
        return future;
    }

    @Override
    public void start(Object result) {
        ((CompletableFuture<?>) result).exceptionally(failure -> {
            LogFactory.getLog(Corral.class).warn("A background refresh failed", failure);
            return null;
        });
    }
}
