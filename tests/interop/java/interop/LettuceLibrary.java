package interop;

import static interop.Main.eventually;
import static interop.Main.expect;

import io.lettuce.core.ClientOptions;
import io.lettuce.core.ReadFrom;
import io.lettuce.core.RedisClient;
import io.lettuce.core.RedisURI;
import io.lettuce.core.ScanArgs;
import io.lettuce.core.ScanIterator;
import io.lettuce.core.ScriptOutputType;
import io.lettuce.core.TrackingArgs;
import io.lettuce.core.api.StatefulRedisConnection;
import io.lettuce.core.api.sync.RedisCommands;
import io.lettuce.core.codec.StringCodec;
import io.lettuce.core.masterreplica.MasterReplica;
import io.lettuce.core.masterreplica.StatefulRedisMasterReplicaConnection;
import io.lettuce.core.protocol.ProtocolVersion;
import io.lettuce.core.pubsub.RedisPubSubAdapter;
import io.lettuce.core.pubsub.StatefulRedisPubSubConnection;
import java.time.Duration;
import java.util.List;
import java.util.Map;
import java.util.concurrent.CopyOnWriteArrayList;

/** Lettuce, in both protocols. */
final class LettuceLibrary implements Main.Library {
    private final RedisClient client = RedisClient.create();
    private RedisCommands<String, String> viaSentinel;
    private StatefulRedisMasterReplicaConnection<String, String> viaReplicas;

    private void speak(ProtocolVersion protocol) {
        client.setOptions(ClientOptions.builder().protocolVersion(protocol).build());
    }

    @Override
    public void checkCommands(int port) throws InterruptedException {
        RedisURI uri = RedisURI.create(Main.HOST, port);
        for (ProtocolVersion protocol : List.of(ProtocolVersion.RESP2, ProtocolVersion.RESP3)) {
            speak(protocol);
            checkData(uri, "lettuce:" + protocol + ":");
            checkPubSub(uri, "lettuce:" + protocol);
        }
        checkTracking(uri);
    }

    private void checkData(RedisURI uri, String prefix) {
        RedisCommands<String, String> redis = client.connect(uri).sync();
        String counter = prefix + "counter";
        redis.multi();
        redis.incr(counter);
        redis.hset(prefix + "hash", Map.of("a", "1"));
        redis.zadd(prefix + "scores", 1.5, "a");
        expect(List.of(1L, 1L, 1L), redis.exec().stream().toList());
        expect(Map.of("a", "1"), redis.hgetall(prefix + "hash"));
        expect(1.5, redis.zrangeWithScores(prefix + "scores", 0, -1).get(0).getScore());
        expect(3L, ScanIterator.scan(redis, ScanArgs.Builder.matches(prefix + "*")).stream().count());

        redis.watch(counter);
        client.connect(uri).sync().incr(counter);
        redis.multi();
        redis.incr(counter);
        expect(true, redis.exec().wasDiscarded());

        String script = redis.scriptLoad("return redis.call('INCRBY', KEYS[1], ARGV[1])");
        expect(7L, redis.evalsha(script, ScriptOutputType.INTEGER, new String[] {counter}, "5"));
    }

    private void checkPubSub(RedisURI uri, String channel) throws InterruptedException {
        List<String> heard = new CopyOnWriteArrayList<>();
        StatefulRedisPubSubConnection<String, String> subscriber = client.connectPubSub(uri);
        subscriber.addListener(new RedisPubSubAdapter<>() {
            @Override
            public void message(String from, String message) {
                heard.add(message);
            }
        });
        subscriber.sync().subscribe(channel);
        client.connect(uri).sync().publish(channel, "hello");
        eventually("a message", () -> heard.contains("hello"));
    }

    private void checkTracking(RedisURI uri) throws InterruptedException {
        List<String> pushes = new CopyOnWriteArrayList<>();
        StatefulRedisConnection<String, String> reader = client.connect(uri);
        reader.addListener(push -> pushes.add(push.getType()));
        reader.sync().clientTracking(TrackingArgs.Builder.enabled());
        reader.sync().get("lettuce:tracked");
        client.connect(uri).sync().set("lettuce:tracked", "new");
        eventually("the invalidation", () -> pushes.contains("invalidate"));
    }

    @Override
    public void connectThroughSentinels(List<Integer> ports) {
        RedisURI.Builder builder = RedisURI.builder().withSentinelMasterId(Main.MASTER).withTimeout(Duration.ofSeconds(10));
        ports.forEach(port -> builder.withSentinel(Main.HOST, port));
        RedisURI uri = builder.build();
        for (ProtocolVersion protocol : List.of(ProtocolVersion.RESP2, ProtocolVersion.RESP3)) {
            speak(protocol);
            viaSentinel = client.connect(uri).sync();
        }
        viaReplicas = MasterReplica.connect(client, StringCodec.UTF8, uri);
        viaReplicas.setReadFrom(ReadFrom.REPLICA_PREFERRED);
    }

    @Override
    public String leader() {
        return Main.portIn(viaSentinel.info("server"));
    }

    @Override
    public long increment() {
        return viaSentinel.incr("lettuce:failover");
    }

    @Override
    public void checkAfterFailover() throws InterruptedException {
        eventually("a write through MasterReplica", () -> "OK".equals(viaReplicas.sync().set("lettuce:replicated", "yes")));
        eventually("a read from a follower", () -> "yes".equals(viaReplicas.sync().get("lettuce:replicated")));
    }
}
