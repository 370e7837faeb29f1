package dev.outfall.redis;

import static java.nio.charset.StandardCharsets.UTF_8;
import static java.util.Objects.requireNonNullElse;

import dev.outfall.api.Address;
import dev.outfall.api.ErrorCode;
import dev.outfall.api.OutfallException;
import java.net.URLDecoder;
import java.util.List;
import java.util.Locale;
import java.util.Optional;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import org.jspecify.annotations.Nullable;

/**
 * One database of one server, and how to log in to it.
 *
 * @param passwordEnv is read only by the process that connects
 */
record Endpoint(
    boolean tls,
    String host,
    int port,
    int database,
    String user,
    String password,
    Optional<String> passwordEnv) {
  private static final Pattern FORM =
      Pattern.compile(
          "(?i)redis(s)?://(?:([^:@/]*)(?::([^@/]*))?@)?([\\w.-]+|\\[[0-9a-f:.]+])(?::([1-9]\\d{0,4}))?(?:/(\\d{1,9})?)?");

  static Endpoint of(Address address, Optional<String> passwordEnv) {
    Matcher parts = FORM.matcher(address.text());
    int port = parts.matches() ? Integer.parseInt(requireNonNullElse(parts.group(5), "6379")) : 0;
    if (port == 0 || port > 65_535) {
      throw malformed();
    }
    return new Endpoint(
        parts.group(1) != null,
        parts.group(4).toLowerCase(Locale.ROOT),
        port,
        Integer.parseInt(requireNonNullElse(parts.group(6), "0")),
        decode(parts.group(2)),
        decode(parts.group(3)),
        passwordEnv);
  }

  /** Returns the words of the command that logs in; none if there is nothing to log in with. */
  List<String> login() {
    String secret = passwordEnv.isEmpty() ? password : System.getenv(passwordEnv.get());
    if (secret == null) {
      throw new OutfallException(
          ErrorCode.USAGE, "the variable that password-env names is not set");
    } else if (user.isEmpty()) {
      return secret.isEmpty() ? List.of() : List.of("AUTH", secret);
    }
    return List.of("AUTH", user, secret);
  }

  @Override
  public String toString() {
    return "redis://" + host + ":" + port + "/" + database;
  }

  private static String decode(@Nullable String part) {
    try {
      return part == null ? "" : URLDecoder.decode(part.replace("+", "%2B"), UTF_8);
    } catch (IllegalArgumentException e) {
      throw malformed();
    }
  }

  private static OutfallException malformed() {
    return new OutfallException(
            ErrorCode.USAGE, "the address is not of the form redis://user:password@host:6379/0")
        .hint(
            "Only the host is required. Percent-encode any of @ / % in a password, and write rediss:// for TLS.");
  }
}
