package io.github.corralcache.wire;

import java.time.Duration;
import java.util.List;

/** One connection. It never reconnects, and must be closed once it has thrown. */
interface Wire extends AutoCloseable {
    /** Sends the commands as one pipeline, and throws {@link UnreachableException} unless each gets a reply. */
    List<Reply> send(List<Command> commands, Duration timeout);

    @Override
    void close();
}
