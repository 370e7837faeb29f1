package dev.outfall.postgres;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.ValueSource;

/** A source table that changes between incremental runs. */
class SchemaChangeTest extends WithDatabases {
  @ParameterizedTest
  @ValueSource(strings = {"", "primary key"})
  void addedAndWidenedColumnsAreFollowedAndNoRowIsDoubled(String key) {
    from.sql(
        """
        create table t (c int %s, s varchar(2), u varchar(2), n numeric(4,1), w numeric(4,1),
          i int, f real, r int not null);
        insert into t values (1, 'a', 'a', 1.5, 1.5, 1, 0.1, 1), (2, 'b', 'b', 2, 2, 2, 0.2, 2)"""
            .formatted(key));
    poll("c").run();
    from.sql(
        """
        create type mood as enum ('ok');
        alter table t alter c type bigint, alter s type varchar(5), alter u type text,
          alter n type numeric(8,3), alter w type numeric, alter i type numeric(14,2),
          alter f type float8, alter r drop not null, add m mood;
        insert into t values (5000000000, 'abcde', 'long', 1.234, 1e50, 1.25, 0.1, null, 'ok')""");
    poll("c").run();
    assertThat(poll("c").run().rowsWritten()).isZero();
    assertSameTable("t");
  }

  @ParameterizedTest
  @ValueSource(strings = {"", "primary key"})
  void aDroppedColumnStaysAndBecomesNullable(String key) {
    from.sql("create table t (c int " + key + ", v text not null); insert into t values (1, 'a')");
    poll("c").run();
    from.sql("alter table t drop v; insert into t values (2)");
    poll("c").run();
    poll("c").run();
    assertThat(to.sql("select t::text from t order by 1")).isEqualTo("(1,a)\n(2,)");
  }

  @Test
  void aChangeThatComesWithoutRowsIsFollowed() {
    from.sql("create table t (c int); insert into t values (1)");
    poll("c").run();
    from.sql("alter table t add v text");
    poll("c").run();
    assertSameTable("t");
  }

  @ParameterizedTest
  @CsvSource({"bigint,integer", "integer,text", "text,character varying(3)", "bigint,real"})
  void anyOtherChangeIsNamed(String before, String after) {
    from.sql("create table t (c int, v " + before + "); insert into t values (1, '1')");
    poll("c").run();
    from.sql("alter table t alter v type " + after + "; insert into t values (2, '2')");
    assertThatThrownBy(poll("c")::run).hasMessageContainingAll("\"v\"", before, after, "reset");
    assertThat(to.sql("select c from t")).isEqualTo("1");
  }
}
