package app;

import com.google.gson.annotations.SerializedName;
import java.util.List;
import java.util.Map;
import java.util.Objects;

/** What the conformance suite asks for. Absent fields are null or zero. */
public record Request(Config config, String op, List<String> keys, String origin, int ttl, int stale, int jitter,
        List<String> tags, boolean lock, int count, Extra extra) {
    /** A deletion gives no ttl. With this one it needs no context of its own. */
    private static final int USUAL_TTL = 600;

    public Request {
        ttl = ttl == 0 ? USUAL_TTL : ttl;
        tags = Objects.requireNonNullElse(tags, List.of());
        extra = Objects.requireNonNullElse(extra, new Extra(null, null, null));
    }

    String key() {
        return keys.get(0);
    }

    /** How to reach the cache. */
    record Config(String name, String addr, List<String> sentinels, String tlsCa, String username, String password, String prefix,
            int lockMs, int loadTimeoutMs, int replyTimeoutMs, int maxFallbacks, @SerializedName("native") boolean springsOwn) {
    }

    /**
     * What only the tests of Spring's own traps ask for.
     *
     * @param method which of the cached methods a fetch calls
     * @param transaction "commit" or "rollback", to fetch twice in a transaction
     * @param properties more settings for the context
     */
    record Extra(String method, String transaction, Map<String, String> properties) {
        Extra {
            method = Objects.requireNonNullElse(method, "plain");
            properties = Objects.requireNonNullElse(properties, Map.of());
        }
    }
}
