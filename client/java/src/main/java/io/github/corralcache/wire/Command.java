package io.github.corralcache.wire;

import java.nio.charset.StandardCharsets;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;

/** A command with its arguments. */
public final class Command {
    private final String name;
    private final List<byte[]> arguments = new ArrayList<>();

    public Command(String name, Object... arguments) {
        this.name = name;
        add(arguments);
    }

    /** Adds bytes as they are, a duration as Corral writes it, and anything else as text. */
    public Command add(Object... more) {
        for (Object argument : more) {
            if (argument instanceof byte[] bytes) {
                arguments.add(bytes);
            } else {
                String text = argument instanceof Duration duration ? duration.toMillis() + "ms" : argument.toString();
                arguments.add(text.getBytes(StandardCharsets.UTF_8));
            }
        }
        return this;
    }

    byte[] name() {
        return name.getBytes(StandardCharsets.UTF_8);
    }

    List<byte[]> arguments() {
        return arguments;
    }

    /** Returns only the name, since arguments hold users' data. */
    @Override
    public String toString() {
        return name;
    }
}
