import java.util.List;
import java.util.stream.Stream;
import redis.clients.jedis.UnifiedJedis;
import redis.clients.jedis.util.SafeEncoder;

/** Sends Corral's commands through Jedis. */
public final class JedisCorral {
  /** Takes a JedisPooled or a JedisSentineled. */
  public static Corral of(UnifiedJedis jedis) {
    return (command, key, args) -> {
      String[] all = Stream.concat(Stream.of(key), Stream.of(args)).toArray(String[]::new);
      Object reply = jedis.sendCommand(() -> SafeEncoder.encode(command), all);
      return reply instanceof List ? (List<?>) SafeEncoder.encodeObject(reply) : List.of(reply);
    };
  }
}
