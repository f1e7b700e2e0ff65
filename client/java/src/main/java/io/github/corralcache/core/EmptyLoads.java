package io.github.corralcache.core;

import java.time.Duration;
import java.util.Map;
import java.util.concurrent.ConcurrentHashMap;

/**
 * Remembers for a moment which loads found no row and stored nothing, as with {@code unless = "#result == null"}. The
 * callers who were waiting can then share that answer. If each took its turn, a hot missing key would pile them up.
 */
final class EmptyLoads {
    private static final Duration MEMORY = Duration.ofSeconds(2);

    private final Map<Key, Long> began = new ConcurrentHashMap<>();

    void add(Key key, long start) {
        began.put(key, start);
        Threads.pause(MEMORY).thenRun(() -> began.remove(key, start));
    }

    /** Only a load that began after the caller came will do: the caller may have just inserted the row. */
    boolean include(Key key, long arrived) {
        Long start = began.get(key);
        return start != null && start - arrived > 0;
    }
}
