package dev.outfall.cli;

import static org.assertj.core.api.Assertions.assertThat;

import dev.outfall.api.sink.SinkFactory;
import java.io.IOException;
import java.nio.file.FileSystem;
import java.nio.file.FileSystems;
import java.nio.file.Files;
import java.sql.Driver;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;

/** A third party's sink, with a JDBC driver of its own and an option that must be set. */
class PluginsTest extends CommandCase {
  private static final String SOURCE =
      """
      import dev.outfall.api.*;
      import dev.outfall.api.sink.*;
      import java.sql.*;
      import java.util.List;

      public class Own extends org.sqlite.JDBC implements SinkFactory {
        static final Option<String> URL = Option.text("url", "The database.");
        static {
          try { DriverManager.registerDriver(new Own()); }
          catch (SQLException e) { throw new IllegalStateException(e); }
        }
        public boolean acceptsURL(String url) { return url.equals("jdbc:own:"); }
        public String name() { return "own"; }
        public String help() { return "Looks for its driver."; }
        public String example() { return "own:"; }
        public List<Option<?>> options() { return List.of(URL); }
        public Sink create(Address address, Options options) { return new Finder(options.get(URL)); }
      }

      record Finder(String url) implements Sink {
        public Capabilities capabilities() {
          return Capabilities.of(Capabilities.Durability.AFTER_APPLY, WriteMode.APPEND);
        }
        public Receipt apply(Batch batch, WritePolicy policy) {
          try { Library.use(DriverManager.getDriver(url)); }
          catch (SQLException e) { throw new IllegalStateException(e); }
          return Receipt.of(batch, 0);
        }
      }

      class Library { static void use(Driver driver) {} }
      """;

  @BeforeEach
  void build() throws IOException {
    plugin("own.jar", "Own", SOURCE, SinkFactory.class, Driver.class);
    file("rows.csv", "id\n1\n");
  }

  @Test
  void itFindsItsDriverThroughDriverManager() throws Exception {
    Result result = load();

    assertThat(result.exitCode()).as(result.err()).isZero();
  }

  @Test
  void aMissingLibraryIsNamed() throws Exception {
    try (FileSystem jar = FileSystems.newFileSystem(folder.resolve("own.jar"))) {
      Files.delete(jar.getPath("Library.class"));
    }

    assertThat(load().err()).contains("the class Library is missing", "--plugin");
  }

  @Test
  void itIsListedWithTheOthersThoughItNamesADriverThatItLacks() throws Exception {
    try (FileSystem jar = FileSystems.newFileSystem(folder.resolve("own.jar"))) {
      Files.writeString(jar.getPath("META-INF/services/java.sql.Driver"), "Gone");
    }

    assertThat(outfall("connectors", "--plugin", "own.jar").out())
        .contains("not known until its options are set", "--sink-option url", "sqlite (sink)");
  }

  private Result load() throws Exception {
    return outfall(
        "run", "rows.csv", "own:", "--plugin", "own.jar", "--sink-option", "url=jdbc:own:");
  }
}
