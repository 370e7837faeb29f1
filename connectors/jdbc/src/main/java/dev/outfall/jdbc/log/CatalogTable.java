package dev.outfall.jdbc.log;

import dev.outfall.api.TableName;
import java.util.List;
import java.util.Set;

/** A selected table, as the catalog describes it now. */
public interface CatalogTable {
  TableName name();

  Set<String> columnNames();

  /** Returns what identifies a row in the log. */
  List<String> key();
}
