package io.github.corralcache.core;

import java.time.Duration;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import java.util.concurrent.Future;
import java.util.concurrent.LinkedBlockingQueue;
import java.util.concurrent.ScheduledThreadPoolExecutor;
import java.util.concurrent.ThreadFactory;
import java.util.concurrent.ThreadPoolExecutor;
import java.util.concurrent.TimeUnit;
import org.springframework.scheduling.concurrent.CustomizableThreadFactory;

/** A client's threads. Only the timer's is kept while there is nothing to do. */
final class Threads {
    private static final int MAX_WORKERS = 64;

    /** Send the commands of asynchronous calls. None of them waits for another caller's load. */
    final ThreadPoolExecutor workers =
            new ThreadPoolExecutor(MAX_WORKERS, MAX_WORKERS, 1, TimeUnit.MINUTES, new LinkedBlockingQueue<>(), named("worker"));
    /** Run what must not queue, and has limits of its own: waits, refreshes and the extension of locks. */
    final ExecutorService background = Executors.newCachedThreadPool(named("background"));
    private final ScheduledThreadPoolExecutor timer = new ScheduledThreadPoolExecutor(1, named("timer"));

    Threads() {
        workers.allowCoreThreadTimeOut(true);
        timer.setRemoveOnCancelPolicy(true);
    }

    private static ThreadFactory named(String name) {
        CustomizableThreadFactory factory = new CustomizableThreadFactory("corral-" + name + "-");
        factory.setDaemon(true);
        return factory;
    }

    /** Repeats a task, whether or not it throws, until the result is cancelled. */
    Future<?> every(Duration period, Runnable task) {
        return timer.scheduleAtFixedRate(() -> background.submit(task), period.toNanos(), period.toNanos(), TimeUnit.NANOSECONDS);
    }

    /** Returns a future that completes with null after this long, if nothing else has completed it. */
    static <T> CompletableFuture<T> pause(Duration time) {
        return new CompletableFuture<T>().completeOnTimeout(null, time.toNanos(), TimeUnit.NANOSECONDS);
    }

    void close() {
        timer.shutdownNow();
        background.shutdown();
        workers.shutdown();
    }
}
