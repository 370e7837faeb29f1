package dev.outfall.api.internal;

import static org.assertj.core.api.Assertions.assertThat;

import java.math.BigDecimal;
import java.time.LocalDateTime;
import java.util.Arrays;
import java.util.List;
import java.util.Map;
import org.junit.jupiter.api.Test;

/** Digests of this text are stored, so its spelling never changes. */
class PlainJsonTest {
  @Test
  void textIsEscapedInOneWay() {
    String text = "\"\\/\n\t\b\037\177é😀\uFFFD\uD83D.\uDE00\uDE00\uD83D";

    assertThat(PlainJson.of(Map.of("a\n\uD83D", text)))
        .isEqualTo(
            "{\"a\\u000a\\ud83d\":\"\\\"\\\\/\\u000a\\u0009\\u0008\\u001f\177é😀\\ufffd\\ud83d.\\ude00\\ude00\\ud83d\"}");
  }

  @Test
  void numbersKeepTheirDigitsAndOtherValuesAreStrings() {
    List<?> values =
        Arrays.asList(
            null,
            true,
            1L,
            1e21,
            0.1f,
            new BigDecimal("1.10E+3"),
            Double.NaN,
            new byte[] {-1},
            LocalDateTime.of(2020, 1, 2, 3, 4),
            Map.of(1, List.of()));

    assertThat(PlainJson.of(values))
        .isEqualTo(
            "[null,true,1,1.0E21,0.1,1100,\"NaN\",\"/w==\",\"2020-01-02T03:04:00\",{\"1\":[]}]");
  }
}
