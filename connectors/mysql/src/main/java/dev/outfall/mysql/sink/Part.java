package dev.outfall.mysql.sink;

import dev.outfall.api.ErrorCode;
import dev.outfall.api.OutfallException;
import dev.outfall.api.Resource;
import dev.outfall.api.Stored;
import dev.outfall.api.TableName;
import dev.outfall.api.VersionedBytes;
import dev.outfall.api.sink.WritePolicy;
import dev.outfall.jdbc.sink.PartNote;
import dev.outfall.jdbc.sink.PartWriter;
import dev.outfall.jdbc.write.StagedRows;
import dev.outfall.jdbc.write.Target;
import dev.outfall.mysql.catalog.Declared;
import dev.outfall.mysql.catalog.StoredTable;
import dev.outfall.mysql.client.MysqlSession;
import java.io.DataInputStream;
import java.io.DataOutputStream;
import java.io.IOException;
import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.stream.Collectors;

/**
 * What one of many writers has staged for a table: all that a committer knows of it.
 *
 * @param table where the rows are; empty if there are none
 * @param rows how many it holds
 */
public record Part(
    Resource resource, WritePolicy policy, String table, long rows, List<StagedRows> batches) {
  private static final int VERSION = 1;

  static VersionedBytes toBytes(List<Part> parts) {
    return VersionedBytes.write(VERSION, out -> Stored.writeList(out, parts, Part::write));
  }

  public static List<Part> fromBytes(VersionedBytes bytes) {
    return bytes.read(VERSION, in -> Stored.readList(in, Part::read));
  }

  /**
   * Writes what all writers have prepared, in their order.
   *
   * @param first whether their job has committed nothing yet
   */
  static void moveAll(List<VersionedBytes> prepared, MysqlTables tables, boolean first) {
    Map<TableName, List<Part>> byTable =
        prepared.stream()
            .flatMap(bytes -> fromBytes(bytes).stream())
            .collect(
                Collectors.groupingBy(
                    part -> part.resource.name(), LinkedHashMap::new, Collectors.toList()));
    byTable.forEach(
        (name, parts) -> {
          try {
            Part last = parts.get(0);
            tables.ensure(
                last.resource,
                PartWriter.joined(parts.stream().map(Part::policy).toList(), first, true),
                List.of(),
                true);
            List<Part> alike = new ArrayList<>();
            for (Part part : parts) {
              if (!part.resource.equals(last.resource) || !part.later().equals(last.later())) {
                tables.move(name, List.copyOf(alike));
                alike.clear();
                tables.ensure(part.resource, part.later(), List.of(), false);
              }
              if (!part.table.isEmpty()) {
                alike.add(part);
              }
              last = part;
            }
            tables.move(name, alike);
          } catch (OutfallException e) {
            throw e.about(name);
          }
        });
  }

  /** Refuses rows that are gone, or that the target's columns no longer hold as they are. */
  void check(MysqlSession session, Target<StoredTable.Attribute, StoredTable> target) {
    StoredTable staged =
        StoredTable.find(session, table).orElseThrow(() -> PartNote.gone("there is no " + table));
    long found = session.count(staged.sql());
    if (found != rows) {
      throw PartNote.gone("%s has %s of its %s rows".formatted(table, found, rows));
    }
    for (Target.Pair<StoredTable.Attribute> pair : target.pairs()) {
      Declared now = pair.column().type();
      Declared then =
          staged.column(pair.column().name()).map(StoredTable.Attribute::type).orElse(now);
      if (!now.hidesLabels() && !now.equals(then) && !now.holds(then)) {
        throw new OutfallException(
                ErrorCode.CONFLICT,
                "column \"%s\" is %s now, and its rows were staged as %s"
                    .formatted(pair.column().name(), now.bare(), then.bare()))
            .hint("Give it that type again until they are committed.");
      }
    }
  }

  private WritePolicy later() {
    return PartWriter.appending(policy.withoutOnlyIfEmpty());
  }

  private static void write(DataOutputStream out, Part part) throws IOException {
    Stored.writeResource(out, part.resource);
    part.policy.writeTo(out);
    out.writeUTF(part.table);
    out.writeLong(part.rows);
    Stored.writeList(out, part.batches, (to, batch) -> batch.writeTo(to));
  }

  private static Part read(DataInputStream in) throws IOException {
    return new Part(
        Stored.readResource(in),
        WritePolicy.readFrom(in),
        in.readUTF(),
        in.readLong(),
        Stored.readList(in, StagedRows::readFrom));
  }
}
