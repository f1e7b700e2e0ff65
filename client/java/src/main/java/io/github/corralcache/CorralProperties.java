package io.github.corralcache;

import java.time.Duration;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import org.springframework.boot.context.properties.ConfigurationProperties;
import org.springframework.boot.context.properties.bind.DefaultValue;
import org.springframework.util.Assert;

/**
 * The settings under {@code corral.cache}. Those of the connection, the ttl and the prefix remain Spring's own.
 *
 * @param enabled Whether to protect the caches. Turn it off to use Spring's own cache manager, with Redis or with Corral.
 * @param excludedManagers Names of RedisCacheManager beans to leave as they are, such as one that uses another Redis.
 * @param loadTimeout How long a load keeps its lock. After that, another caller may start one.
 * @param lockTime How long a key waits for a loader that died. A living one extends its lock three times in that span.
 * @param replyTimeout How long Corral may be silent before it counts as unreachable.
 * @param maxRefreshes Most refreshes that run in the background at once.
 * @param maxFallbacks Most loads that run at once while Corral is unreachable.
 * @param maxWaitingConnections Most connections that wait for other callers' loads. Further keys are polled.
 * @param ordinaryExceptions More exception classes that concern one request, and do not back its key off.
 * @param stale How long a value is still served after its ttl, while it is reloaded. By default, what the guard says.
 * @param jitter Longest random time to add to a ttl. By default, what the guard says.
 * @param backgroundRefresh Whether a refresh runs on another thread. The method must then not depend on its caller's thread.
 * @param caches Settings for single caches, by name.
 */
@ConfigurationProperties("corral.cache")
public record CorralProperties(
        @DefaultValue("true") boolean enabled,
        @DefaultValue List<String> excludedManagers,
        @DefaultValue("30s") Duration loadTimeout,
        @DefaultValue("5s") Duration lockTime,
        @DefaultValue("3s") Duration replyTimeout,
        @DefaultValue("16") int maxRefreshes,
        @DefaultValue("8") int maxFallbacks,
        @DefaultValue("8") int maxWaitingConnections,
        @DefaultValue List<Class<? extends Throwable>> ordinaryExceptions,
        Duration stale,
        Duration jitter,
        @DefaultValue("false") boolean backgroundRefresh,
        @DefaultValue Map<String, Policy> caches) {

    /** A bare number is milliseconds to Spring, so this also catches "5" where 5 s was meant. */
    private static final Duration SHORTEST = Duration.ofMillis(100);

    public CorralProperties {
        requireTime("load-timeout", loadTimeout);
        requireTime("lock-time", lockTime);
        requireTime("reply-timeout", replyTimeout);
        Assert.isTrue(maxRefreshes > 0, "corral.cache.max-refreshes must be at least 1");
        Assert.isTrue(maxFallbacks > 0, "corral.cache.max-fallbacks must be at least 1");
        Assert.isTrue(maxWaitingConnections >= 0, "corral.cache.max-waiting-connections must not be negative");
        requireSpans(stale, jitter);
    }

    private static void requireTime(String name, Duration time) {
        Assert.isTrue(time.compareTo(SHORTEST) >= 0, "corral.cache." + name + " must be at least 100ms; give a unit, as in 5s");
    }

    private static void requireSpans(Duration stale, Duration jitter) {
        Assert.isTrue(stale == null || !stale.isNegative(), "stale must not be negative");
        Assert.isTrue(jitter == null || !jitter.isNegative(), "jitter must not be negative");
    }

    /** Returns a cache's own settings, with the general ones where it has none. */
    Policy policyFor(String cacheName) {
        Optional<Policy> own = Optional.ofNullable(caches.get(cacheName));
        return new Policy(
                own.map(Policy::stale).orElse(stale),
                own.map(Policy::jitter).orElse(jitter),
                own.map(Policy::backgroundRefresh).orElse(backgroundRefresh));
    }

    /**
     * The settings of one cache.
     *
     * @param stale How long a value is still served after its ttl, while it is reloaded.
     * @param jitter Longest random time to add to a ttl.
     * @param backgroundRefresh Whether a refresh runs on another thread.
     */
    public record Policy(Duration stale, Duration jitter, Boolean backgroundRefresh) {
        public Policy {
            requireSpans(stale, jitter);
        }
    }
}
