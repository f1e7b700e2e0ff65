package io.github.corralcache;

import org.springframework.dao.TransientDataAccessException;

/** Another caller's load has just failed or does not end, and there is no value to serve. The method was not called. */
public final class OriginDownException extends TransientDataAccessException {
    private static final long serialVersionUID = 1L;

    public OriginDownException(String reason) {
        super("The origin is down: " + reason);
    }
}
