package app;

import io.github.corralcache.Corral;
import java.util.Collection;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.concurrent.CompletableFuture;
import org.springframework.beans.factory.ObjectProvider;
import org.springframework.cache.annotation.CacheConfig;
import org.springframework.cache.annotation.CacheEvict;
import org.springframework.cache.annotation.CachePut;
import org.springframework.cache.annotation.Cacheable;

/** The cached methods, as an application would write them for Redis. */
@CacheConfig(cacheNames = Rows.CACHE)
public class Rows {
    static final String CACHE = "rows";

    private final ObjectProvider<Rows> self;

    Rows(ObjectProvider<Rows> self) {
        this.self = self;
    }

    @Cacheable(key = "#key")
    public String plain(String key, Request request) {
        return load(key, request);
    }

    @Cacheable(key = "#key", sync = true)
    public String sync(String key, Request request) {
        return load(key, request);
    }

    @Cacheable(key = "#key", unless = "#result == null")
    public String unless(String key, Request request) {
        return load(key, request);
    }

    @Cacheable(key = "#key")
    public Optional<String> optional(String key, Request request) {
        return Optional.ofNullable(load(key, request));
    }

    @Cacheable(cacheNames = {"front", CACHE}, key = "#key")
    public String twoCaches(String key, Request request) {
        return load(key, request);
    }

    /** Calls another method that is cached under the same key, as a service may call its repository. */
    @Cacheable(key = "#key")
    public String layered(String key, Request request) {
        return self.getObject().plain(key, request);
    }

    @Cacheable(key = "#key")
    public Object unserializable(String key, Request request) {
        return List.of(load(key, request)).iterator();
    }

    @Cacheable(key = "#key")
    public CompletableFuture<String> future(String key, Request request) {
        return loadLater(key, request);
    }

    @Cacheable(key = "#key", sync = true)
    public CompletableFuture<String> syncFuture(String key, Request request) {
        return loadLater(key, request);
    }

    @CachePut(key = "#key")
    public String put(String key, Request request) {
        return load(key, request);
    }

    @CacheEvict(key = "#key")
    public void evict(String key) {
        // The annotation does the work.
    }

    @CacheEvict(allEntries = true)
    public void evictAll() {
        // The annotation does the work.
    }

    public String load(String key, Request request) {
        return load(List.of(key), request).get(key);
    }

    public Map<String, String> load(Collection<String> keys, Request request) {
        Row row = Row.query(request, keys, Corral::addTags);
        return row.finish(row.inner() == null ? null : self.getObject().plain(row.inner().key(), row.inner()));
    }

    private CompletableFuture<String> loadLater(String key, Request request) {
        return CompletableFuture.supplyAsync(() -> load(key, request), Corral.inCurrentLoad(Main.THREADS));
    }
}
