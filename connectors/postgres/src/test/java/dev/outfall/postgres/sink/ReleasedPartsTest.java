package dev.outfall.postgres.sink;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.outfall.api.ColumnType;
import dev.outfall.api.Resource;
import dev.outfall.api.VersionedBytes;
import dev.outfall.api.sink.SinkContext;
import dev.outfall.api.sink.WriteMode;
import dev.outfall.api.sink.WritePolicy;
import dev.outfall.fixtures.ManualContext;
import dev.outfall.jdbc.sink.PartNote;
import dev.outfall.postgres.Steps;
import dev.outfall.postgres.WithDatabases;
import dev.outfall.postgres.stage.Load;
import dev.outfall.postgres.stage.Stage;
import java.util.List;
import java.util.stream.Stream;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

/** A part of the first release does not name its writer, and may hold keys in the table's type. */
class ReleasedPartsTest extends WithDatabases {
  private static final Resource T =
      Resource.of("t", ColumnType.TEXT.field("k", false)).withKey(List.of("k"));

  @ParameterizedTest
  @CsvSource({"citext, text, AB", "character(3), character(3), 'ab '"})
  void twoSpellingsInTwoPartsAreRefusedUntilOneIsDeleted(String type, String staged, String other) {
    createTable(type);
    Load loser = part(staged, other);
    List<Load> parts = List.of(part(staged, "ab"), loser);

    assertThatThrownBy(() -> commit(parts))
        .hasMessageContainingAll("are one key", loser.stage().table().name());
    to.sql("delete from " + loser.stage().table().sql());
    commit(parts);

    assertThat(to.sql("select k::text from t")).isEqualTo("ab");
  }

  @ParameterizedTest
  @CsvSource({"citext, text, AB", "character(3), character(3), 'ab '"})
  void twoSpellingsInOnePartCommit(String type, String staged, String other) {
    createTable(type);

    commit(List.of(part(staged, other, "ab"), part(staged, "cd")));

    assertThat(to.sql("select k::text from t order by k")).isEqualTo("ab\ncd");
  }

  private void createTable(String type) {
    to.sql("create extension citext; create table t (k %s primary key)".formatted(type));
  }

  private Load part(String type, String... keys) {
    Load load;
    try (Steps writer = new Steps(to.url(), new ManualContext(SinkContext.Role.WRITER))) {
      writer.write(
          T, WritePolicy.of(WriteMode.UPSERT, T.key()), Stream.of(keys).map(List::of).toList());
      List<Load> loads = Part.fromBytes(writer.prepare().get(0));
      load = loads.get(loads.size() - 1);
    }
    Stage.Table table = new Stage.Table(load.stage().table().schema(), PartNote.newName());
    to.sql(
        "alter table %1$s alter k type %2$s; alter table %1$s rename to %3$s"
            .formatted(load.stage().table().sql(), type, table.name()));
    Stage stage = Stage.of(table, List.of(type), Stage.Fate.KEPT);
    return new Load(load.target(), stage, load.direct(), load.keyed(), load.count());
  }

  private void commit(List<Load> parts) {
    List<VersionedBytes> prepared = parts.stream().map(List::of).map(Part::toBytes).toList();
    try (Steps committer = new Steps(to.url(), new ManualContext(SinkContext.Role.COMMITTER))) {
      committer.commit(prepared);
    }
  }
}
