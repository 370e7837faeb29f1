package dev.outfall.postgres.client;

import dev.outfall.api.Address;
import dev.outfall.api.Connector;
import dev.outfall.api.Option;
import java.time.Duration;
import java.util.List;

/** What the source's and the sink's factories both declare. */
public interface PostgresConnector extends Connector {
  Option<String> PASSWORD_ENV =
      Option.text("password-env", "The environment variable that holds the password.");
  Option<Duration> LOCK_TIMEOUT =
      Option.duration("lock-timeout", "How long to wait for a lock, or for a pooled connection.")
          .withDefault("30s");
  Option<Boolean> ROW_SECURITY =
      Option.flag(
              "row-security",
              "Accepts that row-level security hides rows. Otherwise such a table is refused.")
          .withDefault("false");

  @Override
  default String name() {
    return "postgresql";
  }

  @Override
  default List<String> schemes() {
    return List.of("postgresql", "postgres");
  }

  @Override
  default String normalize(Address address) {
    return Server.normalize(address);
  }

  @Override
  default String example() {
    return "postgresql://user@host:5432/db";
  }
}
