package io.github.corralcache.wire;

import org.springframework.data.redis.RedisConnectionFailureException;

/** Corral gave no answer, or none that it can stand by. A write may or may not have happened. */
public final class UnreachableException extends RedisConnectionFailureException {
    private static final long serialVersionUID = 1L;

    public UnreachableException(String reason, Throwable cause) {
        super("Corral is unreachable: " + reason, cause);
    }
}
