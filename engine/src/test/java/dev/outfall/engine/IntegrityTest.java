package dev.outfall.engine;

import static dev.outfall.engine.Scripts.numbers;
import static dev.outfall.engine.Scripts.pipeline;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.outfall.api.Batch;
import dev.outfall.api.ColumnType;
import dev.outfall.api.ErrorCode;
import dev.outfall.api.Resource;
import dev.outfall.api.Special;
import dev.outfall.api.sink.Capabilities;
import dev.outfall.api.sink.Capabilities.Durability;
import dev.outfall.api.sink.Capabilities.Feature;
import dev.outfall.api.sink.EncodedBuffer;
import dev.outfall.api.sink.Receipt;
import dev.outfall.api.sink.WriteMode;
import dev.outfall.api.sink.WritePolicy;
import dev.outfall.api.source.Source;
import dev.outfall.fixtures.MemorySink;
import java.io.ByteArrayOutputStream;
import java.time.Duration;
import java.util.Arrays;
import java.util.List;
import java.util.OptionalInt;
import java.util.function.Function;
import org.apache.arrow.memory.BufferAllocator;
import org.apache.arrow.memory.RootAllocator;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.Test;

class IntegrityTest {
  private final BufferAllocator allocator = new RootAllocator();

  @AfterEach
  void nothingLeaks() {
    allocator.close();
  }

  @Test
  void aBatchAlteredInMemoryFailsBeforeCommit() {
    assertRefused(
        "changed in memory",
        batch -> {
          batch.rows().getVector(0).getDataBuffer().setLong(8, 42);
          return Receipt.of(batch, 0).withEncodedCrc(0);
        });
  }

  @Test
  void bytesAlteredAfterEncodingFailBeforeCommit() {
    assertRefused(
        "changed after they were encoded",
        batch -> {
          EncodedBuffer bytes = new EncodedBuffer();
          bytes.putLong(batch.columns().get(0).getLong(0));
          bytes.seal();
          bytes.array()[3] ^= 1;
          return Receipt.of(batch, 8)
              .withEncodedCrc(bytes.sendTo(new ByteArrayOutputStream()::write));
        });
  }

  @Test
  void anAdvertisedEncodedCrcThatIsMissingFailsBeforeCommit() {
    assertRefused("has no encoded CRC", batch -> Receipt.of(batch, 0));
  }

  @Test
  void aShortReceiptFailsBeforeCommit() {
    assertRefused(
        "has 3 rows, but the sink wrote 2",
        batch -> new Receipt(2, 0, batch.checksum(), OptionalInt.of(0)));
  }

  @Test
  void aSpecialValueIsRefusedByNameForASinkThatLacksIt() {
    Resource days =
        Resource.of("t", ColumnType.INT32.field("id", false), ColumnType.DATE.field("day", true));
    Source source = Rows.of(days, List.of(Arrays.asList(1, null), List.of(2, Special.INFINITY)));
    assertThatThrownBy(
            Pipeline.from(source)
                    .to(answering(batch -> Receipt.of(batch, 0)))
                    .key("id")
                    .allocator(allocator)
                ::run)
        .hasMessageContaining("in the row with id=2, column \"day\" is infinity");
  }

  @Test
  void aBatchThatIsRetainedAndNeverReleasedIsReported() {
    // The run's own allocator, as this leak is meant.
    Report report =
        Pipeline.from(context -> List.of(numbers(3)))
            .to(answering(batch -> Receipt.of(batch.retain(), 0).withEncodedCrc(0)))
            .run();
    assertThat(report.warnings())
        .singleElement()
        .asString()
        .contains("retained and never released");
  }

  private void assertRefused(String message, Function<Batch, Receipt> apply) {
    MemorySink sink = answering(apply);
    assertThatThrownBy(pipeline(allocator, sink, numbers(3)).flushInterval(Duration.ofDays(1))::run)
        .hasFieldOrPropertyWithValue("code", ErrorCode.INTEGRITY)
        .hasMessageContaining(message);
    assertThat(sink.tables()).isEmpty();
    assertThat(sink.aborted()).isTrue();
  }

  private static MemorySink answering(Function<Batch, Receipt> apply) {
    return new MemorySink() {
      @Override
      public Capabilities capabilities() {
        return Capabilities.of(Durability.AFTER_COMMIT, WriteMode.APPEND)
            .with(Feature.ENCODED_INTEGRITY);
      }

      @Override
      public Receipt apply(Batch batch, WritePolicy policy) {
        return apply.apply(batch);
      }
    };
  }
}
