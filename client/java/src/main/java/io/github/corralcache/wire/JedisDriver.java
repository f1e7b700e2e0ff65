package io.github.corralcache.wire;

import java.time.Duration;
import java.util.Collections;
import java.util.List;
import org.springframework.data.redis.connection.RedisConfiguration;
import org.springframework.data.redis.connection.RedisNode;
import org.springframework.data.redis.connection.RedisPassword;
import org.springframework.data.redis.connection.RedisSentinelConfiguration;
import org.springframework.data.redis.connection.jedis.JedisClientConfiguration;
import org.springframework.data.redis.connection.jedis.JedisConnectionFactory;
import org.springframework.util.StringUtils;
import redis.clients.jedis.Connection;
import redis.clients.jedis.DefaultJedisClientConfig;
import redis.clients.jedis.HostAndPort;
import redis.clients.jedis.exceptions.JedisDataException;
import redis.clients.jedis.exceptions.JedisException;

/** Connects with Jedis. */
record JedisDriver(JedisConnectionFactory factory, Duration timeout) implements Driver {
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
        return false;
    }

    @Override
    public Wire open(RedisNode node) {
        RedisConfiguration.WithAuthentication login = sentinels() != null ? sentinels() : factory.getStandaloneConfiguration();
        return connect(node, factory.getDatabase(), login.getUsername(), login.getPassword());
    }

    @Override
    public Wire openSentinel(RedisNode sentinel) {
        return connect(sentinel, 0, sentinels().getSentinelUsername(), sentinels().getSentinelPassword());
    }

    private Wire connect(RedisNode node, int database, String user, RedisPassword password) {
        JedisClientConfiguration settings = factory.getClientConfiguration();
        DefaultJedisClientConfig.Builder config = DefaultJedisClientConfig.builder().database(database).ssl(settings.isUseSsl());
        if (StringUtils.hasText(user)) {
            config.user(user);
        }
        password.map(String::new).ifPresent(config::password);
        settings.getClientName().ifPresent(config::clientName);
        settings.getSslSocketFactory().ifPresent(config::sslSocketFactory);
        settings.getSslParameters().ifPresent(config::sslParameters);
        settings.getHostnameVerifier().ifPresent(config::hostnameVerifier);
        settings.getCustomizer().ifPresent(customizer -> customizer.customize(config));
        config.timeoutMillis(Math.toIntExact(timeout.toMillis()));
        try {
            return new JedisWire(new Connection(new HostAndPort(node.getHost(), node.getPort()), config.build()));
        } catch (JedisDataException refusal) {
            throw Reply.error(refusal.getMessage()).exception();
        } catch (JedisException failure) {
            throw new UnreachableException(failure.getMessage(), failure);
        }
    }

    /** A connection of Jedis's, for one thread at a time. */
    private record JedisWire(Connection connection) implements Wire {
        @Override
        public List<Reply> send(List<Command> commands, Duration timeout) {
            try {
                connection.setSoTimeout(Math.toIntExact(timeout.toMillis()));
                for (Command command : commands) {
                    connection.sendCommand(command::name, command.arguments().toArray(new byte[0][]));
                }
                return connection.getMany(commands.size()).stream().map(JedisWire::reply).toList();
            } catch (JedisException failure) {
                throw new UnreachableException(failure.getMessage(), failure);
            }
        }

        private static Reply reply(Object value) {
            if (value instanceof JedisDataException refusal) {
                return Reply.error(refusal.getMessage());
            }
            return new Reply(value instanceof List<?> values ? values : Collections.singletonList(value), null);
        }

        @Override
        public void close() {
            try {
                connection.close();
            } catch (JedisException ignored) {
                // Jedis could not flush a broken connection, and has closed its socket all the same.
            }
        }
    }
}
