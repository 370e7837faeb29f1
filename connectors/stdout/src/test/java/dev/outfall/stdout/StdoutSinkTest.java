package dev.outfall.stdout;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;
import static org.junit.jupiter.params.provider.Arguments.arguments;

import com.fasterxml.jackson.core.JsonFactory;
import com.fasterxml.jackson.core.JsonParser;
import com.fasterxml.jackson.core.JsonToken;
import dev.outfall.api.ColumnType;
import dev.outfall.api.ErrorCode;
import dev.outfall.api.Resource;
import dev.outfall.api.Special;
import dev.outfall.api.TableName;
import dev.outfall.api.sink.Sink;
import dev.outfall.api.source.Source;
import dev.outfall.engine.Pipeline;
import dev.outfall.engine.Rows;
import dev.outfall.formats.JsonLines;
import java.io.ByteArrayOutputStream;
import java.io.IOException;
import java.io.OutputStream;
import java.math.BigDecimal;
import java.time.Instant;
import java.time.LocalDate;
import java.time.LocalDateTime;
import java.time.LocalTime;
import java.util.Collections;
import java.util.List;
import java.util.Optional;
import java.util.UUID;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.apache.arrow.memory.BufferAllocator;
import org.apache.arrow.memory.RootAllocator;
import org.apache.arrow.vector.types.pojo.Field;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.Arguments;
import org.junit.jupiter.params.provider.MethodSource;

class StdoutSinkTest {
  private static final Resource IDS = Resource.of("t", ColumnType.INT32.field("id", false));
  private final BufferAllocator allocator = new RootAllocator();
  private final ByteArrayOutputStream out = new ByteArrayOutputStream();

  @AfterEach
  void nothingLeaks() {
    allocator.close();
  }

  static Stream<Arguments> values() {
    String digits = "1234567890".repeat(9) + ".50";
    String text = "\"\\\n\r\t\0é😀";
    UUID id = new UUID(-1, 1);
    return Stream.of(
        bare(ColumnType.BOOLEAN, true, "true"),
        bare(ColumnType.INT16, Short.MIN_VALUE, "-32768"),
        bare(ColumnType.INT32, Integer.MAX_VALUE, "2147483647"),
        bare(ColumnType.INT64, Long.MIN_VALUE, "-9223372036854775808"),
        bare(ColumnType.FLOAT32, 0.1f, "0.1"),
        bare(ColumnType.FLOAT64, -0.0, "-0.0"),
        bare(ColumnType.FLOAT64, Double.valueOf("2e23"), "2.0E23"),
        bare(ColumnType.DECIMAL, new BigDecimal("1E-10"), "0.0000000001"),
        bare(ColumnType.NUMBER, new BigDecimal(digits), digits),
        bare(ColumnType.JSON, "\r\n1.10\n", "1.10"),
        bare(ColumnType.TEXT, null, "null"),
        string(ColumnType.FLOAT32, Float.NaN, "NaN"),
        string(ColumnType.FLOAT64, Double.NEGATIVE_INFINITY, "-Infinity"),
        string(ColumnType.DECIMAL, Special.NAN, "NaN"),
        string(ColumnType.NUMBER, Double.POSITIVE_INFINITY, "Infinity"),
        string(ColumnType.TEXT, "", ""),
        string(ColumnType.TEXT, text, text),
        string(ColumnType.BINARY, new byte[] {0, -1}, "AP8="),
        string(ColumnType.UUID, id, id.toString()),
        string(ColumnType.DATE, LocalDate.of(-43, 3, 15), "-0043-03-15"),
        string(ColumnType.DATE, Special.INFINITY, "infinity"),
        string(ColumnType.TIME, LocalTime.NOON, "12:00:00"),
        string(ColumnType.TIME, Special.END_OF_DAY, "24:00:00"),
        string(ColumnType.TIMESTAMP, LocalDateTime.of(2024, 3, 10, 2, 30), "2024-03-10T02:30:00"),
        string(ColumnType.INSTANT, Instant.EPOCH.minusNanos(1_000), "1969-12-31T23:59:59.999999Z"));
  }

  @ParameterizedTest
  @MethodSource("values")
  void eachValueIsWrittenWholeOnOneLine(ColumnType type, Object value, String text, boolean quoted)
      throws IOException {
    String name = "a \"name\"";
    Field field =
        type == ColumnType.DECIMAL
            ? ColumnType.decimal(name, 38, 10, true)
            : type.field(name, true);
    run(Rows.of(Resource.of("t", field), List.of(Collections.singletonList(value))), sinkTo(out));

    assertThat(out.toString(UTF_8)).hasLineCount(1).endsWith("}\n");
    try (JsonParser json = new JsonFactory().createParser(out.toByteArray())) {
      assertThat(json.nextToken()).isEqualTo(JsonToken.START_OBJECT);
      assertThat(json.nextFieldName()).isEqualTo(name);
      assertThat(json.nextToken() == JsonToken.VALUE_STRING).isEqualTo(quoted);
      assertThat(json.getText()).isEqualTo(text);
      assertThat(json.nextToken()).isEqualTo(JsonToken.END_OBJECT);
    }
  }

  @Test
  void tablesComeOneAfterAnotherWithTheirRowsInOrder() {
    List<String> names = List.of("a", "b", "c", "d");
    List<List<Integer>> rows = IntStream.range(0, 5_000).mapToObj(List::of).toList();
    Source source =
        context ->
            names.stream()
                .flatMap(
                    name -> Rows.of(IDS.withName(TableName.of(name)), rows).open(context).stream())
                .toList();
    run(source, new StdoutSink(out, resource -> new JsonLines(resource, Optional.of("from"))));

    assertThat(out.toString(UTF_8).lines().toList())
        .isEqualTo(
            names.stream()
                .flatMap(
                    name ->
                        rows.stream()
                            .map(row -> "{\"from\":\"" + name + "\",\"id\":" + row.get(0) + "}"))
                .toList());
  }

  @Test
  void bytesAlteredAfterEncodingAreNotSent() {
    Sink sink =
        new StdoutSink(
            out,
            resource ->
                (batch, bytes) -> {
                  new JsonLines(resource, Optional.empty()).encode(batch, bytes);
                  bytes.array()[6] ^= 1;
                });
    assertThatThrownBy(() -> run(Rows.of(IDS, List.of(List.of(1))), sink))
        .hasFieldOrPropertyWithValue("code", ErrorCode.INTEGRITY);
    assertThat(out.size()).isZero();
  }

  @Test
  void aStreamThatFailsFailsTheRun() throws IOException {
    OutputStream closed = OutputStream.nullOutputStream();
    closed.close();
    assertThatThrownBy(() -> run(Rows.of(IDS, List.of(List.of(1))), sinkTo(closed)))
        .hasMessageContaining("the output failed (Stream closed)");
  }

  private void run(Source source, Sink sink) {
    Pipeline.from(source).to(sink).allocator(allocator).parallelism(4).batchRows(100).run();
  }

  private static Sink sinkTo(OutputStream stream) {
    return new StdoutSink(stream, resource -> new JsonLines(resource, Optional.empty()));
  }

  private static Arguments bare(ColumnType type, Object value, String text) {
    return arguments(type, value, text, false);
  }

  private static Arguments string(ColumnType type, Object value, String text) {
    return arguments(type, value, text, true);
  }
}
