package io.github.corralcache.wire;

import io.lettuce.core.AbstractRedisClient;
import io.lettuce.core.ClientOptions;
import io.lettuce.core.RedisClient;
import io.lettuce.core.RedisCommandExecutionException;
import io.lettuce.core.RedisCredentialsProvider;
import io.lettuce.core.RedisException;
import io.lettuce.core.RedisURI;
import io.lettuce.core.TimeoutOptions;
import io.lettuce.core.codec.ByteArrayCodec;
import java.time.Duration;
import org.springframework.core.NestedExceptionUtils;
import org.springframework.data.redis.connection.RedisConfiguration;
import org.springframework.data.redis.connection.RedisNode;
import org.springframework.data.redis.connection.RedisSentinelConfiguration;
import org.springframework.data.redis.connection.lettuce.LettuceClientConfiguration;
import org.springframework.data.redis.connection.lettuce.LettuceConnectionFactory;
import org.springframework.data.redis.connection.lettuce.RedisCredentialsProviderFactory;
import org.springframework.util.function.SingletonSupplier;

/** Connects with Lettuce, on the event loops of the factory's client. */
final class LettuceDriver implements Driver {
    private final LettuceConnectionFactory factory;
    private final LettuceClientConfiguration settings;
    private final RedisCredentialsProviderFactory credentials;
    private final Duration timeout;
    private final SingletonSupplier<RedisClient> client = SingletonSupplier.of(this::newClient);
    private volatile boolean started;

    LettuceDriver(LettuceConnectionFactory factory, Duration timeout) {
        this.factory = factory;
        this.settings = factory.getClientConfiguration();
        this.credentials = settings.getRedisCredentialsProviderFactory().orElse(new RedisCredentialsProviderFactory() { });
        this.timeout = timeout;
    }

    private RedisClient newClient() {
        AbstractRedisClient theirs = factory.getRequiredNativeClient();
        ClientOptions options = theirs.getOptions();
        RedisClient ours = RedisClient.create(theirs.getResources());
        ours.setOptions(options.mutate()
                .autoReconnect(false)
                .timeoutOptions(TimeoutOptions.create())
                .socketOptions(options.getSocketOptions().mutate().connectTimeout(timeout).build())
                .build());
        started = true;
        return ours;
    }

    @Override
    public void close() {
        if (started) {
            client.obtain().shutdownAsync();
        }
    }

    @Override
    public RedisSentinelConfiguration sentinels() {
        return factory.getSentinelConfiguration();
    }

    @Override
    public RedisNode address() {
        return new RedisNode(factory.getHostName(), factory.getPort());
    }

    @Override
    public boolean multiplexes() {
        return true;
    }

    @Override
    public Wire open(RedisNode node) {
        RedisConfiguration login = sentinels() != null ? sentinels() : factory.getStandaloneConfiguration();
        RedisURI.Builder uri = tcp(node);
        if (factory.getSocketConfiguration() != null) {
            login = factory.getSocketConfiguration();
            uri = RedisURI.Builder.socket(factory.getSocketConfiguration().getSocket());
        }
        return connect(uri.withDatabase(factory.getDatabase()), credentials.createCredentialsProvider(login));
    }

    @Override
    public Wire openSentinel(RedisNode sentinel) {
        return connect(tcp(sentinel), credentials.createSentinelCredentialsProvider(sentinels()));
    }

    private RedisURI.Builder tcp(RedisNode node) {
        return RedisURI.Builder.redis(node.getHost(), node.getPort())
                .withSsl(settings.isUseSsl())
                .withVerifyPeer(settings.getVerifyMode())
                .withStartTls(settings.isStartTls());
    }

    private Wire connect(RedisURI.Builder uri, RedisCredentialsProvider login) {
        settings.getClientName().ifPresent(uri::withClientName);
        if (login != null) {
            uri.withAuthentication(login);
        }
        try {
            return new LettuceWire(client.obtain().connect(ByteArrayCodec.INSTANCE, uri.withTimeout(timeout).build()));
        } catch (RedisException failure) {
            if (NestedExceptionUtils.getMostSpecificCause(failure) instanceof RedisCommandExecutionException refusal) {
                throw Reply.error(refusal.getMessage()).exception();
            }
            throw new UnreachableException(failure.getMessage(), failure);
        }
    }
}
