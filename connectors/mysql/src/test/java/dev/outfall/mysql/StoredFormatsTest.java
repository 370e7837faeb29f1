package dev.outfall.mysql;

import static org.assertj.core.api.Assertions.assertThat;

import dev.outfall.api.ColumnType;
import dev.outfall.api.Resource;
import dev.outfall.api.sink.WriteMode;
import dev.outfall.api.sink.WritePolicy;
import dev.outfall.fixtures.Sample;
import dev.outfall.jdbc.write.StagedRows;
import dev.outfall.mysql.sink.Part;
import java.util.List;
import org.junit.jupiter.api.Test;

class StoredFormatsTest {
  @Test
  void aStagedCommitHasItsTableAndItsBatches() {
    Resource orders =
        Resource.of(
                "orders", ColumnType.INT64.field("id", false), ColumnType.TEXT.field("note", true))
            .withKey(List.of("id"));
    String table = "_outfall_part_1";
    Part part =
        new Part(
            orders,
            WritePolicy.of(WriteMode.MERGE, List.of("id")),
            table,
            9,
            List.of(
                new StagedRows(table, 0, 4, true, false, true, List.of()),
                new StagedRows(table, 4, 10, false, true, true, List.of(1))));
    assertThat(Part.fromBytes(Sample.state("mysql-staged-1"))).containsExactly(part);
  }
}
