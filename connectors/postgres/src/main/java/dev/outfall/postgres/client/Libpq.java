package dev.outfall.postgres.client;

import static java.nio.charset.StandardCharsets.UTF_8;
import static java.util.Map.entry;

import dev.outfall.api.Address;
import dev.outfall.api.ErrorCode;
import dev.outfall.api.OutfallException;
import dev.outfall.api.Spelling;
import java.io.IOException;
import java.net.URLDecoder;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.StringJoiner;
import java.util.TreeSet;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import java.util.stream.IntStream;

/** Resolves an address as libpq does: the address itself, then a service, then PG* variables. */
public final class Libpq {
  private static final Pattern HOST = Pattern.compile("(?:\\[([^]]*)]|([^:\\[\\]]*))(?::(\\d*))?");

  /** The keywords that are honoured, each with its variable. */
  private static final Map<String, String> KEYWORDS =
      Map.ofEntries(
          entry("host", "PGHOST"),
          entry("port", "PGPORT"),
          entry("dbname", "PGDATABASE"),
          entry("user", "PGUSER"),
          entry("password", "PGPASSWORD"),
          entry("passfile", "PGPASSFILE"),
          entry("service", "PGSERVICE"),
          entry("options", "PGOPTIONS"),
          entry("application_name", "PGAPPNAME"),
          entry("connect_timeout", "PGCONNECT_TIMEOUT"),
          entry("target_session_attrs", "PGTARGETSESSIONATTRS"),
          entry("channel_binding", "PGCHANNELBINDING"),
          entry("gssencmode", "PGGSSENCMODE"),
          entry("sslmode", "PGSSLMODE"),
          entry("sslnegotiation", "PGSSLNEGOTIATION"),
          entry("sslrootcert", "PGSSLROOTCERT"),
          entry("sslcert", "PGSSLCERT"),
          entry("sslkey", "PGSSLKEY"),
          entry("sslpassword", ""));

  // Passing over these would reach another server, or check less than the user asked for.
  private static final List<String> REFUSED_VARIABLES =
      List.of("PGHOSTADDR", "PGSSLCRL", "PGSSLCRLDIR", "PGREQUIREAUTH", "PGREQUIREPEER");

  private final Map<String, String> environment;
  private final Map<String, String> values = new HashMap<>();

  public Libpq(Address address, Map<String, String> environment) {
    this.environment = environment;
    parse(address.rest());
    find("service").or(() -> variable("PGSERVICE")).ifPresent(this::addService);
    KEYWORDS.forEach((key, name) -> variable(name).ifPresent(v -> values.putIfAbsent(key, v)));
    for (String name : REFUSED_VARIABLES) {
      if (variable(name).isPresent()) {
        throw wrong("the variable " + name + " is set, and Outfall cannot honour it")
            .hint("Unset it for this command.");
      }
    }
    values.putIfAbsent("user", System.getProperty("user.name"));
    values.putIfAbsent("dbname", user());
  }

  Optional<String> find(String keyword) {
    return Optional.ofNullable(values.get(keyword));
  }

  String user() {
    return find("user").orElseThrow();
  }

  String database() {
    return find("dbname").orElseThrow();
  }

  Optional<String> variable(String name) {
    return Optional.ofNullable(environment.get(name)).filter(value -> !value.isEmpty());
  }

  Path inHome(String file) {
    return Path.of(variable("HOME").orElseGet(() -> System.getProperty("user.home")), file);
  }

  /** Looks the password up in the password file, whose first matching line counts. */
  Optional<String> storedPassword(String host, int port) {
    Path file = find("passfile").map(Path::of).orElseGet(() -> inHome(".pgpass"));
    List<String> wanted = List.of(host, String.valueOf(port), database(), user());
    for (String line : lines(file)) {
      List<String> fields = passwordFields(line);
      if (!line.startsWith("#")
          && fields.size() >= 5
          && IntStream.range(0, 4)
              .allMatch(i -> fields.get(i).equals("*") || fields.get(i).equals(wanted.get(i)))) {
        return Optional.of(fields.get(4));
      }
    }
    return Optional.empty();
  }

