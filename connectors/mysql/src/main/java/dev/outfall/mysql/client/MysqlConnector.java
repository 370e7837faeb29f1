package dev.outfall.mysql.client;

import dev.outfall.api.Address;
import dev.outfall.api.Connector;
import dev.outfall.api.Option;
import dev.outfall.jdbc.Watchdog;
import java.time.Duration;
import java.util.List;
import java.util.stream.Stream;

/** What the source's and the sink's factories both declare. */
public interface MysqlConnector extends Connector {
  Option<String> PASSWORD_ENV =
      Option.text("password-env", "The environment variable that holds the password.");
  Option<Duration> LOCK_TIMEOUT =
      Option.duration("lock-timeout", "How long to wait for a lock.").withDefault("30s");
  Option<String> SSL_MODE =
      Option.choice(
          "ssl-mode",
          "How far TLS is demanded. By default preferred, or verify-ca given ssl-ca.",
          "disabled",
          "preferred",
          "required",
          "verify-ca",
          "verify-identity");
  Option<String> SSL_CA =
      Option.text("ssl-ca", "A PEM file of the authorities to trust, in place of the JVM's.");
  Option<String> SSL_CERT = Option.text("ssl-cert", "A PEM file with the client's certificate.");
  Option<String> SSL_KEY = Option.text("ssl-key", "A PEM file with that certificate's key.");
  Option<String> SERVER_PUBLIC_KEY =
      Option.text(
          "server-public-key",
          "For caching_sha2_password without TLS: a PEM file with the server's RSA key, or"
              + " \"request\" to take the key that the server offers.");

  /** The options that an address may also carry as parameters. */
  List<Option<String>> PARAMETERS = List.of(SSL_MODE, SSL_CA, SSL_CERT, SSL_KEY, SERVER_PUBLIC_KEY);

  /** The options that {@link Server} reads. */
  List<Option<?>> CONNECTION_OPTIONS =
      Stream.<Option<?>>concat(
              Stream.of(PASSWORD_ENV, LOCK_TIMEOUT, Watchdog.TIMEOUT), PARAMETERS.stream())
          .toList();

  @Override
  default String name() {
    return "mysql";
  }

  @Override
  default List<String> schemes() {
    return List.of("mysql", "mariadb");
  }

  @Override
  default String normalize(Address address) {
    return MysqlAddress.parse(address).toString();
  }

  @Override
  default String example() {
    return "mysql://user@host:3306/db";
  }

  @Override
  default List<Option<?>> options() {
    return CONNECTION_OPTIONS;
  }
}
