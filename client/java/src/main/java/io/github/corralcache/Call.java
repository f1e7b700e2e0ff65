package io.github.corralcache;

import io.github.corralcache.core.Client;
import io.github.corralcache.core.Fetch;
import io.github.corralcache.core.Load;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CompletionException;
import java.util.concurrent.Executor;
import java.util.function.Function;
import org.apache.commons.logging.LogFactory;
import org.springframework.cache.Cache;
import org.springframework.cache.Cache.ValueWrapper;
import org.springframework.cache.interceptor.CacheOperation;
import org.springframework.cache.interceptor.CacheOperationInvoker.ThrowableWrapper;
import org.springframework.cache.interceptor.CachePutOperation;
import org.springframework.cache.interceptor.CacheableOperation;
import org.springframework.util.Assert;
import org.springframework.util.ObjectUtils;

/**
 * One invocation of a cached method, from the first look into a cache to its result. It owns the locks that are taken on
 * the way, and gives back those that no put has spent.
 */
final class Call {
    private final ReturnStyle style;
    /** The whole invocation, which a refresh in the background or a later subscription runs once more. */
    private final Function<Call, Object> body;
    private final List<CacheView> views = new ArrayList<>(1);
    /** Completes when the result is wanted, which for a publisher is when someone subscribes. */
    private final CompletableFuture<Void> wanted = new CompletableFuture<>();
    /** The refresh that this call was started for, or null. */
    private final Load handedOver;
    private volatile Load outer = Load.current();
    private Client client;
    private int caches;
    /** Set by a {@code @CachePut}, for which the method must run whatever the caches hold. */
    private boolean alwaysInvokes;
    private volatile boolean foundNothing;
    private volatile boolean ended;

    /** The load of the first cache that missed, which other callers wait for. */
    private volatile Load load;
    /** The value to serve if a refresh fails. */
    private volatile ValueWrapper old;
    private volatile OriginDownException refusal;

    private Call(ReturnStyle style, Function<Call, Object> body, Load handedOver) {
        this.style = style;
        this.body = body;
        this.handedOver = handedOver;
    }

    static Object run(ReturnStyle style, Function<Call, Object> body) {
        return new Call(style, body, null).run();
    }

    private Object run() {
        Object result;
        try {
            result = body.apply(this);
        } catch (Throwable failure) {
            end();
            throw failure;
        }
        return client == null ? result : style.endAfter(result, this);
    }

    /**
     * Returns the publisher of a new call for the same keys. There is none if this call has looked nothing up, or if the
     * keys depend on the caller's thread: on this one they could be another tenant's.
     */
    Optional<Object> runAgain() {
        List<?> asked = asked();
        if (asked.isEmpty()) {
            return Optional.empty();
        }
        Call next = new Call(style, body, null);
        next.outer = outer;
        try {
            return Optional.ofNullable(next.run()).filter(result -> asked.equals(next.asked()));
        } catch (RuntimeException failure) {
            LogFactory.getLog(Corral.class).debug("The lookup cannot be repeated on this thread", failure);
            return Optional.empty();
        }
    }

    private List<?> asked() {
        return views.stream().filter(CacheView::isAsked).map(CacheView::target).toList();
    }

    /** Returns the cache that Spring is to use for one operation of this call. */
    Cache use(Cache cache, CacheOperation operation) {
        caches++;
        alwaysInvokes |= operation instanceof CachePutOperation;
        CorralCache corral = CorralCache.behind(cache);
        if (corral == null) {
            return cache;
        }
        client = corral.client();
        return operation instanceof CacheableOperation ? addView(new CacheView(this, cache, corral, operation)) : cache;
    }

    /** Returns the one view of a call that has no annotations. */
    CacheView viewOf(CorralCache cache) {
        caches++;
        client = cache.client();
        return addView(new CacheView(this, cache, cache, null));
    }

    private CacheView addView(CacheView view) {
        views.add(view);
        return view;
    }

    Executor workers() {
        return client.workers();
    }

    /**
     * Looks into a cache for a caller that can block. With several caches it takes no lock yet, since a later one may
     * have the value.
     */
    ValueWrapper find(CacheView view) {
        if (caches == 1) {
            return acquire(view);
        }
        return outer == null ? view.peek() : null;
    }

    private ValueWrapper acquire(CacheView view) {
        if (handedOver != null) {
            return resume(view);
        }
        Fetch fetch = view.fetch(outer);
        try {
            return settle(view, fetch, fetch.next());
        } catch (OriginDownException failure) {
            return refuse(failure);
        }
    }

