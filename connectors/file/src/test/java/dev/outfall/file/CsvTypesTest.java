package dev.outfall.file;

import static org.assertj.core.api.Assertions.assertThat;

import java.math.BigDecimal;
import java.nio.file.Path;
import java.time.LocalDateTime;
import java.util.UUID;
import org.apache.arrow.vector.types.pojo.Field;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.ValueSource;

class CsvTypesTest extends Loading {
  @ParameterizedTest
  @CsvSource(
      delimiter = '|',
      textBlock =
          """
      1;-9223372036854775808;9223372036854775807 | int64 | 1;-9223372036854775808;9223372036854775807
      1;NA;N/A;null;NULL | int64 | 1;null;null;null;null
      1;007 | text | 1;007
      1;+4412 | text | 1;+4412
      1;9223372036854775808 | text | 1;9223372036854775808
      1;1.50;-.5;2e3;-0.0 | float64 | 1.0;1.5;-0.5;2000.0;-0.0
      0.30000000000000004;1.7976931348623157E308 | float64 | 0.30000000000000004;1.7976931348623157E308
      1;NaN;-inf;Infinity | float64 | 1.0;NaN;-Infinity;Infinity
      1.50;0.1234567890123456789;NaN;1e-2 | number | 1.50;0.1234567890123456789;NaN;0.01
      0.5;9007199254740993 | number | 0.5;9007199254740993
      1e-400 | number | 1E-400
      1;1e999999999 | text | 1;1e999999999
      Nan;Inf | text | Nan;Inf
      TRUE;false;True | boolean | true;false;true
      true;1 | text | true;1
      2024-02-29;0001-01-01;NA | date | 2024-02-29;0001-01-01;null
      2023-02-29 | text | 2023-02-29
      03/04/2024 | text | 03/04/2024
      23:59:59.999999;08:30 | time | 23:59:59.999999;08:30
      2024-03-10 02:30:00;2024-03-10T02:30:01.5000000 | timestamp | 2024-03-10T02:30;2024-03-10T02:30:01.500
      2024-01-01T00:00:00Z;2024-01-01 05:30:00+05:30;2023-12-31 19:00:00-05 | instant | 2024-01-01T00:00:00Z;2024-01-01T00:00:00Z;2024-01-01T00:00:00Z
      2024-01-01T00:00:00.1234567 | text | 2024-01-01T00:00:00.1234567
      2024-01-01;2024-01-01 10:00:00 | text | 2024-01-01;2024-01-01 10:00:00
      2024-01-01T10:00Z;2024-01-01T10:00 | text | 2024-01-01T10:00Z;2024-01-01T10:00
      DE;NA | text | DE;NA
      NA;NA | text | NA;NA
      ; | text | null;null
      """)
  void aColumnGetsTheTypeThatAltersNoValue(String cells, String type, String values) {
    Loaded loaded = csv("v,k\n" + cells.replace(";", ",k\n") + ",k\n");
    assertThat(loaded.types().get(0)).isEqualTo(type);
    assertThat(loaded.column(0)).map(String::valueOf).containsExactly(values.split(";"));
    assertThat(loaded.fields()).allMatch(Field::isNullable);
  }

  @Test
  void theLastRowOfALargeFileStillDecides() {
    Loaded loaded = csv("a,b\n" + "1,1\n".repeat(150_000) + "1.5,x\n");
    assertThat(loaded.types()).containsExactly("float64", "text");
    assertThat(loaded.report().tables().get(0).estimatedRows()).hasValue(150_001);
    assertThat(loaded.warnings()).contains("\"b\" is kept as text", "line 150002");
  }

  @ParameterizedTest
  @ValueSource(strings = {"$12.50", "12 %", "1.5 %", "31/12/24"})
  void aUnitOrAShortYearIsKeptAsTextWithAWarning(String value) {
    Loaded loaded = csv("k;v\na;" + value + "\n");
    assertThat(loaded.column(1)).containsExactly(value);
    assertThat(loaded.warnings()).contains("\"v\" is kept as text", value);
  }

