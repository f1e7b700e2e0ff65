import java.time.Duration;
import java.util.List;
import java.util.UUID;
import java.util.concurrent.Callable;
import java.util.concurrent.TimeoutException;

/** Reads through Corral, with any client that can send a command. */
@FunctionalInterface
public interface Corral {
  /** Sends a command. An array reply comes back as a list of strings and nulls. */
  List<?> call(String command, String key, String... args);

  /** Returns key's value, or null if it has no row. Give load a query timeout of 3 s. */
  default String fetch(String key, Duration ttl, Duration timeout, Callable<String> load)
      throws Exception {
    long deadline = System.nanoTime() + timeout.toNanos();
    String id = UUID.randomUUID().toString();
    for (long pause = 20; System.nanoTime() - deadline < 0; pause = Math.min(2 * pause, 200)) {
      // No WAIT: waiters would fill the pool, and a script never waits.
      List<?> reply = call("GETORLOCK", key, "LOCK", "3s", "ID", id);
      String value = (String) reply.get(1);
      String token = (String) reply.get(2);
      if ("RETRY".equals(reply.get(0))) {
        Thread.sleep(pause);
        continue;
      }
      if (token == null) { // HIT, STALE or ABSENT
        return value;
      }
      try { // LOAD or REFRESH
        value = load.call();
      } catch (Exception e) {
        call("UNLOCK", key, token, "FAILED", e.toString());
        if ("REFRESH".equals(reply.get(0))) {
          return value;
        }
        throw e;
      }
      if (value == null) {
        call("FILLABSENT", key, token);
      } else {
        call("FILL", key, token, value, ttl.toMillis() + "ms");
      }
      return value;
    }
    throw new TimeoutException("gave up waiting for " + key);
  }
}
