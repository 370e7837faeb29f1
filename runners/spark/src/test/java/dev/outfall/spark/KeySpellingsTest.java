package dev.outfall.spark;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.outfall.fixtures.SharedDestination;
import dev.outfall.fixtures.SharedDestination.Kind;
import org.apache.spark.sql.Dataset;
import org.apache.spark.sql.Row;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

/** Spark takes two spellings of one key for two keys, so neither of their rows is the later. */
class KeySpellingsTest extends SparkCase {
  private static final String ID = "0a000000-0000-0000-0000-00000000000b";
  private static final String UPPER_ID = "0A000000-0000-0000-0000-00000000000B";

  private final SharedDestination to = Kind.POSTGRESQL.create(folder);

  @ParameterizedTest
  @CsvSource({
    "citext, ab, AB",
    "char(3), ab, 'ab '",
    "inet, ::1, 0::1",
    "interval, 1 hour, 60 minutes",
    "jsonb, '[1,2]', '[1, 2]'"
  })
  void onlyAVersionDecidesBetweenKeysThatATableTakesForOne(String type, String one, String other) {
    to.sql("CREATE EXTENSION citext; CREATE TABLE t (k %s PRIMARY KEY, v int)".formatted(type));

    assertThatThrownBy(() -> write(rows(one, other), "append", to.address(), "key", "k"))
        .hasMessageContaining("are one key to the table");
    assertThat(to.sql("TABLE t")).isEmpty();

    write(rows(one, other), "append", to.address(), "key", "k", "version-column", "v");
    assertThat(to.sql("SELECT v FROM t")).isEqualTo("2");
  }

  @Test
  void spellingsThatShareAVersionAreRefusedButDeletesNeedNoOrder() {
    to.sql("CREATE EXTENSION citext; CREATE TABLE t (k citext PRIMARY KEY, v int)");
    Dataset<Row> tied = rows("ab", "AB").selectExpr("k", "1 AS v");

    assertThatThrownBy(() -> write(tied, "append", to.address(), "key", "k", "version-column", "v"))
        .hasMessageContaining("are one key to the table");

    write(rows("aB", "Cd"), "append", to.address(), "key", "k");
    write(tied, "append", to.address(), "key", "k", "write", "delete");
    assertThat(to.sql("TABLE t")).isEqualTo("Cd|2");
  }

  @Test
  void aUuidIsCastFromOneSpellingOnly() {
    Dataset<Row> rows = rows(ID, UPPER_ID);

    assertThatThrownBy(() -> write(rows, "append", to.address(), "key", "k", "cast", "k=uuid"))
        .hasMessageContaining("in lower case and with hyphens");

    Dataset<Row> mended = rows.selectExpr("lower(k) AS k", "v");
    write(mended, "append", to.address(), "key", "k", "cast", "k=uuid", "version-column", "v");
    assertThat(to.sql("SELECT k, pg_typeof(k), v FROM t")).isEqualTo(ID + "|uuid|2");
  }

  private static Dataset<Row> rows(String one, String other) {
    return SPARK.sql("SELECT * FROM VALUES ('%s', 1), ('%s', 2) AS r (k, v)".formatted(one, other));
  }
}
