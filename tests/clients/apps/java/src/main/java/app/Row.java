package app;

import com.google.gson.annotations.SerializedName;
import io.github.corralcache.Corral;
import java.io.IOException;
import java.io.InputStream;
import java.io.UncheckedIOException;
import java.net.Proxy;
import java.net.URI;
import java.nio.charset.StandardCharsets;
import java.util.Collection;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.NoSuchElementException;

/** The origin's answer, which tells a loader what to do. */
record Row(List<String> tags, Request inner, @SerializedName("throw") String failure, String text, Map<String, String> values) {
    /** Queries the origin, and adds the tags of the request and of the answer. */
    static Row query(Request request, Collection<String> keys, Corral.Tagger tagger) {
        tagger.addTags(request.tags().toArray(String[]::new));
        URI uri = URI.create(request.origin() + "?keys=" + String.join(",", keys));
        try (InputStream body = uri.toURL().openConnection(Proxy.NO_PROXY).getInputStream()) {
            Row row = Main.JSON.fromJson(new String(body.readAllBytes(), StandardCharsets.UTF_8), Row.class);
            if (row.tags != null) {
                tagger.addTags(row.tags.toArray(String[]::new));
            }
            return row;
        } catch (IOException problem) {
            throw new UncheckedIOException(problem);
        }
    }

    /** Throws if it is told to, or returns the values with the inner fetch's after each. */
    Map<String, String> finish(String part) {
        if ("ordinary".equals(failure)) {
            throw new NoSuchElementException(text);
        }
        if ("failure".equals(failure)) {
            throw new OriginFailure(text);
        }
        Map<String, String> result = new HashMap<>(values == null ? Map.of() : values);
        result.replaceAll((key, value) -> value == null || part == null ? value : value + part);
        return result;
    }

    /** The origin is in trouble. */
    static final class OriginFailure extends RuntimeException {
        private static final long serialVersionUID = 1L;

        OriginFailure(String text) {
            super(text);
        }
    }
}
