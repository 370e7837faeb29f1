package dev.outfall.api;

import static org.assertj.core.api.Assertions.assertThat;

import org.apache.arrow.vector.types.pojo.Field;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

class WideningTest {
  @ParameterizedTest
  @CsvSource(
      delimiter = '|',
      textBlock =
          """
          INT64   | bigint               | INT32   | integer              | true
          FLOAT64 | double precision     | INT32   | integer              | true
          FLOAT64 | double precision     | INT64   | bigint               | false
          FLOAT64 | double precision     | FLOAT32 | real                 | true
          NUMBER  | numeric              | INT64   | bigint               | true
          NUMBER  | numeric(60,4)        | NUMBER  | numeric(50,2)        | true
          NUMBER  | numeric(51,4)        | NUMBER  | numeric(50,2)        | false
          TEXT    | text                 | TEXT    | character varying(3) | true
          TEXT    | character varying(4) | TEXT    | character varying(3) | true
          TEXT    | text                 | INT32   | integer              | false
          """)
  void aTypeHoldsAnotherOnlyIfNoValueIsLost(
      ColumnType wide, String wideName, ColumnType narrow, String narrowName, boolean holds) {
    Field outer = FieldNote.typeIn("sql").on(wide.field("v", true), wideName);
    Field inner = FieldNote.typeIn("sql").on(narrow.field("v", true), narrowName);
    assertThat(Widening.holds(outer, inner)).isEqualTo(holds);
    assertThat(Widening.holds(inner, outer)).isFalse();
  }

  @Test
  void aDecimalNeedsRoomOnBothSidesOfThePoint() {
    Field narrow = ColumnType.decimal("v", 6, 2, true);
    assertThat(Widening.holds(ColumnType.decimal("v", 7, 3, true), narrow)).isTrue();
    assertThat(Widening.holds(ColumnType.decimal("v", 6, 3, true), narrow)).isFalse();
    assertThat(Widening.holds(ColumnType.decimal("v", 9, 1, true), narrow)).isFalse();
  }
}
