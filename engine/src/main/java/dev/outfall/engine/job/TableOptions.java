package dev.outfall.engine.job;

import dev.outfall.api.TableName;
import dev.outfall.api.sink.WriteMode;
import java.util.List;
import java.util.Optional;

/** Where a table goes, and how. */
public record TableOptions(
    Optional<IntoTemplate> into,
    Optional<WriteMode> mode,
    List<String> key,
    Optional<String> versionColumn,
    Optional<String> deletedColumn,
    boolean softDelete,
    boolean resync,
    TransformSpec transforms) {
  /** Writes rows as they come. */
  public static TableOptions plain(
      WriteMode mode, List<String> key, Optional<String> deletedColumn) {
    return new TableOptions(
        Optional.empty(),
        Optional.of(mode),
        key,
        Optional.empty(),
        deletedColumn,
        false,
        false,
        TransformSpec.NONE);
  }

  public TableOptions with(TransformSpec more) {
    return new TableOptions(
        into, mode, key, versionColumn, deletedColumn, softDelete, resync, transforms.and(more));
  }

  /** Whether the user has chosen this mode. */
  public boolean isSetTo(WriteMode wanted) {
    return mode.equals(Optional.of(wanted));
  }

  public TableName destinationOf(TableName table) {
    TableName named = transforms.names().of(table);
    return into.map(template -> template.resolve(named)).orElse(named);
  }

  public List<String> routingColumns() {
    return into.map(IntoTemplate::columns).orElse(List.of());
  }
}
