package io.github.corralcache.wire;

import java.nio.charset.StandardCharsets;
import java.util.List;
import org.springframework.dao.InvalidDataAccessApiUsageException;

/**
 * The reply to one command.
 *
 * @param values the elements of an array, or the one value of any other reply: bytes, a Long or null
 * @param error the server's error, or null
 */
public record Reply(List<?> values, String error) {
    static Reply error(String message) {
        return new Reply(List.of(), message);
    }

    public byte[] bytes(int index) {
        return index < values.size() ? (byte[]) values.get(index) : null;
    }

    public String text(int index) {
        byte[] bytes = bytes(index);
        return bytes == null ? null : new String(bytes, StandardCharsets.UTF_8);
    }

    /** Returns the number in an integer reply, or 0 after an error. */
    public long number() {
        return error == null ? (Long) values.get(0) : 0;
    }

    public boolean isError(String code) {
        return error != null && error.startsWith(code);
    }

    /** Tells whether the node has no leader or is starting, which says nothing about the command. */
    boolean isOutage() {
        return isError("CLUSTERDOWN") || isError("UNCERTAIN") || isError("LOADING") || isError("IDONTKNOW");
    }

    /** Returns this reply, or throws if it is an error. */
    public Reply orThrow() {
        if (error != null) {
            throw exception();
        }
        return this;
    }

    RuntimeException exception() {
        if (isOutage()) {
            return new UnreachableException(error, null);
        }
        if (isError("ERR unknown command") || error.contains("needs rules")) {
            // The rest of an "unknown command" repeats the arguments.
            return new InvalidDataAccessApiUsageException("The server is not Corral 0.2 or later, or its upgrade has not ended."
                    + " To use Redis, set corral.cache.enabled=false. It said: " + error.split(", with args", 2)[0]);
        }
        return new InvalidDataAccessApiUsageException("Corral refused: " + error);
    }
}
