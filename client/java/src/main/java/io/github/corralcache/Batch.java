package io.github.corralcache;

import io.github.corralcache.core.Fetch;
import io.github.corralcache.core.Key;
import io.github.corralcache.core.Load;
import java.util.Collection;
import java.util.HashMap;
import java.util.LinkedHashMap;
import java.util.LinkedHashSet;
import java.util.Map;
import java.util.Set;
import java.util.function.Function;
import org.apache.commons.logging.LogFactory;
import org.springframework.cache.Cache.ValueWrapper;

/** One call of {@link Corral#getAll}. It fills what it is granted before it waits for the rest, so two batches cannot deadlock. */
final class Batch<K, V> {
    private final CorralCache cache;
    private final Map<Key, K> keys = new LinkedHashMap<>();
    private final Function<Set<K>, Map<K, V>> loader;
    private final Function<V, Collection<String>> tags;

    Batch(CorralCache cache, Collection<K> keys, Function<Set<K>, Map<K, V>> loader, Function<V, Collection<String>> tags) {
        this.cache = cache;
        this.loader = loader;
        this.tags = tags;
        keys.forEach(key -> this.keys.put(cache.key(key), key));
    }

    @SuppressWarnings("unchecked")
    Map<K, V> run() {
        Fetch fetch = new Fetch(cache.client(), keys.keySet(), Load.current(), cache::decode);
        Map<Key, CorralCache.Loaded> loaded = new HashMap<>();
        for (Load turn = fetch.next(); turn != null; turn = fetch.next()) {
            Load load = turn;
            if (load.isRefresh() && cache.refreshesInBackground()) {
                cache.client().refresh(load, () -> load(load));
            } else {
                loaded.putAll(load(load));
            }
        }
        Map<K, V> values = new LinkedHashMap<>();
        keys.forEach((stored, key) -> {
            ValueWrapper found = fetch.found(stored);
            cache.noteRead(key, stored, found != null);
            Object value = loaded.containsKey(stored) ? loaded.get(stored).value() : found.get();
            if (value != null) {
                values.put(key, (V) value);
            }
        });
        return values;
    }

    /** Returns nothing after a failed refresh, whose keys keep their old values. */
    private Map<Key, CorralCache.Loaded> load(Load load) {
        Set<K> wanted = new LinkedHashSet<>();
        load.keys().forEach(key -> wanted.add(keys.get(key)));
        Map<Key, CorralCache.Loaded> loaded = new HashMap<>();
        try {
            Map<K, V> rows = load.run(() -> loader.apply(wanted));
            for (Key key : load.keys()) {
                V value = rows.get(keys.get(key));
                loaded.put(key, new CorralCache.Loaded(keys.get(key), value));
                if (value != null) {
                    load.addTags(key, tags.apply(value));
                }
            }
        } catch (Throwable failure) {
            if (load.fail(failure) && load.isRefresh()) {
                LogFactory.getLog(Corral.class).warn("A refresh failed, so the old values are served", failure);
                return Map.of();
            }
            throw failure;
        }
        Map<Key, CorralCache.Loaded> storable = new HashMap<>(loaded);
        storable.values().removeIf(row -> row.value() == null && !cache.isAllowNullValues());
        cache.fill(load, storable);
        return loaded;
    }
}
