package dev.outfall.jdbc.schema;

import dev.outfall.api.ColumnType;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import java.util.OptionalLong;
import org.apache.arrow.vector.types.pojo.Field;

/**
 * One column's structure. Its reader fills it in. An empty text means that it has no such thing.
 */
public final class ColumnSchema {
  /**
   * The type that applications take the column for, which its values may not fit.
   *
   * @param misfit the condition, in the source's SQL, that a value does not; empty if all do
   * @param labels those of an enum
   */
  public record Meaning(ColumnType type, String misfit, List<String> labels) {}

  public final String name;

  /** As the source spells it. */
  public String type = "";

  /** How its values travel. */
  public Field field;

  public Optional<Meaning> meaning = Optional.empty();

  /** The digits of a number in all and after the point, or those of a second. */
  public List<Integer> digits = List.of();

  public boolean nullable = true;
  public boolean unsigned;

  /** Whether other dialects lack its type, and get only its text or its bytes. */
  public boolean opaque;

  /** The length that its type declares, where the source does not enforce that; else 0. */
  public int longest;

  /** Whether its values travel with trailing blanks that the source's expressions ignore. */
  public boolean padded;

  public String byDefault = "";
  public String generated = "";
  public String collation = "";
  public String comment = "";

  /** The next number of a column that numbers its rows. */
  public OptionalLong identity = OptionalLong.empty();

  /** The clauses that only its own dialect has. */
  public final List<String> particulars = new ArrayList<>();

  public ColumnSchema(String name) {
    this.name = name;
    field = ColumnType.TEXT.field(name, true);
  }
}
