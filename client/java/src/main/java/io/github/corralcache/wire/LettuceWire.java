package io.github.corralcache.wire;

import io.lettuce.core.RedisCommandExecutionException;
import io.lettuce.core.RedisException;
import io.lettuce.core.api.StatefulRedisConnection;
import io.lettuce.core.codec.ByteArrayCodec;
import io.lettuce.core.output.CommandOutput;
import io.lettuce.core.protocol.AsyncCommand;
import io.lettuce.core.protocol.CommandArgs;
import io.lettuce.core.protocol.ProtocolKeyword;
import java.nio.ByteBuffer;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.CancellationException;
import java.util.concurrent.ExecutionException;
import java.util.concurrent.Future;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.TimeoutException;

/** A connection of Lettuce's, which any number of threads can share. */
record LettuceWire(StatefulRedisConnection<byte[], byte[]> connection) implements Wire {
    @Override
    public List<Reply> send(List<Command> commands, Duration timeout) {
        List<AsyncCommand<byte[], byte[], List<Object>>> sent = new ArrayList<>(commands.size());
        for (Command command : commands) {
            CommandArgs<byte[], byte[]> arguments = new CommandArgs<>(ByteArrayCodec.INSTANCE);
            command.arguments().forEach(arguments::add);
            sent.add(new AsyncCommand<>(new io.lettuce.core.protocol.Command<>(new Name(command), new Values(), arguments)));
        }
        try {
            connection.dispatch(sent);
            List<Reply> replies = new ArrayList<>(sent.size());
            for (Future<List<Object>> reply : sent) {
                replies.add(await(reply, timeout));
            }
            return replies;
        } catch (RedisException | CancellationException | TimeoutException failure) {
            throw new UnreachableException(failure.toString(), failure);
        }
    }

    /** Waits through an interrupt, as a socket's read does, so that an interrupted loader still gives its lock back. */
    private static Reply await(Future<List<Object>> reply, Duration timeout) throws TimeoutException {
        try {
            return new Reply(reply.get(timeout.toNanos(), TimeUnit.NANOSECONDS), null);
        } catch (ExecutionException failure) {
            if (failure.getCause() instanceof RedisCommandExecutionException refusal) {
                return Reply.error(refusal.getMessage());
            }
            throw new UnreachableException(failure.getMessage(), failure.getCause());
        } catch (InterruptedException interrupt) {
            try {
                return await(reply, timeout);
            } finally {
                Thread.currentThread().interrupt();
            }
        }
    }

    @Override
    public void close() {
        connection.closeAsync();
    }

    /** The name of a command that Lettuce may not know. */
    private record Name(Command command) implements ProtocolKeyword {
        @Override
        public byte[] getBytes() {
            return command.name();
        }

        @Override
        public String toString() {
            return command.toString();
        }
    }

    /** Collects the values of a reply. */
    private static final class Values extends CommandOutput<byte[], byte[], List<Object>> {
        Values() {
            super(ByteArrayCodec.INSTANCE, new ArrayList<>());
        }

        @Override
        public void set(ByteBuffer bytes) {
            output.add(bytes == null ? null : codec.decodeValue(bytes));
        }

        @Override
        public void set(long number) {
            output.add(number);
        }
    }
}
