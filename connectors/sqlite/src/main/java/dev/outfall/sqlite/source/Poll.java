package dev.outfall.sqlite.source;

import dev.outfall.api.ColumnType;
import dev.outfall.api.ErrorCode;
import dev.outfall.api.OutfallException;
import dev.outfall.api.Resource;
import dev.outfall.api.TableName;
import dev.outfall.api.sink.WriteMode;
import dev.outfall.api.sink.WritePolicy;
import dev.outfall.api.source.Resume;
import dev.outfall.api.source.SourceTable;
import dev.outfall.jdbc.source.CursorPoll;
import dev.outfall.jdbc.source.CursorPosition;
import dev.outfall.jdbc.source.CursorRange;
import dev.outfall.jdbc.source.Lateness;
import dev.outfall.sqlite.client.Affinity;
import dev.outfall.sqlite.client.StoredTable.StoredColumn;
import dev.outfall.sqlite.client.Types;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.function.Consumer;

/** One table's share of a poll, from the copy of its rows to the table that offers them. */
final class Poll {
  private final Selected rows;
  private final String source;
  private final Resume resume;
  private final String cursor;
  private final int index;
  private final Optional<CursorPosition> stored;

  /** Copies the rows, which is all that needs the file itself. */
  Poll(Selected rows, String source, Resume resume) {
    this.rows = rows;
    this.source = source;
    this.resume = resume;
    cursor = resume.cursorOf(rows.name(), rows.table.columnNames());
    index = rows.table.columnNames().indexOf(cursor);
    stored = CursorPosition.of(resume, rows.name(), source, cursor);
    refuseDigitsAsText(rows.table.columns().get(index));
    Optional<CursorPosition> goal = CursorPosition.goal(resume, name(), stored);
    rows.copyFrom(index, stored.isEmpty(), CursorRange.of(stored, goal));
  }

  TableName name() {
    return rows.name();
  }

  SourceTable survey(Lateness lateness, Consumer<String> warnings) {
    long newRows = checkValues();
    Resource resource = new TableRead(rows, true, warnings).resource();
    CursorPoll.checkType(name(), resource.fields().get(index));
    // SQLite has one writer, and does not tell whether it is at work.
    CursorPoll poll =
        new CursorPoll(
            resource,
            source,
            cursor,
            stored,
            List.of(),
            resume.now(),
            !rows.isTable(),
            resume,
            lateness,
            warnings);
    return new PolledTable(
        rows,
        poll,
        resource,
        poll.newAmong(newRows),
        WritePolicy.of(WriteMode.APPEND, resource.key()));
  }

  private void refuseDigitsAsText(StoredColumn column) {
    boolean digits =
        Types.field(cursor, column.declared(), true)
            .map(ColumnType::of)
            .filter(type -> type == ColumnType.NUMBER || type == ColumnType.DECIMAL)
            .isPresent();
    if (digits && Affinity.of(column.declared()) == Affinity.TEXT) {
      throw new OutfallException(
              ErrorCode.USAGE,
              "the cursor " + cursor + " holds numbers as text, in which 10 sorts before 9")
          .hint("Name another column with --cursor, or CAST this one in --query.");
    }
  }

  /** Refuses values past which the cursor could never grow, and returns how many rows are new. */
  private long checkValues() {
    String sql = "SELECT typeof(c%s), sum(c%s) FROM (%s) GROUP BY 1";
    Set<Boolean> isText = new HashSet<>();
    stored.flatMap(CursorPosition::last).map(CursorValues::isText).ifPresent(isText::add);
    long newRows = 0;
    for (Map.Entry<String, Long> kind :
        rows.database.query(
            sql.formatted(index, rows.table.columns().size() + 1, rows.sql()),
            row -> Map.entry(row.getString(1), row.getLong(2)))) {
      newRows += kind.getValue();
      if (kind.getKey().equals("blob")) {
        throw CursorPoll.wrongType(name(), cursor);
      } else if (!kind.getKey().equals("null")) {
        isText.add(kind.getKey().equals("text"));
      }
    }
    if (isText.size() > 1) {
      throw new OutfallException(
              ErrorCode.CONFLICT,
              "the cursor "
                  + cursor
                  + " mixes numbers and text, and all text sorts after any number")
          .hint("Mend those values, or CAST the column in --query.");
    }
    return newRows;
  }
}
