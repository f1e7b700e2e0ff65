package app;

import com.google.gson.FieldNamingPolicy;
import com.google.gson.Gson;
import com.google.gson.GsonBuilder;
import com.sun.net.httpserver.HttpExchange;
import com.sun.net.httpserver.HttpServer;
import io.github.corralcache.OriginDownException;
import java.io.IOException;
import java.net.InetSocketAddress;
import java.nio.charset.StandardCharsets;
import java.util.Map;
import java.util.NoSuchElementException;
import java.util.concurrent.CompletionException;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.Executor;
import java.util.concurrent.Executors;
import org.springframework.cache.Cache.ValueRetrievalException;
import org.springframework.util.function.SingletonSupplier;

/** Serves the conformance suite over HTTP, with a Spring context for each configuration. */
public final class Main {
    static final Gson JSON = new GsonBuilder().setFieldNamingPolicy(FieldNamingPolicy.LOWER_CASE_WITH_UNDERSCORES).create();
    static final Executor THREADS = Executors.newCachedThreadPool();
    private static final Map<Map<String, Object>, SingletonSupplier<Operations>> CONTEXTS = new ConcurrentHashMap<>();
    private static final int BACKLOG = 256;

    private Main() {
    }

    public static void main(String[] args) throws IOException {
        System.setProperty("sun.net.httpserver.nodelay", "true");
        // Contexts start side by side, and each would otherwise set the logging up anew.
        System.setProperty("org.springframework.boot.logging.LoggingSystem", "none");
        System.setProperty("spring.backgroundpreinitializer.ignore", "true");
        Application.start(Map.of()); // so that the first request does not wait for Spring's classes to load
        HttpServer server = HttpServer.create(new InetSocketAddress("127.0.0.1", Integer.parseInt(System.getenv("PORT"))), BACKLOG);
        server.createContext("/", Main::serve);
        server.setExecutor(THREADS);
        server.start();
    }

    private static void serve(HttpExchange exchange) throws IOException {
        try (exchange) {
            String body = new String(exchange.getRequestBody().readAllBytes(), StandardCharsets.UTF_8);
            byte[] answer = JSON.toJson(answer(JSON.fromJson(body, Request.class))).getBytes(StandardCharsets.UTF_8);
            exchange.sendResponseHeaders(200, answer.length);
            exchange.getResponseBody().write(answer);
        }
    }

    private static Map<String, Object> answer(Request request) {
        try {
            return CONTEXTS.computeIfAbsent(Application.propertiesFor(request), Main::lazily).obtain().run(request);
        } catch (CompletionException | ValueRetrievalException wrapper) {
            return describe(wrapper.getCause());
        } catch (RuntimeException failure) {
            return describe(failure);
        }
    }

    private static SingletonSupplier<Operations> lazily(Map<String, Object> properties) {
        return SingletonSupplier.of(() -> Application.start(properties).getBean(Operations.class));
    }

    private static Map<String, Object> describe(Throwable failure) {
        String kind = Map.<Class<?>, String>of(
                Row.OriginFailure.class, "failure",
                NoSuchElementException.class, "ordinary",
                OriginDownException.class, "origin_down").getOrDefault(failure.getClass(), "other");
        if ("other".equals(kind)) {
            failure.printStackTrace();
        }
        return Map.of("error", Map.of("kind", kind, "text", String.valueOf(failure.getMessage())));
    }
}
