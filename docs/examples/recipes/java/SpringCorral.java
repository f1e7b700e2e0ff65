import java.util.List;
import java.util.stream.Stream;
import org.springframework.data.redis.core.StringRedisTemplate;
import org.springframework.data.redis.core.script.RedisScript;

/** Sends Corral's commands through EVAL: Spring's generic call loses most of an array. */
public final class SpringCorral {
  private static final String SCRIPT =
      "local r = redis.call(ARGV[1], KEYS[1], unpack(ARGV, 2)) return tonumber(r) and {r} or r";

  /** Works over Lettuce and over Jedis. */
  public static Corral of(StringRedisTemplate redis) {
    var script = RedisScript.of(SCRIPT, List.class);
    return (command, key, args) -> redis.execute(
        script, List.of(key), Stream.concat(Stream.of(command), Stream.of(args)).toArray());
  }
}
