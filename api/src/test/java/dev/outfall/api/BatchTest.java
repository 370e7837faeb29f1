package dev.outfall.api;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatCode;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.outfall.api.sink.VersionRule;
import dev.outfall.api.sink.WriteMode;
import dev.outfall.api.sink.WritePolicy;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.Collections;
import java.util.List;
import org.apache.arrow.memory.BufferAllocator;
import org.apache.arrow.memory.RootAllocator;
import org.apache.arrow.vector.FieldVector;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.Test;

class BatchTest {
  private final BufferAllocator allocator = new RootAllocator();
  private final List<Batch> held = new ArrayList<>();

  @AfterEach
  void nothingLeaks() {
    held.forEach(Batch::release);
    allocator.close();
  }

  @Test
  void aRetainedBatchLivesUntilItsLastReleaseAndThrowsAfterIt() {
    Batch batch = batch(ColumnType.TEXT, "kept");
    held.clear();
    Column column = batch.columns().get(0);
    batch.retain().release();
    assertThat(column.getString(0)).isEqualTo("kept");

    batch.release();

    assertThat(allocator.getAllocatedMemory()).isZero();
    for (Runnable use :
        List.<Runnable>of(
            batch::columns, batch::rows, batch::checksum, batch::retain, batch::release)) {
      assertThatThrownBy(use::run).hasMessageContaining("used after its release");
    }
    assertThatThrownBy(() -> column.getString(0)).isInstanceOf(IndexOutOfBoundsException.class);
    assertThatThrownBy(() -> column.isNull(0)).isInstanceOf(IndexOutOfBoundsException.class);
  }

  @Test
  void theChecksumChangesWithAValueANullAnOperationOrABoundary() {
    assertThat(
            List.of(
                batch(ColumnType.INT32, 1, 0),
                batch(ColumnType.INT32, 1, 2),
                batch(ColumnType.INT32, 1, null),
                batch(ColumnType.INT32, null, 1),
                batch(ColumnType.BOOLEAN, true, false),
                batch(ColumnType.BOOLEAN, true, true),
                batch(ColumnType.TEXT, "ab", "c"),
                batch(ColumnType.TEXT, "a", "bc"),
                batch(ColumnType.TEXT, "abc", ""),
                batch(ColumnType.TEXT, "abc", null),
                change(Operation.INSERT, 1),
                change(Operation.UPDATE, 1),
                change(Operation.DELETE, 1)))
        .extracting(Batch::checksum)
        .doesNotHaveDuplicates();
  }

  @Test
  void theChecksumIgnoresPaddingAndWhatLiesUnderANull() {
    Batch numbers = batch(ColumnType.INT32, 1, null);
    Batch truths = batch(ColumnType.BOOLEAN, true, null);
    Batch texts = batch(ColumnType.TEXT, "a", "hidden", "b");
    vector(numbers).getDataBuffer().setLong(4, -1);
    vector(numbers).getValidityBuffer().setByte(0, 0b1111_1101);
    vector(truths).getDataBuffer().setByte(0, 0xff);
    vector(texts).getValidityBuffer().setByte(0, 0b101);

    assertThat(numbers.checksum()).isEqualTo(batch(ColumnType.INT32, 1, null).checksum());
    assertThat(truths.checksum()).isEqualTo(batch(ColumnType.BOOLEAN, true, null).checksum());
    assertThat(texts.checksum()).isEqualTo(batch(ColumnType.TEXT, "a", null, "b").checksum());
  }

  @Test
  void aPolicyRefusesAResourceWithoutTheColumnsThatItNeeds() {
    Resource resource = Resource.of("t", ColumnType.INT32.field("c", true));
    assertThatThrownBy(() -> WritePolicy.of(WriteMode.UPSERT, List.of()).validate(resource))
        .hasMessageContaining("--key");
    WritePolicy versioned =
        new WritePolicy(
            WriteMode.UPSERT, List.of("c"), new VersionRule.HighestValue("v"), false, false);
    assertThatThrownBy(() -> versioned.validate(resource)).hasMessageContaining("no column \"v\"");
  }

  @Test
  void aPolicyRefusesANullKeyAndAnOperationThatItsModeLacks() {
    WritePolicy upsert = WritePolicy.of(WriteMode.UPSERT, List.of("c"));
    WritePolicy merge = WritePolicy.of(WriteMode.MERGE, List.of("c"));
    assertThatThrownBy(() -> upsert.validate(batch(ColumnType.INT32, 1, null)))
        .hasMessage("in row 2, column \"c\" needs a value but is NULL.");
    assertThatThrownBy(() -> upsert.validate(change(Operation.DELETE, 1)))
        .hasMessageContaining("DELETE, which upsert cannot do");
    assertThatThrownBy(() -> merge.validate(change(Operation.DELETE, null)))
        .hasMessageContaining("is NULL");
    assertThatCode(() -> merge.validate(change(Operation.TRUNCATE, null)))
        .doesNotThrowAnyException();
  }

  @Test
  void existingRowsAreRefusedOnlyWhenNoModeWasChosen() {
    WritePolicy unasked =
        new WritePolicy(WriteMode.APPEND, List.of(), VersionRule.LAST_TO_ARRIVE, true, false);
    unasked.checkExistingRows(() -> 0);
    WritePolicy.of(WriteMode.APPEND, List.of()).checkExistingRows(() -> 1_204);
    assertThatThrownBy(() -> unasked.checkExistingRows(() -> 1_204))
        .hasMessageContainingAll("holds 1,204 rows", "--write");
  }

  private static FieldVector vector(Batch batch) {
    return batch.rows().getVector(0);
  }

  private Batch batch(ColumnType type, Object... values) {
    return build(type, null, Arrays.asList(values));
  }

  private Batch change(Operation operation, Integer value) {
    return build(
        ColumnType.INT32, Changes.of(List.of(operation)), Collections.singletonList(value));
  }

  private Batch build(ColumnType type, Changes changes, List<?> values) {
    try (ColumnBuilder builder = new ColumnBuilder(type.field("c", true), allocator)) {
      values.forEach(builder::put);
      Batch batch =
          new Batch(
              Resource.of("t", builder.field()),
              new Batch.Origin("", 0, 0),
              values.size(),
              List.of(builder.finish()),
              changes,
              null);
      held.add(batch);
      return batch;
    }
  }
}
