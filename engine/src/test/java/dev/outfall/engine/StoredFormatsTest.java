package dev.outfall.engine;

import static org.assertj.core.api.Assertions.assertThat;

import dev.outfall.api.ColumnType;
import dev.outfall.api.FieldNote;
import dev.outfall.api.Resource;
import dev.outfall.api.Stored;
import dev.outfall.api.TableName;
import dev.outfall.api.VersionedBytes;
import dev.outfall.api.internal.TypeNames;
import dev.outfall.api.sink.Epoch;
import dev.outfall.api.sink.Progress;
import dev.outfall.engine.checkpoint.Load;
import dev.outfall.engine.checkpoint.Position;
import dev.outfall.engine.checkpoint.Positions;
import dev.outfall.engine.checkpoint.Shapes;
import dev.outfall.engine.checkpoint.StateKey;
import dev.outfall.engine.cluster.ClusterCommitter;
import dev.outfall.engine.job.Shape;
import dev.outfall.engine.transform.GuardedColumns;
import dev.outfall.engine.value.Mask;
import dev.outfall.engine.write.EmptyReplaceCheck;
import dev.outfall.fixtures.MemorySink;
import dev.outfall.fixtures.Sample;
import java.io.IOException;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

class StoredFormatsTest {
  private static final TableName ORDERS = TableName.of("sales", "orders");
  private static final VersionedBytes INNER = new VersionedBytes(3, new byte[] {1, 2});
  private static final Resource WRITTEN =
      new Resource(
          TableName.of("commandés"),
          List.of(
              ColumnType.INT64.field("id", false),
              ColumnType.decimal("total", 12, 2, true),
              FieldNote.MAX_LENGTH.on(ColumnType.TEXT.field("note", true), "40"),
              ColumnType.INSTANT.field("at", true)),
          List.of("id"));

  @TempDir Path folder;

  public record Id(long id) {}

  @Test
  void progressHasItsEpochPositionsAndNotes() {
    Progress progress = Progress.fromBytes(Sample.bytes("progress-1"));
    Positions positions = new Positions(progress.checkpoint());

    assertThat(progress.epoch()).isEqualTo(new Epoch("shop", "line", 7));
    assertThat(progress.committedAt()).isEqualTo("2026-03-01T09:30:00.123Z");
    assertThat(positions.tables()).containsExactly(ORDERS);
    assertThat(positions.find(ORDERS))
        .contains(
            new Position(WRITTEN, "f00d", INNER, GuardedColumns.NONE, Position.Secrecy.CLEAR));
    assertThat(positions.forgotten(TableName.of("gone"))).contains(WRITTEN);
    assertThat(StateKey.DROPPED.in(progress.checkpoint()))
        .isEqualTo(Map.of("0a1b", "It was down."));
    assertThat(StateKey.ROUND.in(progress.checkpoint())).isEqualTo(8);
  }

  @Test
  void aPositionHasItsGuardsAndIsEncrypted() {
    GuardedColumns guarded =
        new GuardedColumns(
            List.of("id", "email", "pw", "rest"), List.of(GuardedColumns.Guard.values()));
    Position position = Position.read(Sample.state("guarded-position-2"));

    assertThat(position)
        .extracting(Position::written, Position::guarded, Position::secrecy)
        .containsExactly(WRITTEN, guarded, Position.Secrecy.HIDDEN_CURSOR);
    assertThat(position.inClear(ORDERS, Optional.of(new Mask("key")))).isEqualTo(INNER);
  }

  @Test
  void aPositionHasTheSlicesOfItsLoad() {
    List<Load.Stretch> read =
        List.of(new Load.Stretch(7, Optional.of("100")), new Load.Stretch(9, Optional.empty()));
    assertThat(Position.read(Sample.state("loading-position-3")))
        .isEqualTo(
            new Position(
                WRITTEN,
                "",
                INNER,
                GuardedColumns.NONE,
                Position.Secrecy.CLEAR,
                Optional.of(new Load("0a1b", "id", "bigint", read, 150))));
  }

  @Test
  void aShapeHasItsFlags() {
    Shape shape = new Shape(Map.of("--mask email", "f00d"));

    assertThat(Shapes.read(Sample.state("shape-1")))
        .isEqualTo(new Shapes.Note("0a1b", shape, false));
    assertThat(Shapes.read(Sample.state("shape-2")))
        .isEqualTo(new Shapes.Note("0a1b", shape, true));
  }

  @Test
  void aRunGoesOnFromItsLocalState() throws IOException {
    MemorySink sink = new MemorySink();
    count(6, Sample.copy("state-1", folder)).to(sink).run();

    assertThat(sink.rows("t")).map(row -> row.get(0)).containsExactly(4L, 5L);
  }

  @Test
  void aCallThatNeverReturnedComesAgainWithItsIdAndRows() throws IOException {
    List<String> calls = new ArrayList<>();
    count(6, Sample.copy("foreach-batch-1", folder))
        .foreachBatch(Id.class, (rows, id) -> rows.forEach(row -> calls.add(id + ":" + row.id())))
        .run();

    assertThat(calls).containsExactly("1:2", "1:3", "2:4", "2:5");
  }

  @Test
  void aWritersCommittableHasAPartForEachDestinationAndForTheLetters() {
    ClusterCommitter.Parts parts =
        new ClusterCommitter.Parts(
            List.of(Optional.empty(), Optional.of(INNER)),
            Optional.of(new VersionedBytes(1, new byte[] {9})),
            List.of(),
            List.of());
    assertThat(ClusterCommitter.Parts.of(Sample.state("committable-1"))).isEqualTo(parts);
    assertThat(ClusterCommitter.Parts.of(Sample.state("committable-2")))
        .isEqualTo(
            new ClusterCommitter.Parts(
                List.of(Optional.empty()),
                Optional.empty(),
                List.of(
                    List.of(
                        new EmptyReplaceCheck.Total(
                            TableName.of("s"), TableName.of("t"), 3, 2, "bad"))),
                List.of()));
    assertThat(ClusterCommitter.Parts.of(Sample.state("committable-3")))
        .isEqualTo(
            new ClusterCommitter.Parts(
                List.of(Optional.empty()), Optional.empty(), List.of(), List.of("t k", "5")));
  }

  private static Pipeline count(int count, Path state) {
    return Pipeline.from(() -> new Counter(count))
        .read(ReadMode.INCREMENTAL)
        .name("count")
        .state(state);
  }

  @Test
  void aNestedFieldHasItsChildren() {
    assertThat(Sample.state("nested-field-1").read(1, Stored::readField))
        .isEqualTo(TypeNames.parseOne("c", "list(struct(m:map(text,number)))"));
  }
}
