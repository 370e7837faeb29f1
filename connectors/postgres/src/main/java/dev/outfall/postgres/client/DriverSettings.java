package dev.outfall.postgres.client;

import static java.nio.charset.StandardCharsets.UTF_8;

import dev.outfall.api.Option;
import dev.outfall.jdbc.WatchedSockets;
import java.net.URLEncoder;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Properties;
import java.util.StringJoiner;
import java.util.TreeSet;
import java.util.stream.Stream;

/** What pgjdbc must be told to reach the server that libpq would, as safely. */
public final class DriverSettings {
  private static final List<String> SOCKET_FOLDERS = List.of("/var/run/postgresql", "/tmp");
  private static final Option<Integer> PORT = Option.integer("port", "", 1, 65_535);
  private static final Option<Integer> CONNECT_TIMEOUT =
      Option.integer("connect_timeout", "", 0, 86_400);
  private static final Option<String> SSL_MODE =
      Option.choice(
          "sslmode", "", "disable", "allow", "prefer", "require", "verify-ca", "verify-full");
  private static final Map<String, String> SERVER_TYPES =
      Map.of(
          "any", "any",
          "read-write", "primary",
          "primary", "primary",
          "read-only", "secondary",
          "standby", "secondary",
          "prefer-standby", "preferSecondary");
  private static final Map<String, String> PASSED_ON =
      Map.of(
          "options", "options",
          "application_name", "ApplicationName",
          "channel_binding", "channelBinding",
          "gssencmode", "gssEncMode",
          "sslnegotiation", "sslNegotiation",
          "sslcert", "sslcert",
          "sslkey", "sslkey",
          "sslpassword", "sslpassword");

  private final Libpq libpq;
  private final Properties properties = new Properties();
  private final List<String> hosts;
  private final List<Integer> ports;
  private final Optional<Path> socket;

  public DriverSettings(Libpq libpq, Optional<String> passwordVariable) {
    this.libpq = libpq;
    List<String> named = List.of(libpq.find("host").orElse("").split(",", -1));
    ports =
        Stream.of(libpq.find("port").orElse("").split(",", -1))
            .map(port -> port.isEmpty() ? 5432 : PORT.parse(port))
            .toList();
    if (ports.size() != 1 && ports.size() != named.size()) {
      throw Libpq.wrong("there are " + ports.size() + " ports for " + named.size() + " hosts");
    }
    socket = findSocket(named);
    hosts = named.stream().map(h -> h.isEmpty() || socket.isPresent() ? "localhost" : h).toList();
    properties.put("user", libpq.user());
    // Never absent, or the driver would look for one by rules of its own.
    properties.put("password", password(passwordVariable, named.get(0)).orElse(""));
    properties.put("ApplicationName", "outfall");
    // Named statements do not survive a pooler, and none of ours repeats enough to gain.
    properties.put("prepareThreshold", "0");
    properties.put("assumeMinServerVersion", "12");
    properties.put("tcpKeepAlive", "true");
    properties.put("socketFactory", WatchedSockets.class.getName());
    properties.put("cancelSignalTimeout", "2");
    properties.put("logServerErrorDetail", "false");
    int seconds = libpq.find("connect_timeout").map(CONNECT_TIMEOUT::parse).orElse(10);
    properties.put("connectTimeout", String.valueOf(seconds));
    properties.put("loginTimeout", String.valueOf(seconds * (hosts.size() + 1)));
    libpq.find("target_session_attrs").ifPresent(this::setServerType);
    PASSED_ON.forEach((from, to) -> libpq.find(from).ifPresent(v -> properties.put(to, v)));
    socket.ifPresentOrElse(this::useSocket, this::setTls);
  }

  public String url() {
    StringJoiner list = new StringJoiner(",");
    for (int i = 0; i < hosts.size(); i++) {
      String host = hosts.get(i);
      list.add((host.contains(":") ? "[" + host + "]" : host) + ":" + ports.get(i % ports.size()));
    }
    return "jdbc:postgresql://" + list + "/" + URLEncoder.encode(libpq.database(), UTF_8);
  }

  public Properties properties() {
    return properties;
  }

  /** Says where the server was looked for, which variables may have decided. */
  String place() {
    return socket.map(Path::toString).orElseGet(() -> url().split("/", -1)[2]);
  }

  private Optional<Path> findSocket(List<String> named) {
    String file = ".s.PGSQL." + ports.get(0);
    if (named.size() == 1 && named.get(0).startsWith("/")) {
      return Optional.of(Path.of(named.get(0), file));
    }
    if (!named.stream().allMatch(host -> host.matches("[\\p{L}\\p{N}_.:%-]*"))) {
      throw Libpq.wrong("the host is neither a name, an IP address nor a single socket folder");
    }
    return named.equals(List.of(""))
        ? SOCKET_FOLDERS.stream().map(f -> Path.of(f, file)).filter(Files::exists).findFirst()
        : Optional.empty();
  }

  private Optional<String> password(Optional<String> variable, String namedHost) {
    if (variable.isPresent()) {
      // The name is not shown: a slip would put the password itself there.
      return Optional.of(
          libpq
              .variable(variable.get())
              .orElseThrow(
                  () ->
                      Libpq.wrong("the variable that password-env names is not set")
                          .hint("Give the name of an exported variable, without the $.")));
    }
    return libpq
        .find("password")
        .or(() -> libpq.storedPassword(namedHost, ports.get(0)))
        .or(() -> libpq.storedPassword(hosts.get(0), ports.get(0)));
  }

  private void setServerType(String attributes) {
    String[] words = new TreeSet<>(SERVER_TYPES.keySet()).toArray(String[]::new);
    String word = Option.choice("target_session_attrs", "", words).parse(attributes);
    properties.put("targetServerType", SERVER_TYPES.getOrDefault(word, "any"));
  }

  private void useSocket(Path path) {
    properties.put("sslmode", "disable");
    properties.put("socketFactory", UnixSocketFactory.class.getName());
    properties.put(UnixSocketFactory.PATH, path.toString());
  }

  private void setTls() {
    String root =
        libpq.find("sslrootcert").orElseGet(() -> libpq.inHome(".postgresql/root.crt").toString());
    boolean system = root.equals("system");
    String mode =
        libpq.find("sslmode").map(SSL_MODE::parse).orElse(system ? "verify-full" : "prefer");
    if (system) {
      properties.put("sslfactory", "org.postgresql.ssl.DefaultJavaSSLFactory");
    } else if (Files.exists(Path.of(root))) {
      properties.put("sslrootcert", root);
      mode = mode.equals("require") ? "verify-ca" : mode;
    } else if (mode.startsWith("verify")) {
      throw Libpq.wrong(mode + " needs a root certificate, and " + root + " does not exist")
          .hint("Name the file with ?sslrootcert=, or trust the JVM's with sslrootcert=system.");
    }
    properties.put("sslmode", mode);
  }
}
