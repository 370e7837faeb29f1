package dev.outfall.jdbc;

import dev.outfall.api.Address;
import dev.outfall.api.Connector;
import dev.outfall.api.ErrorCode;
import dev.outfall.api.Option;
import dev.outfall.api.OutfallException;
import java.io.File;
import java.nio.file.InvalidPathException;
import java.nio.file.Path;
import java.time.Duration;
import java.util.List;
import java.util.Optional;

/** What the factories of a database in a file share: the address, and the wait for its lock. */
public abstract class FileConnector implements Connector {
  private static final long serialVersionUID = 1L;

  public static final Option<Duration> LOCK_TIMEOUT =
      Option.duration("lock-timeout", "How long to wait while another connection locks the file.")
          .withDefault("30s");

  private final String scheme;
  private final String exampleFile;

  protected FileConnector(String scheme, String exampleFile) {
    this.scheme = scheme;
    this.exampleFile = exampleFile;
  }

  @Override
  public String name() {
    return scheme;
  }

  @Override
  public String example() {
    return scheme + ":" + exampleFile;
  }

  @Override
  public List<Option<?>> options() {
    return List.of(LOCK_TIMEOUT);
  }

  @Override
  public String normalize(Address address) {
    return scheme + ":" + path(address).normalize();
  }

  @Override
  public Address resolve(Address address, Path folder) {
    path(address);
    return new Address(scheme + ":" + folder.resolve(address.rest()));
  }

  /** Makes the error for a wait that has reached {@link #LOCK_TIMEOUT}. */
  public static OutfallException stillLocked(String holder, Duration waited) {
    long millis = waited.toMillis();
    return new OutfallException(
            ErrorCode.LOCK_TIMEOUT,
            "%s kept the database locked for %s"
                .formatted(holder, millis % 1000 == 0 ? millis / 1000 + "s" : millis + "ms"))
        .hint("Try again once it is done, or raise the option lock-timeout.");
  }

  /** Names the process that holds a lock. */
  public static String process(long pid) {
    Optional<String> program = ProcessHandle.of(pid).flatMap(process -> process.info().command());
    return "process " + pid + program.map(path -> " (" + new File(path).getName() + ")").orElse("");
  }

  protected final Path path(Address address) {
    String path = address.rest();
    String hint = "Name a file, as in " + example() + ".";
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