    /** Looks into a cache for a caller that must not block. Spring then asks no other, but puts into all of the operation's. */
    CompletableFuture<ValueWrapper> findLater(CacheView view) {
        if (handedOver != null) {
            return CompletableFuture.completedFuture(resume(view));
        }
        views.forEach(other -> other.follow(view));
        return wanted.thenCompose(unused -> {
            Fetch fetch = view.fetch(outer);
            return fetch.nextAsync(() -> ended).thenApply(turn -> settle(view, fetch, turn));
        }).exceptionallyCompose(failure -> unwrap(failure) instanceof OriginDownException down
                ? CompletableFuture.completedFuture(refuse(down))
                : CompletableFuture.failedFuture(failure));
    }

    /** Reports a miss, and throws in place of the method. From here, a CacheErrorHandler could send the caller to the origin. */
    private ValueWrapper refuse(OriginDownException failure) {
        refusal = failure;
        return null;
    }

    private ValueWrapper resume(CacheView view) {
        Assert.state(view.isKeyOf(handedOver), "The key depends on the caller's thread, so background-refresh cannot be used");
        load = handedOver;
        view.hold(handedOver);
        return null;
    }

    /** Returns the value for the caller, or null if it is to load. */
    private ValueWrapper settle(CacheView view, Fetch fetch, Load turn) {
        ValueWrapper value = view.noteRead(fetch);
        if (turn == null) {
            return value;
        }
        if (turn.isRefresh() && caches == 1 && view.cache().refreshesInBackground()) {
            client.refresh(turn, () -> style.start(new Call(style, body, turn).run()));
            return value;
        }
        old = alwaysInvokes ? null : value;
        load = turn;
        view.hold(turn);
        // The other caches' locks only fence their puts. To wait for them too could be a deadlock.
        views.forEach(other -> other.tryLock(turn));
        if (ended) {
            end();
        }
        return null;
    }

    /** Calls the method, unless the caches have answered after all. */
    <E extends Exception> Object invoke(Load.Loader<Object, E> method) throws E {
        if (client == null) {
            return method.load();
        }
        ValueWrapper late = lockFirstMiss();
        if (!alwaysInvokes) {
            if (late != null) {
                return style.wrap(late.get());
            }
            if (refusal != null) {
                throw refusal;
            }
        }
        try {
            return style.watch(load == null ? method.load() : load.run(method), this);
        } catch (Throwable failure) {
            ValueWrapper value = fail(failure);
            if (value == null) {
                throw failure;
            }
            return style.wrap(value.get());
        }
    }

    private ValueWrapper lockFirstMiss() {
        if (caches == 1 || views.stream().anyMatch(CacheView::isAnswered)) {
            return null;
        }
        return views.stream().filter(CacheView::isAsked).findFirst().map(this::acquire).orElse(null);
    }

    /** Reports what the method has returned, or what its future or publisher has given. */
    void succeed(Object value) {
        foundNothing = ObjectUtils.unwrapOptional(value) == null;
    }

    /** Reports that the method threw. It returns the old value if the caller is to have that instead, or null. */
    ValueWrapper fail(Throwable thrown) {
        Throwable failure = unwrap(thrown);
        boolean trouble = load != null && load.fail(failure);
        views.forEach(CacheView::release);
        if (!trouble || old == null) {
            return null;
        }
        LogFactory.getLog(Corral.class).warn("A refresh failed, so the old value is served", failure);
        return old;
    }

    private static Throwable unwrap(Throwable failure) {
        boolean wrapper = failure instanceof ThrowableWrapper || failure instanceof CompletionException;
        return wrapper && failure.getCause() != null ? unwrap(failure.getCause()) : failure;
    }

    /** Returns the call's load, or null. */
    Load load() {
        return load;
    }

    boolean hasOldValue() {
        return old != null;
    }

    /** Lets an asynchronous call begin, inside the given load if there is one. */
    void begin(Load inside) {
        if (inside != null) {
            outer = inside;
        }
        wanted.complete(null);
    }

    /** Gives back the locks that are left. */
    void end() {
        ended = true;
        if (foundNothing && load != null && load.isRunning()) {
            load.releaseEmpty();
        }
        views.forEach(CacheView::release);
        if (handedOver != null && handedOver.isRunning()) {
            handedOver.release();
        }
    }

    /** Is {@link #end}, for a thread that must not block. */
    void endLater() {
        ended = true;
        if (load != null || handedOver != null) {
            workers().execute(this::end);
        }
    }
}
