package interop;

import java.util.Arrays;
import java.util.List;
import java.util.Objects;
import java.util.concurrent.Callable;

/**
 * Runs the Java clients in one process, since a JVM is slow to start. The arguments are a follower's port and the ports
 * of some Sentinels. Once it has printed "connected", the test kills the leader.
 */
public final class Main {
    static final String HOST = "127.0.0.1";
    static final String MASTER = "mymaster";
    private static final long PATIENCE_MILLIS = 60_000;

    private Main() {
    }

    public static void main(String[] args) throws Exception {
        Thread.currentThread().setUncaughtExceptionHandler((thread, failure) -> {
            failure.printStackTrace();
            System.exit(1);
        });
        List<Integer> ports = Arrays.stream(args).map(Integer::valueOf).toList();
        List<Library> libraries = List.of(new LettuceLibrary(), new JedisLibrary(), new RedissonLibrary());
        for (Library library : libraries) {
            library.checkCommands(ports.get(0));
            library.connectThroughSentinels(ports.subList(1, ports.size()));
            expect(1L, library.increment());
        }
        String first = libraries.get(0).leader();
        System.out.println("connected to " + first + ".");
        for (Library library : libraries) {
            eventually(library + " to find the next leader", () -> !first.equals(library.leader()));
            expect(2L, library.increment());
            library.checkAfterFailover();
        }
        System.out.println("passed");
        Thread.sleep(PATIENCE_MILLIS);
    }

    static void expect(Object wanted, Object got) {
        if (!Objects.equals(wanted, got)) {
            throw new AssertionError("expected " + wanted + ", but got " + got);
        }
    }

    static void eventually(String what, Callable<Boolean> condition) throws InterruptedException {
        Exception last = null;
        for (long end = System.currentTimeMillis() + PATIENCE_MILLIS; System.currentTimeMillis() < end; Thread.sleep(20)) {
            try {
                if (condition.call()) {
                    return;
                }
            } catch (Exception failure) {
                last = failure;
            }
        }
        throw new AssertionError("waited in vain for " + what, last);
    }

    /** Returns the port in the text of INFO. */
    static String portIn(String info) {
        return info.replaceAll("(?s).*tcp_port:(\\d+).*", "$1");
    }

    /** One client library. */
    interface Library {
        void checkCommands(int port) throws Exception;

        void connectThroughSentinels(List<Integer> ports);

        /** Returns the port of the node that the Sentinel connection uses. */
        String leader();

        /** Counts through the Sentinel connection, in a key of the library's own. */
        long increment();

        default void checkAfterFailover() throws Exception {
        }
    }
}
