package dev.outfall.testkit;

import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.function.Consumer;
import org.junit.jupiter.api.DynamicTest;
import org.junit.jupiter.api.TestFactory;

/**
 * Checks, beyond {@link SourceConformance}, what the sources of all SQL databases do alike. Each
 * check copies from one database into another of the same kind, so the connector needs a sink too.
 */
public abstract class SqlSourceConformance extends SourceConformance {
  /** An empty database, and a client of it that is not the connector. */
  public interface Database extends Origin {
    /** Runs statements that end in semicolons, and returns a line for each row that they yield. */
    String sql(String script);

    /** Returns the address of a user who may create tables and write to them. */
    default String writerAddress() {
      return address();
    }
  }

  /** What {@link #newOrigin} must make if the source captures changes. */
  public interface LoggedDatabase extends Database {
    /** Returns the address of a user who may read the log. */
    String captureAddress();

    /** Returns the clause of ALTER TABLE that drops a table's primary key. */
    String dropKey(String table);
  }

  protected SqlSourceConformance() {}

  @Override
  protected abstract Database newOrigin() throws Exception;

  /** Returns one test for each of those promises. */
  @TestFactory
  public final List<DynamicTest> theSourceActsLikeEveryDatabase() throws Exception {
    Map<String, Consumer<SqlSourceChecks>> checks = new LinkedHashMap<>();
    try (Database sample = newOrigin()) {
      SqlSourceChecks.addTo(checks, sample instanceof LoggedDatabase);
    }
    return checks.entrySet().stream()
        .map(check -> Promises.test(check.getKey(), () -> run(check.getValue())))
        .toList();
  }

  private void run(Consumer<SqlSourceChecks> check) throws Exception {
    try (Database from = newOrigin();
        Database to = newOrigin()) {
      check.accept(new SqlSourceChecks(from, to));
    }
  }
}
