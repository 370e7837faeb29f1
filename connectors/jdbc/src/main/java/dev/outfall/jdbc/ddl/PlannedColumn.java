package dev.outfall.jdbc.ddl;

import dev.outfall.api.ColumnType;
import dev.outfall.jdbc.Sql;
import dev.outfall.jdbc.schema.ColumnSchema;
import java.util.List;
import org.apache.arrow.vector.types.pojo.Field;

/** A column as the destination will have it. */
public final class PlannedColumn {
  public final ColumnSchema source;

  /** Has its name there, and the type of its values. */
  public Field field;

  public Sort sort;

  /** Those of an enum. */
  public List<String> labels = List.of();

  /** Whether the user has given it another type. */
  public boolean cast;

  /** Whether it has trailing blanks that count here, but did not at the source. */
  boolean hasBlanks;

  /** As the destination's DDL spells these. An empty one is absent. */
  public String type = "";

  public String byDefault = "";
  public String generated = "";
  public boolean identity;

  PlannedColumn(ColumnSchema source, Field field) {
    this.source = source;
    this.field = field;
    sort = Sort.of(ColumnType.of(field));
  }

  public String name() {
    return field.getName();
  }

  public String sql() {
    return Sql.quote(name());
  }

  public ColumnType kind() {
    return ColumnType.of(field);
  }

  public void retype(ColumnType other) {
    field = other.field(name(), field.isNullable());
    sort = Sort.of(other);
  }

  /** Returns the digits of a second in brackets, or nothing where it has the usual six. */
  public String fraction() {
    return cast || source.digits.size() != 1 || source.digits.get(0) == 6
        ? ""
        : "(" + source.digits.get(0) + ")";
  }
}
