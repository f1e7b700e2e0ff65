package interop;

import static interop.Main.eventually;
import static interop.Main.expect;

import java.util.List;
import java.util.Map;
import java.util.concurrent.CompletableFuture;
import java.util.stream.Collectors;
import redis.clients.jedis.AbstractPipeline;
import redis.clients.jedis.AbstractTransaction;
import redis.clients.jedis.DefaultJedisClientConfig;
import redis.clients.jedis.HostAndPort;
import redis.clients.jedis.JedisPubSub;
import redis.clients.jedis.RedisClient;
import redis.clients.jedis.RedisProtocol;
import redis.clients.jedis.RedisSentinelClient;
import redis.clients.jedis.UnifiedJedis;
import redis.clients.jedis.params.SetParams;

/** Jedis, in both protocols. */
final class JedisLibrary implements Main.Library {
    private UnifiedJedis viaSentinel;

    @Override
    public void checkCommands(int port) throws InterruptedException {
        for (RedisProtocol protocol : List.of(RedisProtocol.RESP2, RedisProtocol.RESP3)) {
            DefaultJedisClientConfig config = DefaultJedisClientConfig.builder().protocol(protocol).timeoutMillis(10_000).build();
            try (RedisClient redis = RedisClient.builder().hostAndPort(Main.HOST, port).clientConfig(config).build()) {
                checkData(redis, "jedis:" + protocol + ":");
                checkPubSub(redis, "jedis:" + protocol);
            }
        }
    }

    private static void checkData(UnifiedJedis redis, String prefix) {
        try (AbstractPipeline pipeline = redis.pipelined()) {
            pipeline.set(prefix + "lock", "mine", SetParams.setParams().nx().px(60_000));
            pipeline.hset(prefix + "hash", Map.of("a", "1"));
            pipeline.zadd(prefix + "scores", 1.5, "a");
        }
        expect(Map.of("a", "1"), redis.hgetAll(prefix + "hash"));
        expect(1.5, redis.zrangeWithScores(prefix + "scores", 0, -1).get(0).getScore());
        try (AbstractTransaction transaction = redis.multi()) {
            transaction.rpush(prefix + "list", "job");
            transaction.get(prefix + "lock");
            expect(List.of(1L, "mine"), transaction.exec());
        }
        expect(List.of(prefix + "list", "job"), redis.blpop(1, prefix + "list"));
        expect(1L, redis.eval("return redis.call('DEL', KEYS[1])", 1, prefix + "lock"));

        redis.bfReserve(prefix + "filter", 0.001, 100);
        redis.bfMAdd(prefix + "filter", "a", "b");
        expect(List.of(true, false), redis.bfMExists(prefix + "filter", "a", "c"));
    }

    private static void checkPubSub(UnifiedJedis redis, String channel) throws InterruptedException {
        JedisPubSub untilFirstMessage = new JedisPubSub() {
            @Override
            public void onMessage(String from, String message) {
                unsubscribe();
            }
        };
        CompletableFuture<Void> listening = CompletableFuture.runAsync(() -> redis.subscribe(untilFirstMessage, channel));
        eventually("a message", () -> redis.publish(channel, "hello") == 0 && listening.isDone());
        listening.join();
    }

    @Override
    public void connectThroughSentinels(List<Integer> ports) {
        viaSentinel = RedisSentinelClient.builder()
                .masterName(Main.MASTER)
                .sentinels(ports.stream().map(port -> new HostAndPort(Main.HOST, port)).collect(Collectors.toSet()))
                .build();
    }

    @Override
    public String leader() {
        return Main.portIn(viaSentinel.info("server"));
    }

    @Override
    public long increment() {
        return viaSentinel.incr("jedis:failover");
    }
}