  private void parse(String uri) {
    if (!uri.startsWith("//")) {
      throw malformed();
    }
    String[] pathAndQuery = uri.substring(2).split("\\?", 2);
    String[] authorityAndDatabase = pathAndQuery[0].split("/", 2);
    String authority = authorityAndDatabase[0];
    int at = authority.lastIndexOf('@');
    // Such an "@" is mostly the end of a password with a raw "/" or "?", which must not be shown.
    boolean strayInQuery =
        authorityAndDatabase.length == 1 && at < 0 && authority.contains(":") && uri.contains("@");
    if (strayInQuery || pathAndQuery[0].substring(authority.length()).contains("@")) {
      throw malformed();
    }
    if (at >= 0) {
      String[] userAndPassword = authority.substring(0, at).split(":", 2);
      set("user", userAndPassword[0]);
      set("password", userAndPassword.length > 1 ? userAndPassword[1] : "");
    }
    parseHosts(authority.substring(at + 1));
    set("dbname", authorityAndDatabase.length > 1 ? authorityAndDatabase[1] : "");
    if (pathAndQuery.length > 1 && !pathAndQuery[1].isEmpty()) {
      for (String parameter : pathAndQuery[1].split("&", -1)) {
        String[] keyAndValue = parameter.split("=", 2);
        if (keyAndValue.length < 2) {
          throw malformed();
        }
        if (parameter.equals("ssl=true")) {
          set("sslmode", "require");
        } else {
          set(known(keyAndValue[0]), keyAndValue[1]);
        }
      }
    }
  }

  private void parseHosts(String list) {
    StringJoiner hosts = new StringJoiner(",");
    StringJoiner ports = new StringJoiner(",");
    for (String one : list.split(",", -1)) {
      Matcher host = HOST.matcher(one);
      if (!host.matches()) {
        throw malformed();
      }
      hosts.add(host.group(1) != null ? host.group(1) : host.group(2));
      ports.add(host.group(3) != null ? host.group(3) : "");
    }
    set("host", hosts.toString());
    set("port", ports.toString().matches(",*") ? "" : ports.toString());
  }

  private void addService(String name) {
    Path file = variable("PGSERVICEFILE").map(Path::of).orElseGet(() -> inHome(".pg_service.conf"));
    List<String> lines = lines(file).stream().map(String::strip).toList();
    int start = lines.indexOf("[" + name + "]");
    if (start < 0) {
      throw wrong("there is no service \"" + name + "\" in " + file);
    }
    lines.stream()
        .skip(start + 1L)
        .takeWhile(line -> !line.startsWith("["))
        .filter(line -> line.contains("=") && !line.startsWith("#"))
        .map(line -> line.split("=", 2))
        .forEach(pair -> values.putIfAbsent(known(pair[0].strip()), pair[1].strip()));
  }

  private void set(String keyword, String encoded) {
    try {
      if (!encoded.isEmpty()) {
        values.put(keyword, URLDecoder.decode(encoded.replace("+", "%2B"), UTF_8));
      }
    } catch (IllegalArgumentException e) {
      // Without its cause, which quotes the text.
      throw malformed();
    }
  }

  private static String known(String keyword) {
    if (!KEYWORDS.containsKey(keyword)) {
      Set<String> all = new TreeSet<>(KEYWORDS.keySet());
      throw wrong("\"" + keyword + "\" is not a connection parameter that Outfall knows")
          .hint(Spelling.suggest(keyword, all) + "It knows: " + String.join(", ", all) + ".");
    }
    return keyword;
  }

  private static List<String> passwordFields(String line) {
    List<String> fields = new ArrayList<>();
    StringBuilder field = new StringBuilder();
    for (int i = 0; i < line.length(); i++) {
      char c = line.charAt(i);
      if (c == ':') {
        fields.add(field.toString());
        field.setLength(0);
      } else {
        field.append(c == '\\' && i + 1 < line.length() ? line.charAt(++i) : c);
      }
    }
    fields.add(field.toString());
    return fields;
  }

  private static List<String> lines(Path file) {
    try {
      return Files.isRegularFile(file)
          ? new String(Files.readAllBytes(file), UTF_8).lines().toList()
          : List.of();
    } catch (IOException e) {
      throw new OutfallException(ErrorCode.ACCESS_DENIED, file + " cannot be read", e);
    }
  }

  private static OutfallException malformed() {
    return wrong("the address is not of the form postgresql://user:password@host:port/db?key=value")
        .hint("Percent-encode any of @ / ? % & in its parts, or use the option password-env.");
  }

  static OutfallException wrong(String reason) {
    return new OutfallException(ErrorCode.USAGE, reason);
  }
}
