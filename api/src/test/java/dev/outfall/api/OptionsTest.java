package dev.outfall.api;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import java.io.ByteArrayInputStream;
import java.io.ByteArrayOutputStream;
import java.io.ObjectInputStream;
import java.io.ObjectOutputStream;
import java.time.Duration;
import java.util.List;
import java.util.Map;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

class OptionsTest {
  private static final Option<Long> SIZE =
      Option.size("buffer-size", "How much.").withDefault("1.5KiB");
  private static final Option<Duration> WAIT = Option.duration("wait", "How long.");
  private static final Option<Boolean> FLAG = Option.flag("flag", "Whether.");
  private static final Option<Integer> COUNT = Option.integer("count", "How many.", 1, 9);
  private static final List<Option<?>> ALL = List.of(SIZE, WAIT, FLAG, COUNT);

  @Test
  void valuesAndDefaultsSurviveSerialization() throws Exception {
    ByteArrayOutputStream bytes = new ByteArrayOutputStream();
    try (ObjectOutputStream out = new ObjectOutputStream(bytes)) {
      out.writeObject(Options.of(ALL, Map.of("wait", "2m", "flag", "TRUE")));
    }
    Options options =
        (Options) new ObjectInputStream(new ByteArrayInputStream(bytes.toByteArray())).readObject();

    assertThat(options.get(WAIT)).hasMinutes(2);
    assertThat(options.get(FLAG)).isTrue();
    assertThat(options.get(SIZE)).isEqualTo(1_536);
    assertThatThrownBy(() -> options.get(COUNT)).hasMessageContaining("count is not set");
    assertThat(options).hasToString("[flag, wait]");
  }

  @Test
  void anUnknownNameIsRefusedWithTheNearestMatch() {
    assertThatThrownBy(() -> Options.of(ALL, Map.of("bufer_size", "1")))
        .hasMessageContaining("Did you mean buffer-size?");
  }

  @ParameterizedTest
  @CsvSource({
    "buffer-size,0",
    "buffer-size,8XB",
    "buffer-size,99999999999999GiB",
    "wait,5",
    "flag,yes",
    "count,10"
  })
  void aValueOfTheWrongTypeIsRefusedByName(String name, String value) {
    assertThatThrownBy(() -> Options.of(ALL, Map.of(name, value)))
        .hasFieldOrPropertyWithValue("code", ErrorCode.USAGE)
        .hasMessageStartingWith("Cannot set " + name);
  }

  @Test
  void anInertOptionIsRefusedOnlyIfItWasGiven() {
    Options options = Options.of(ALL, Map.of("wait", "1s"));
    options.refuseInert(SIZE, "nothing is buffered");
    assertThatThrownBy(() -> options.refuseInert(WAIT, "nothing blocks"))
        .hasMessageContaining("wait would do nothing, as nothing blocks");
  }
}
