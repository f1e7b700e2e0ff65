package io.github.corralcache;

import java.util.Optional;
import java.util.concurrent.CompletableFuture;
import org.springframework.core.ReactiveAdapter;
import org.springframework.core.ReactiveAdapterRegistry;

/** How a method returns its value: at once, in a future, or from a publisher. The defaults are for the first. */
interface ReturnStyle {
    ReturnStyle PLAIN = value -> value;
    ReturnStyle OPTIONAL = Optional::ofNullable;

    /** Tells the styles apart as Spring does. */
    static ReturnStyle of(Class<?> type) {
        if (CompletableFuture.class.isAssignableFrom(type)) {
            return FutureStyle.INSTANCE;
        }
        ReactiveAdapter adapter = ReactiveAdapterRegistry.getSharedInstance().getAdapter(type);
        if (adapter != null) {
            return new ReactiveStyle(adapter);
        }
        return type == Optional.class ? OPTIONAL : PLAIN;
    }

    /** Returns a cached value as the method would. */
    Object wrap(Object value);

    /**
     * Takes what the method has returned, and tells the call how that turns out. A value that comes later is passed on
     * by one of the call's workers, since Spring's puts and evictions follow, and they block.
     */
    default Object watch(Object result, Call call) {
        call.succeed(result);
        return result;
    }

    /** Takes what Spring has returned for the caller, and ends the call once that is complete. */
    default Object endAfter(Object result, Call call) {
        call.end();
        return result;
    }

    /** Runs a result that no caller waits for. */
    default void start(Object result) {
    }
}
