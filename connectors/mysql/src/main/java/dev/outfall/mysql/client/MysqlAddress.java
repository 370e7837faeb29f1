package dev.outfall.mysql.client;

import static java.nio.charset.StandardCharsets.UTF_8;

import dev.outfall.api.Address;
import dev.outfall.api.ErrorCode;
import dev.outfall.api.Option;
import dev.outfall.api.Options;
import dev.outfall.api.OutfallException;
import java.net.URLDecoder;
import java.util.HashMap;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.Optional;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import org.jspecify.annotations.Nullable;

/** The parts of {@code mysql://user:password@host:3306/db?ssl-mode=required}. */
public record MysqlAddress(
    String user,
    Optional<String> password,
    String host,
    int port,
    String database,
    Options parameters) {
  // An "@" after the host is mostly the end of a password with a raw "/" or "?", so it is refused.
  private static final Pattern FORM =
      Pattern.compile(
          "//(?:(?<user>[^:/?]*)(?::(?<password>[^/?]*))?@)?"
              + "(?:\\[(?<ip>[0-9A-Fa-f:.]+)]|(?<host>[\\p{L}\\p{N}_.-]+))(?::(?<port>[0-9]{1,5}))?"
              + "(?:/(?<database>[^?@]*))?(?:\\?(?<query>[^@]*))?");
  private static final Option<Integer> PORT = Option.integer("port", "", 1, 65_535);

  public static MysqlAddress parse(Address address) {
    Matcher parts = FORM.matcher(address.rest());
    if (!parts.matches()) {
      throw malformed();
    }
    return new MysqlAddress(
        decode(parts.group("user")).orElseGet(() -> System.getProperty("user.name")),
        decode(parts.group("password")),
        decode(parts.group("host")).or(() -> decode(parts.group("ip"))).orElseThrow(),
        decode(parts.group("port")).map(PORT::parse).orElse(3306),
        decode(parts.group("database"))
            .orElseThrow(
                () ->
                    new OutfallException(ErrorCode.USAGE, "the address names no database")
                        .hint("Add it, as in mysql://user@host:3306/db.")),
        parameters(parts.group("query")));
  }

  /** Returns the host and the port. */
  String place() {
    return (host.contains(":") ? "[" + host + "]" : host).toLowerCase(Locale.ROOT) + ":" + port;
  }

  /** Returns one spelling, without the user and secrets. */
  @Override
  public String toString() {
    return "mysql://" + place() + "/" + database;
  }

  private static Options parameters(@Nullable String query) {
    Map<String, String> values = new HashMap<>();
    for (String parameter :
        query == null || query.isEmpty() ? new String[0] : query.split("&", -1)) {
      String[] nameAndValue = parameter.split("=", 2);
      if (nameAndValue.length < 2) {
        throw malformed();
      }
      values.put(nameAndValue[0], decode(nameAndValue[1]).orElseThrow(MysqlAddress::malformed));
    }
    return Options.of(List.copyOf(MysqlConnector.PARAMETERS), values);
  }

  private static Optional<String> decode(@Nullable String text) {
    try {
      return Optional.ofNullable(text)
          .filter(part -> !part.isEmpty())
          .map(part -> URLDecoder.decode(part.replace("+", "%2B"), UTF_8));
    } catch (IllegalArgumentException e) {
      // Not its cause, whose message quotes a part of the password.
      throw malformed();
    }
  }

  private static OutfallException malformed() {
    return new OutfallException(
            ErrorCode.USAGE, "the address is not of the form mysql://user@host:3306/db")
        .hint(
            "In a password, write / as %2F, ? as %3F and % as %25, or use the option password-env.");
  }
}