  @Test
  void aPointThatMayPartThousandsIsNotGuessedAt() {
    String text = "qty;rate\n1.000;1.200\n7;0.125\n";
    Loaded loaded = csv(text);
    assertThat(loaded.rows()).containsExactly(row("1.000", 1.2), row("7", 0.125));
    assertThat(loaded.warnings()).contains("decimal=comma");
    assertThat(csv(text, "decimal=comma").column(0)).containsExactly(1000L, 7L);
    assertThat(csv(text, "decimal=point").column(0)).containsExactly(1.0, 7.0);
    assertThat(run(from(file("t.csv", text)), new Existing("qty:int32")).column(0))
        .containsExactly("1.000", "7");
    assertThat(csv("qty\tprice\n1.200\t9,95\n").column(0)).containsExactly("1.200");
    assertThat(csv("qty,price\n1.200,9.95\n").column(0)).containsExactly(1.2);
  }

  @Test
  void theOptionNullReplacesTheUsualWordsInEveryColumn() {
    assertThat(csv("n,t,u\n1,-,1\n-999,\"-\",NA\n", "null=-,-999").rows())
        .containsExactly(row(1L, null, "1"), row(null, "-", "NA"));
  }

  @Test
  void theOptionTypesSetsTypes() {
    Loaded loaded =
        csv(
            "zip,amount,\"a:b (c, d)\",raw,big\n12345,1.5,yes,AQI=,12345678901234567890.5\n",
            "types=zip:text,amount:decimal(12, 2), a:b (c, d):bool,raw:binary,big:decimal(38,2)");
    assertThat(loaded.rows().get(0))
        .containsExactly(
            "12345",
            new BigDecimal("1.50"),
            true,
            new byte[] {1, 2},
            new BigDecimal("12345678901234567890.50"));
  }

  @ParameterizedTest
  @CsvSource(
      delimiter = '|',
      value = {
        "decimal(4,2)|1.005",
        "decimal(4,2)|100",
        "int16|32768",
        "int64|1.5",
        "float32|16777217",
        "float64|0.1234567890123456789",
        "float64|1e400",
        "date|2024-01-01 10:00",
        "instant|2024-01-01 10:00",
        "json|{",
        "uuid|1-2-3-4-5"
      })
  void aValueThatASetTypeWouldAlterIsRefused(String type, String value) {
    assertThat(refusal(() -> csv("v\n" + value + "\n", "types=v:" + type)))
        .contains("line 2", value, type);
  }

  @Test
  void aSlipInTheOptionTypesIsRefused() {
    assertThat(refusal(() -> csv("zip\n1\n", "types=zap:text"))).contains("Did you mean zip?");
    assertThat(refusal(() -> csv("zip\n1\n", "types=zip:txt"))).contains("it takes a list");
    assertThat(refusal(() -> csv("zip\n1\n", "types=zip:decimal(99,2)")))
        .contains("it takes a list");
  }

  @Test
  void anExistingTableLendsItsTypes() {
    UUID id = new UUID(-2, 77);
    Path path =
        file(
            "t.csv",
            "Price,na,code,none,exact,f,at,id,doc,flag\n1.50,NA,007,NA,0.1,0.10000000000000001,2024-01-02,"
                + id
                + ",[1.0],0\n");
    Existing sink =
        new Existing(
            "price:text,na:text,code:int32,none:date,exact:decimal(5,2),f:float64,at:timestamp,id:uuid,doc:json,flag:boolean");
    assertThat(run(from(path), sink).rows())
        .containsExactly(
            row(
                "1.50",
                "NA",
                7,
                null,
                new BigDecimal("0.10"),
                0.1,
                LocalDateTime.of(2024, 1, 2, 0, 0),
                id,
                "[1.0]",
                false));
  }

  @Test
  void aTypeThatSomeValueDoesNotFitIsNotBorrowed() {
    Loaded loaded =
        run(
            from(file("t.csv", "a,b,c\n1,1,1\n1.005,40000,2\n"), "types=c:int64"),
            new Existing("a:decimal(5,2),b:int16,c:text"));
    assertThat(loaded.rows()).containsExactly(row(1.0, 1L, 1L), row(1.005, 40000L, 2L));
    assertThat(loaded.warnings())
        .contains(
            "line 3 holds \"1.005\"",
            "whole numbers up to 32,767",
            "unchanged or its row is refused");
  }
}
