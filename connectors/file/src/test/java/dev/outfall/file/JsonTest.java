package dev.outfall.file;

import static org.assertj.core.api.Assertions.assertThat;

import dev.outfall.formats.text.Row;
import java.nio.file.Path;
import java.time.LocalDate;
import java.util.stream.IntStream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

class JsonTest extends Loading {
  @Test
  void keysComeInOrderOfFirstAppearanceAndMissingOnesAreNull() {
    Loaded loaded = json("{\"b\":1}\r\n\n{\"a\":\"\",\"b\":null}\n{}\n{\"c\":true,\"d\":null}");
    assertThat(loaded.names()).containsExactly("b", "a", "c", "d");
    assertThat(loaded.rows())
        .containsExactly(
            row(1L, null, null, null),
            row(null, "", null, null),
            row(null, null, null, null),
            row(null, null, true, null));
  }

  @ParameterizedTest
  @CsvSource(
      delimiter = '|',
      textBlock =
          """
      1;2.5;NaN;"-Infinity" | float64 | 1.0;2.5;NaN;-Infinity
      1;123456789012345678901234567890 | number | 1;123456789012345678901234567890
      1.10;0.1234567890123456789 | number | 1.10;0.1234567890123456789
      1;1e999999999 | json | 1;1e999999999
      "2024-01-01";"12";"NA";"NaN" | text | 2024-01-01;12;NA;NaN
      "\\u00e9\\ud83d\\ude00€" | text | é😀€
      1.50;"a\\"\\u0001";true;NaN;null | json | 1.50;"a\\"\\u0001";true;"NaN";null
      { "a" : [1.10, 1E400, {}, [], null, NaN], "b": "\\n" } | json | {"a":[1.10,1E400,{},[],null,"NaN"],"b":"\\n"}
      """)
  void aColumnGetsTheTypeThatAltersNoValue(String cells, String type, String values) {
    Loaded loaded = json("{\"v\":" + cells.replace(";", "}\n{\"v\":") + "}\n");
    assertThat(loaded.types()).containsExactly(type);
    assertThat(loaded.column(0)).map(String::valueOf).containsExactly(values.split(";"));
  }

  @Test
  void anArrayOfObjectsIsReadAsRows() {
    assertThat(load(file("t.json", "\uFEFF[\n {\n \"a\": 1\n },\n {\"a\": 2}\n]\n")).column(0))
        .containsExactly(1L, 2L);
  }

  @Test
  void stringsTakeTheTypeThatTheUserOrTheDestinationGives() {
    Path path = file("t.jsonl", "{\"d\":\"2024-01-02\",\"n\":\"12\",\"p\":1.50,\"j\":\"x\"}");
    assertThat(run(from(path, "types=n:int64"), new Existing("d:date,p:text,j:json")).rows())
        .containsExactly(row(LocalDate.of(2024, 1, 2), 12L, "1.50", "\"x\""));
  }

  @ParameterizedTest
  @CsvSource(
      delimiter = '|',
      textBlock =
          """
      {"a":1,"a":2} | the key "a" twice
      {"a":{"b":1,"b":2}} | the key "b" twice
      {"a":"\\ud83d"} | surrogate
      {"a":["\\ude00x"]} | surrogate
      {"\\ud83d":1} | surrogate
      [{"a":1}] | not an object
      12 | not an object
      {"a":"x | ends in the middle
      {"a":1 | ends in the middle
      {"a":1,} | not valid JSON
      a,b | not valid JSON
      """)
  void aBrokenLineIsRefusedWithItsFileAndLine(String line, String cause) {
    assertThat(refusal(() -> json("{\"a\":0}\n" + line))).contains("t.ndjson", "line 2", cause);
  }

  @Test
  void aLineThatIsCutShortIsNamedAlthoughMoreFollow() {
    assertThat(refusal(() -> json("{\"a\":0}\n{\"a\":1,\n{\"a\":2}\n"))).contains("row on line 2");
  }

  @Test
  void anArrayMustBeWholeAndAlone() {
    assertThat(refusal(() -> json("[{\"a\":0},\n{\"a\":1}")))
        .contains("line 2", "ends in the middle");
    assertThat(refusal(() -> json("[{\"a\":0}]\n{\"a\":1}"))).contains("line 2", "after the array");
  }

  @Test
  void inputPastALimitIsRefused() {
    assertThat(refusal(() -> json("{\"a\":" + "[".repeat(100_000)))).contains("line 1", "500 deep");
    StringBuilder keys = new StringBuilder();
    IntStream.rangeClosed(0, Row.MAX_CELLS)
        .forEach(i -> keys.append("{\"k").append(i).append("\":1}\n"));
    assertThat(refusal(() -> json(keys.toString()))).contains("line 10001", "10000 columns");
  }

  @Test
  void anOptionOfCsvIsRefused() {
    assertThat(refusal(() -> json("{\"a\":1}", "delimiter=;")))
        .contains("delimiter would do nothing");
  }
}
