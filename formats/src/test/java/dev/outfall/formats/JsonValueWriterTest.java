package dev.outfall.formats;

import static org.assertj.core.api.Assertions.assertThat;

import org.junit.jupiter.api.Test;

class JsonValueWriterTest {
  /** A record's key may be such JSON, and another spelling would be another key. */
  @Test
  void textIsEscapedInOneWay() {
    assertThat(JsonValueWriter.quote("\"\\/\n\r\t\b\f\037\177é😀\uFFFD"))
        .isEqualTo("\"\\\"\\\\/\\n\\r\\t\\u0008\\u000c\\u001f\177é😀\uFFFD\"");
    assertThat(JsonValueWriter.quote("é\n".repeat(20_000)))
        .isEqualTo('"' + "é\\n".repeat(20_000) + '"');
  }
}
