package dev.outfall.jdbc.schema;

import dev.outfall.api.ErrorCode;
import dev.outfall.api.OutfallException;
import dev.outfall.api.Resource;
import dev.outfall.api.TableName;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.List;
import java.util.Optional;
import org.apache.arrow.vector.types.pojo.Field;

/** One table's structure. Its reader fills it in. */
public final class TableSchema {
  /** The table as its rows travel. */
  public final Resource resource;

  /** Its name in the source's SQL. */
  public final String sql;

  public final List<ColumnSchema> columns = new ArrayList<>();
  public final List<Constraint> constraints = new ArrayList<>();

  /** The statement that makes it in its own dialect, without what can wait for its rows. */
  public String definition = "";

  public String comment = "";
  public boolean partitioned;

  public TableSchema(Resource resource, String sql) {
    this.resource = resource;
    this.sql = sql;
  }

  public static OutfallException notATable(TableName name) {
    return new OutfallException(ErrorCode.USAGE, name + " is not a table")
        .hint("Leave it out of --table. To copy its rows, use outfall run.");
  }

  public TableName name() {
    return resource.name();
  }

  /** Case matters only where it tells columns apart. */
  public Optional<ColumnSchema> column(String name) {
    return columns.stream()
        .filter(column -> column.name.equalsIgnoreCase(name))
        .min(Comparator.comparing(column -> !column.name.equals(name)));
  }

  /** Returns the field in which a column's values travel, unless they are not read. */
  public Optional<Field> field(String name) {
    return resource.fields().stream().filter(field -> field.getName().equals(name)).findFirst();
  }

  public <T extends Constraint> List<T> all(Class<T> kind) {
    return constraints.stream().filter(kind::isInstance).map(kind::cast).toList();
  }

  public List<String> primaryKey() {
    return all(Constraint.Index.class).stream()
        .filter(index -> index.kind() == Constraint.Index.Kind.PRIMARY)
        .flatMap(index -> index.columns().stream())
        .toList();
  }
}
