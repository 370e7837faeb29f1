package dev.outfall.postgres.stage;

import static java.util.stream.Collectors.joining;

import dev.outfall.api.Batch;
import dev.outfall.api.Changes;
import dev.outfall.api.Column;
import dev.outfall.api.ColumnBuilder;
import dev.outfall.api.ColumnType;
import dev.outfall.api.Operation;
import dev.outfall.api.Resource;
import dev.outfall.api.VersionedBytes;
import dev.outfall.api.source.RowWriter;
import dev.outfall.jdbc.Sql;
import dev.outfall.postgres.client.PgSession;
import dev.outfall.postgres.copy.CopyDecoder;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import java.util.stream.IntStream;
import org.apache.arrow.memory.BufferAllocator;
import org.apache.arrow.vector.types.pojo.Field;
import org.postgresql.PGConnection;
import org.postgresql.copy.CopyOut;

/** Reads staged rows back into a batch. */
public final class RebuiltRows implements RowWriter {
  /** A staged row holds its operation as its place here. */
  private static final List<Operation> OPERATIONS = List.of(Operation.values());

  private static final List<Field> OF_A_CHANGE =
      List.of(
          ColumnType.INT16.field(KeyedRows.OPERATION, true),
          ColumnType.BINARY.field(KeyedRows.POSITION, true));

  private final List<ColumnBuilder> builders;
  private int rows;

  private RebuiltRows(List<Field> fields, BufferAllocator allocator) {
    builders = fields.stream().map(field -> new ColumnBuilder(field, allocator)).toList();
  }

  /** The caller releases it. */
  public static Batch read(
      PgSession session, Load load, String condition, BufferAllocator allocator) {
    Resource resource = load.target().resource();
    List<Field> fields = new ArrayList<>(resource.fields());
    fields.addAll(load.target().merges() ? OF_A_CHANGE : List.of());
    String sql =
        "COPY (SELECT %s FROM %s WHERE %s ORDER BY ctid) TO STDOUT (FORMAT binary)"
            .formatted(
                fields.stream()
                    .map(
                        field ->
                            Sql.quote(field.getName())
                                + (ColumnType.of(field) == ColumnType.JSON ? "::json" : ""))
                    .collect(joining(", ")),
                load.stage().sql(),
                condition);
    RebuiltRows out = new RebuiltRows(fields, allocator);
    try {
      CopyDecoder decoder =
          new CopyDecoder(new Resource(resource.name(), fields, List.of()), out, null, false);
      session.call(
          connection -> {
            CopyOut copy = connection.unwrap(PGConnection.class).getCopyAPI().copyOut(sql);
            for (byte[] message = copy.readFromCopy();
                message != null;
                message = copy.readFromCopy()) {
              decoder.decode(message);
            }
            return copy;
          });
      return out.finish(resource);
    } finally {
      out.builders.forEach(ColumnBuilder::close);
    }
  }

  @Override
  public ColumnBuilder column(int index) {
    return builders.get(index);
  }

  @Override
  public void begin(Operation operation) {}

  @Override
  public void end() {
    rows++;
  }

  @Override
  public void advance(VersionedBytes checkpointDelta) {
    throw new IllegalStateException("Staged rows have no checkpoint");
  }

  private Batch finish(Resource resource) {
    int width = resource.fields().size();
    Changes changes = null;
    if (builders.size() > width) {
      try (Column codes = builders.get(width).finish()) {
        List<Operation> operations =
            IntStream.range(0, rows)
                .mapToObj(
                    row ->
                        codes.isNull(row)
                            ? Operation.SNAPSHOT
                            : OPERATIONS.get((int) codes.getLong(row)))
                .toList();
        Column positions = builders.get(width + 1).finish();
        if (positions.hasNulls()) {
          positions.close();
        }
        changes =
            new Changes(
                operations,
                List.of(),
                Optional.of(positions).filter(all -> !all.hasNulls()),
                Optional.empty(),
                Optional.empty(),
                Optional.empty());
      }
    }
    return new Batch(
        resource,
        Batch.Origin.REBUILT,
        rows,
        builders.subList(0, width).stream().map(ColumnBuilder::finish).toList(),
        changes,
        null);
  }
}
