package dev.outfall.file;

import static org.assertj.core.api.Assertions.assertThat;

import dev.outfall.api.ColumnType;
import dev.outfall.api.FieldNote;
import dev.outfall.api.Resource;
import dev.outfall.api.sink.WriteMode;
import dev.outfall.engine.Pipeline;
import dev.outfall.engine.Rows;
import dev.outfall.file.io.FileStamp;
import dev.outfall.file.poll.FilePosition;
import dev.outfall.file.poll.FileProgress;
import dev.outfall.file.read.ColumnHistory;
import dev.outfall.fixtures.MemorySink;
import dev.outfall.fixtures.Sample;
import dev.outfall.formats.notation.Notation;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Instant;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.OptionalLong;
import java.util.Set;
import java.util.TreeMap;
import java.util.stream.Stream;
import org.apache.arrow.vector.types.pojo.Field;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

class StoredFormatsTest {
  @TempDir Path folder;

  @Test
  void aPositionListsTheFilesThatWereRead() {
    FileStamp stamp = new FileStamp(120, Instant.parse("2026-03-01T09:30:00.123456789Z"), 0);
    FilePosition position =
        new FilePosition(
            "/logs/*.csv",
            List.of(ColumnType.INT64.field("id", true), ColumnType.decimal("total", 12, 2, true)),
            Map.of("id", ColumnHistory.UNKNOWN, "total", ColumnHistory.UNKNOWN),
            new TreeMap<>(
                Map.of(
                    "/logs/a.csv",
                    earlier(stamp, -5, 10, true, OptionalLong.empty()),
                    "/logs/b.csv",
                    earlier(stamp, 6, 4, false, OptionalLong.empty()))));
    assertThat(FilePosition.read(Sample.state("file-position-1"))).isEqualTo(position);
  }

  @Test
  void aPositionHasTheChecksumsOfObjects() {
    FileStamp stamp = new FileStamp(120, Instant.parse("2026-03-01T09:30:00Z"), 0);

    assertThat(FilePosition.read(Sample.state("file-position-2")).files())
        .isEqualTo(
            Map.of(
                "s3://logs/a.csv",
                earlier(stamp, -5, 10, true, OptionalLong.of(77)),
                "s3://logs/b.csv",
                earlier(stamp, 6, 4, false, OptionalLong.empty())));
  }

  @Test
  void aPositionHasTheStartsOfLogsAndWhatItsColumnsHaveShown() {
    FileStamp stamp = new FileStamp(120, Instant.parse("2026-03-01T09:30:00Z"), 0);
    FileProgress.Lines log =
        new FileProgress.Lines(110, 7, 40, 3, FileProgress.Writer.LOGGING, true, 99);
    FileProgress.Lines plain =
        new FileProgress.Lines(120, 6, 0, 0, FileProgress.Writer.DONE, false, 98);
    FilePosition position =
        new FilePosition(
            "/logs/*",
            List.of(ColumnType.DATE.field("user_born", true)),
            Map.of(
                "user_born",
                new ColumnHistory(true, Set.of(Notation.DAY_FIRST), Optional.of("user.born"))),
            new TreeMap<>(
                Map.of(
                    "/logs/a.log",
                    new FileProgress(
                        stamp, 7, 5, false, OptionalLong.empty(), Optional.of(log), false),
                    "/logs/b.csv",
                    new FileProgress(
                        stamp, 6, 4, true, OptionalLong.empty(), Optional.of(plain), false),
                    "/logs/c.csv",
                    earlier(stamp, 5, 3, false, OptionalLong.of(77)))));
    assertThat(FilePosition.read(Sample.state("file-position-3"))).isEqualTo(position);
    assertThat(FilePosition.read(position.toBytes())).isEqualTo(position);
  }

  @Test
  void aPositionHasTheChangeTimesOfFiles() {
    FileStamp stamp = new FileStamp(120, Instant.parse("2026-03-01T09:30:00Z"), 41);
    FilePosition position =
        new FilePosition(
            "/logs/*",
            List.of(),
            Map.of(),
            new TreeMap<>(Map.of("/logs/a.csv", earlier(stamp, 5, 3, true, OptionalLong.empty()))));

    assertThat(FilePosition.read(Sample.state("file-position-4"))).isEqualTo(position);
    assertThat(position.toBytes().toStored()).isEqualTo(Sample.bytes("file-position-4"));
  }

  private static FileProgress earlier(
      FileStamp stamp, long hash, long rows, boolean whole, OptionalLong content) {
    return new FileProgress(stamp, hash, rows, whole, content, Optional.empty(), !whole);
  }

  @Test
  void aFolderKeepsItsTypesAndTakesMoreRows() throws IOException {
    Field note = FieldNote.MAX_LENGTH.on(ColumnType.TEXT.field("note", true), "40");
    Resource orders = Resource.of("orders", ColumnType.INT64.field("id", true), note);
    Path lake = Sample.copy("folder-1", folder);
    try (Stream<Path> files = Files.list(lake.resolve("orders"))) {
      assertThat(
              Pipeline.from(files.findFirst().orElseThrow().toString())
                  .discover()
                  .get(0)
                  .resource()
                  .fields())
          .as("the footer's notes")
          .contains(note);
    }

    Pipeline.from(Rows.of(orders, List.of(List.of(2L, "new"))))
        .to(lake + "/")
        .write(WriteMode.APPEND)
        .run();
    MemorySink read = new MemorySink();
    Pipeline.from(lake + "/").to(read).run();

    assertThat(read.rows("orders"))
        .map(List::toString)
        .containsExactlyInAnyOrder("[1, old]", "[2, new]");
  }
}
