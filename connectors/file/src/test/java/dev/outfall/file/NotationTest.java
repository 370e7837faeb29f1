package dev.outfall.file;

import static org.assertj.core.api.Assertions.assertThat;

import java.math.BigDecimal;
import java.nio.file.Path;
import java.time.LocalDate;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.ValueSource;

/** Numbers, dates and booleans as people write them. */
class NotationTest extends Loading {
  @ParameterizedTest
  @CsvSource(
      delimiter = '|',
      quoteCharacter = '`',
      textBlock =
          """
          1,5;7;-0,125;NA | float64 | 1.5;7.0;-0.125;null
          1.200;1.234,50 | float64 | 1200.0;1234.5
          1.234.567;1.200 | int64 | 1234567;1200
          1,234;1,234,567 | int64 | 1234;1234567
          1,234.50;0.5 | float64 | 1234.5;0.5
          1 234,5;1\u202F000 | float64 | 1234.5;1000.0
          \u22121.5;(2.25);3- | float64 | -1.5;-2.25;-3.0
          1'234;12 | int64 | 1234;12
          0,1234567890123456789 | number | 0.1234567890123456789
          03/04/2024;13/4/2024 | date | 2024-04-03;2024-04-13
          03/04/2024;4/13/2024 | date | 2024-03-04;2024-04-13
          03.04.2024;2024/4/5;2024-04-06 | date | 2024-04-03;2024-04-05;2024-04-06
          5 Jan 2024;January 6, 2024;07-JAN-2024 | date | 2024-01-05;2024-01-06;2024-01-07
          1/13/2024 12:05 AM;1/2/2024 3:04:05 pm | timestamp | 2024-01-13T00:05;2024-01-02T15:04:05
          31.12.2024 9:30+01:00 | instant | 2024-12-31T08:30:00Z
          12:00 PM;9:05AM | time | 12:00;09:05
          Yes;no | boolean | true;false
          Y;N | boolean | true;false
          f;t | boolean | false;true
          """)
  void aColumnInOneNotationIsReadAndTheGuessIsReported(String cells, String type, String values) {
    Loaded loaded = csv(column(cells));
    assertThat(loaded.types().get(0)).isEqualTo(type);
    assertThat(loaded.column(0)).map(String::valueOf).containsExactly(values.split(";"));
    assertThat(loaded.warnings()).contains("\"v\" holds values such as", "types=v:text");
    assertThat(csv(column(cells), "types=v:text").column(0))
        .map(String::valueOf)
        .containsExactly(cells.split(";"));
  }

  @ParameterizedTest
  @ValueSource(
      strings = {
        "1,5;1.5",
        "(1)",
        "1,23,4",
        "01,5",
        "13/01/2024;01/13/2024",
        "31/02/2024",
        "03/04/24",
        "1:30",
        "13:00 PM",
        "N;N",
        "F;M",
        "NO;SE",
        "yes;n",
        "1.2.3",
        "10.0.0.1"
      })
  void whatNoNotationExplainsStaysAsItIsWritten(String cells) {
    assertThat(csv(column(cells)).column(0)).containsExactly((Object[]) cells.split(";"));
  }

  @ParameterizedTest
  @CsvSource(
      delimiter = '|',
      value = {
        "03/04/2024|date-order=dmy|2024-04-03",
        "03/04/2024|date-order=mdy|2024-03-04",
        "1,234|decimal=point|1234",
        "1,234|decimal=comma|1.234",
        "555 123 456|decimal=comma|555123456"
      })
  void whatIsAmbiguousStaysTextAndTheWarningNamesTheOption(
      String cell, String option, String value) {
    Loaded loaded = csv(column(cell));
    assertThat(loaded.column(0)).containsExactly(cell);
    assertThat(loaded.warnings()).contains("\"v\" is kept as text", cell, option);
    Loaded told = csv(column(cell), option);
    assertThat(told.column(0).get(0)).hasToString(value);
    assertThat(told.warnings()).isEmpty();
  }

  @Test
  void aChosenTypeTakesTheColumnsNotation() {
    Path path = file("t.csv", "a;b\n1.234,5;13/04/2024\n");
    assertThat(run(from(path), new Existing("a:decimal(6,2),b:date")).rows())
        .containsExactly(row(new BigDecimal("1234.50"), LocalDate.of(2024, 4, 13)));
    assertThat(csv("a;b\n1.200;x\n", "decimal=comma", "types=a:float64").column(0))
        .containsExactly(1200.0);
    assertThat(csv("a;b\n1.000;x\n007;x\n", "decimal=comma", "types=a:int64").column(0))
        .containsExactly(1000L, 7L);
  }

  private static String column(String cells) {
    return "v,k\n\"" + cells.replace(";", "\",k\n\"") + "\",k\n";
  }
}
