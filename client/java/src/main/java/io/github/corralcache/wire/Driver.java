package io.github.corralcache.wire;

import java.time.Duration;
import java.util.Optional;
import org.springframework.data.redis.connection.RedisConnectionFactory;
import org.springframework.data.redis.connection.RedisNode;
import org.springframework.data.redis.connection.RedisSentinelConfiguration;
import org.springframework.data.redis.connection.jedis.JedisConnectionFactory;
import org.springframework.data.redis.connection.lettuce.LettuceConnectionFactory;

/**
 * Opens connections with the settings of a connection factory. The factory's own connections will not do: Lettuce's wait
 * a minute for a frozen node, a waiter would hold one of Jedis's pool, and Spring keeps only the end of an array reply.
 */
interface Driver {
    /** Returns nothing for a factory of another kind, or for Redis Cluster. */
    static Optional<Driver> of(RedisConnectionFactory factory, Duration timeout) {
        if (factory instanceof LettuceConnectionFactory lettuce && !lettuce.isClusterAware()) {
            return Optional.of(new LettuceDriver(lettuce, timeout));
        }
        if (factory instanceof JedisConnectionFactory jedis && !jedis.isRedisClusterAware()) {
            return Optional.of(new JedisDriver(jedis, timeout));
        }
        return Optional.empty();
    }

    /** Returns null unless the factory uses Sentinel. */
    RedisSentinelConfiguration sentinels();

    /** Returns the address of a factory without Sentinel. */
    RedisNode address();

    /** Tells whether many threads can send on one connection at once. */
    boolean multiplexes();

    Wire open(RedisNode node);

    Wire openSentinel(RedisNode sentinel);

    default void close() {
    }
}
