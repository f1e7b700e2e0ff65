package io.github.corralcache;

import io.github.corralcache.core.Load;
import java.util.concurrent.atomic.AtomicBoolean;
import org.apache.commons.logging.LogFactory;
import org.springframework.cache.Cache.ValueWrapper;
import org.springframework.core.ReactiveAdapter;
import reactor.core.publisher.Flux;
import reactor.core.publisher.Mono;
import reactor.core.scheduler.Schedulers;

/** The style of a method that returns a Mono, a Flux or another reactive type. Loads nest through Reactor's context. */
record ReactiveStyle(ReactiveAdapter adapter) implements ReturnStyle {
    @Override
    public Object wrap(Object value) {
        return adapt(elementsOf(value));
    }

    private Flux<Object> elementsOf(Object value) {
        return adapter.isMultiValue() && value instanceof Iterable<?> list ? Flux.fromIterable(list) : Mono.justOrEmpty(value).flux();
    }

    private Flux<Object> flux(Object result) {
        return Flux.from(adapter.toPublisher(result));
    }

    private Object adapt(Flux<Object> elements) {
        return adapter.fromPublisher(adapter.isMultiValue() ? elements : elements.singleOrEmpty());
    }

    @Override
    public Object watch(Object result, Call call) {
        Flux<Object> elements = flux(result);
        if (!adapter.isMultiValue()) {
            elements = elements.switchIfEmpty(Mono.fromRunnable(() -> call.succeed(null)));
        }
        Load load = call.load();
        if (load != null) {
            elements = elements.contextWrite(context -> context.put(Load.class, load));
        }
        if (call.hasOldValue()) {
            // The old elements must not follow some of the new ones.
            elements = elements.collectList().flatMapIterable(list -> list);
        }
        return adapt(elements.publishOn(Schedulers.fromExecutor(call.workers())).onErrorResume(failure -> {
            ValueWrapper old = call.fail(failure);
            return old == null ? Flux.error(failure) : elementsOf(old.get());
        }));
    }

    /**
     * Spring reads the cache when the publisher is made. The lock must wait for a subscriber, who may never come. A call
     * looks only once, so each later subscription, such as a retry, runs a new one.
     */
    @Override
    public Object endAfter(Object result, Call call) {
        Flux<Object> first = Flux.deferContextual(context -> {
            call.begin(context.getOrDefault(Load.class, null));
            return flux(result);
        }).doFinally(signal -> call.endLater());
        AtomicBoolean subscribed = new AtomicBoolean();
        return adapt(Flux.defer(() -> subscribed.getAndSet(true) ? call.runAgain().map(this::flux).orElse(first) : first));
    }

    @Override
    public void start(Object result) {
        flux(result).subscribe(null, failure -> LogFactory.getLog(Corral.class).warn("A background refresh failed", failure));
    }
}
