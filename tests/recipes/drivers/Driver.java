import static java.nio.charset.StandardCharsets.ISO_8859_1;

import java.io.BufferedReader;
import java.io.IOException;
import java.io.InputStreamReader;
import java.io.UncheckedIOException;
import java.net.HttpURLConnection;
import java.net.Socket;
import java.net.URI;
import java.time.Duration;
import java.util.ArrayList;
import java.util.HexFormat;
import java.util.List;

/** Runs the Java loop over a bare socket, with one character for each byte. */
public final class Driver {
  /** Takes SCRIPT (empty for none), then what every driver takes. */
  public static void main(String[] argv) {
    Corral corral = (command, key, args) -> {
      var words = new ArrayList<String>(
          argv[0].isEmpty() ? List.of(command, key) : List.of("EVAL", argv[0], "1", key, command));
      words.addAll(List.of(args));
      Object reply = send(Integer.parseInt(argv[1]), words);
      return reply instanceof List || !argv[0].isEmpty() ? (List<?>) reply : List.of(reply);
    };
    var timeout = Duration.ofSeconds(Long.parseLong(argv[4]));
    for (int i = 0; i < Integer.parseInt(argv[5]); i++) {
      new Thread(() -> {
        try {
          String v = corral.fetch(argv[3], Duration.ofMinutes(10), timeout, () -> load(argv[2]));
          System.out.println(
              v == null ? "absent" : "value " + HexFormat.of().formatHex(v.getBytes(ISO_8859_1)));
        } catch (Exception e) {
          System.out.println("error " + e);
        }
      }).start();
    }
  }

  private static String load(String origin) throws IOException {
    var http = (HttpURLConnection) URI.create(origin).toURL().openConnection();
    http.setReadTimeout(3000);
    return http.getResponseCode() == 404
        ? null : new String(http.getInputStream().readAllBytes(), ISO_8859_1);
  }

  private static Object send(int port, List<String> words) {
    try (var socket = new Socket("127.0.0.1", port)) {
      var frame = new StringBuilder("*" + words.size() + "\r\n");
      words.forEach(word -> frame.append("$" + word.length() + "\r\n" + word + "\r\n"));
      socket.getOutputStream().write(frame.toString().getBytes(ISO_8859_1));
      return read(new BufferedReader(new InputStreamReader(socket.getInputStream(), ISO_8859_1)));
    } catch (IOException e) {
      throw new UncheckedIOException(e);
    }
  }

  private static Object read(BufferedReader in) throws IOException {
    String line = in.readLine();
    if (line.startsWith("-")) {
      throw new IOException(line);
    }
    int n = Integer.parseInt(line.substring(1));
    if (line.startsWith("*")) {
      var items = new ArrayList<Object>();
      while (items.size() < n) {
        items.add(read(in));
      }
      return items;
    }
    if (line.startsWith(":") || n < 0) {
      return n < 0 ? null : n;
    }
    var text = new StringBuilder();
    while (text.length() < n + 2) {
      text.append((char) in.read());
    }
    return text.substring(0, n);
  }
}
