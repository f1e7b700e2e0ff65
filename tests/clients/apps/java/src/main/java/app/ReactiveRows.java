package app;

import io.github.corralcache.Corral;
import java.util.List;
import org.springframework.beans.factory.ObjectProvider;
import org.springframework.boot.autoconfigure.condition.ConditionalOnClass;
import org.springframework.cache.annotation.CacheConfig;
import org.springframework.cache.annotation.Cacheable;
import reactor.core.publisher.Flux;
import reactor.core.publisher.Mono;
import reactor.core.scheduler.Schedulers;

/** The cached methods that return publishers. An application on Jedis has no Reactor. */
@ConditionalOnClass(Mono.class)
@CacheConfig(cacheNames = Rows.CACHE)
public class ReactiveRows {
    private final ObjectProvider<ReactiveRows> self;

    ReactiveRows(ObjectProvider<ReactiveRows> self) {
        this.self = self;
    }

    @Cacheable(key = "#key")
    public Mono<String> mono(String key, Request request) {
        return load(key, request);
    }

    @Cacheable(key = "#key", sync = true)
    public Mono<String> syncMono(String key, Request request) {
        return load(key, request);
    }

    /** Gives the value letter by letter. */
    @Cacheable(key = "#key")
    public Flux<String> flux(String key, Request request) {
        return load(key, request).flatMapIterable(value -> List.of(value.split("")));
    }

    /** Calls the method that the request names, and waits for its result. */
    public String fetch(Request request) {
        ReactiveRows rows = self.getObject();
        return switch (request.extra().method()) {
            case "mono" -> rows.mono(request.key(), request).block();
            case "syncMono" -> rows.syncMono(request.key(), request).block();
            case "flux" -> rows.flux(request.key(), request).reduce(String::concat).block();
            case "unsubscribed" -> rows.mono(request.key(), request).getClass().getName();
            default -> throw new IllegalArgumentException(request.extra().method());
        };
    }

    private Mono<String> load(String key, Request request) {
        Corral.Tagger tagger = Corral.tagger();
        return Mono.fromCallable(() -> Row.query(request, List.of(key), tagger))
                .subscribeOn(Schedulers.fromExecutor(Main.THREADS))
                .flatMap(row -> partOf(row).mapNotNull(part -> row.finish(part).get(key)));
    }

    private Mono<String> partOf(Row row) {
        return row.inner() == null ? Mono.just("") : self.getObject().mono(row.inner().key(), row.inner());
    }
}
