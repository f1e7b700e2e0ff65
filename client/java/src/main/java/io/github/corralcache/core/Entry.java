package io.github.corralcache.core;

import io.github.corralcache.wire.Command;
import java.time.Duration;

/** A loaded value and its lifetime. A null ttl is for ever, and a null stale window or jitter is left to the guard. */
public record Entry(byte[] value, Duration ttl, Duration stale, Duration jitter) {
    Command fill(Key key, String token) {
        Command fill = new Command("FILL", key.bytes(), token, value, ttl == null ? "FOREVER" : ttl);
        if (stale != null) {
            fill.add("STALE", stale);
        }
        if (jitter != null && ttl != null) {
            fill.add("JITTER", jitter);
        }
        return fill;
    }
}
