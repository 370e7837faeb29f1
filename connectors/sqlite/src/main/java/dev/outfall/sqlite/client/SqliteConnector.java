package dev.outfall.sqlite.client;

import dev.outfall.api.Address;
import dev.outfall.api.Connector;
import dev.outfall.api.ErrorCode;
import dev.outfall.api.Option;
import dev.outfall.api.Options;
import dev.outfall.api.OutfallException;
import java.nio.file.InvalidPathException;
import java.nio.file.Path;
import java.time.Duration;
import java.util.List;

/** What the two factories share. */
public abstract class SqliteConnector implements Connector {
  private static final long serialVersionUID = 1L;

  public static final Option<Duration> LOCK_TIMEOUT =
      Option.duration("lock-timeout", "How long to wait while another connection locks the file.")
          .withDefault("30s");

  @Override
  public String name() {
    return "sqlite";
  }

  @Override
  public String example() {
    return "sqlite:shop.db";
  }

  @Override
  public List<Option<?>> options() {
    return List.of(LOCK_TIMEOUT);
  }

  @Override
  public String normalize(Address address) {
    return "sqlite:" + path(address).normalize();
  }

  @Override
  public Address resolve(Address address, Path folder) {
    path(address);
    return new Address("sqlite:" + folder.resolve(address.rest()));
  }

  public static Duration lockTimeout(Options options) {
    return options.get(LOCK_TIMEOUT);
  }

  public static Path path(Address address) {
    String path = address.rest();
    String hint = "Name a file, as in sqlite:shop.db.";
    if (path.isBlank() || path.equals(":memory:")) {
      throw new OutfallException(ErrorCode.USAGE, "the address names no file").hint(hint);
    }
    try {
      return Path.of(path).toAbsolutePath();
    } catch (InvalidPathException e) {
      throw new OutfallException(ErrorCode.USAGE, "the address is not a valid path", e).hint(hint);
    }
  }
}
