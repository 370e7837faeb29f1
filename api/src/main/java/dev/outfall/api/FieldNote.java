package dev.outfall.api;

import java.util.HashMap;
import java.util.Map;
import java.util.Optional;
import org.apache.arrow.vector.types.pojo.Field;
import org.apache.arrow.vector.types.pojo.FieldType;

/**
 * A fact about a column that travels in its field's metadata. A sink that does not know the fact
 * loses no value by ignoring it.
 */
public record FieldNote(String key) {
  /** The most characters that a value of a TEXT column has. */
  public static final FieldNote MAX_LENGTH = new FieldNote("outfall.max-length");

  /**
   * How much a column holds, as {@code family:n,n,…}. Of two columns of one {@link ColumnType} and
   * family, one holds all values of the other if none of its numbers is lower. It serves a system
   * whose types' names do not tell; see {@link Widening}.
   */
  public static final FieldNote CAPACITY = new FieldNote("outfall.capacity");

  /**
   * On a column whose type hides another, as a domain does: the type beneath it, as the same system
   * declares that.
   */
  public static final FieldNote BASE_TYPE = new FieldNote("outfall.base-type");

  /** On a destination's column of numbers that stores any number as it is, whatever its type. */
  public static final FieldNote ANY_NUMBER = new FieldNote("outfall.any-number");

  /** On a destination's column of no one type, which takes booleans and small integers. */
  public static final FieldNote BOOLEAN_OR_INTEGER = new FieldNote("outfall.boolean-or-integer");

  /** On a destination's column of JSON that would keep only one of two equal names in an object. */
  public static final FieldNote UNIQUE_NAMES = new FieldNote("outfall.unique-names");

  /** On text within a nested column that was stored without a type, as it has only NULL. */
  public static final FieldNote UNTYPED = new FieldNote("outfall.untyped");

  /** On text that the user has declared as such, so that 007 is no way to write 7. */
  public static final FieldNote DECLARED_TEXT = new FieldNote("outfall.declared-text");

  /**
   * On text that spells an array as PostgreSQL does, such as {@code {1,2}}: the type of its
   * elements, as {@code --cast} names it. No list has an array's dimensions and bounds, so the
   * engine makes one of it only on the way to a sink. The note stays on JSON that is made of it.
   */
  public static final FieldNote ARRAY_OF = new FieldNote("outfall.array-of");

  /**
   * The column's default at the source, in SQL. A constant is a number, a truth value or text in
   * single quotes, which a cast after {@code ::} may follow.
   */
  public static final FieldNote DEFAULT = new FieldNote("outfall.default");

  /** The column's type as the given system declares it, so that a like system can keep it. */
  public static FieldNote typeIn(String system) {
    return new FieldNote(system + ".type");
  }

  /**
   * On a column that holds the values of the given one, as a record's key may. A run that hides
   * only the given one is refused.
   */
  public static FieldNote repeats(String column) {
    return new FieldNote("outfall.repeats." + column);
  }

  /** Returns the column's type as its own system declares it, whichever that is. */
  public static Optional<String> anyType(Field field) {
    return field.getMetadata().entrySet().stream()
        .filter(note -> note.getKey().endsWith(".type") && !note.getKey().startsWith("outfall."))
        .map(Map.Entry::getValue)
        .findFirst();
  }

  public Optional<String> of(Field field) {
    return Optional.ofNullable(field.getMetadata().get(key));
  }

  /** Returns the field with this note on it. */
  public Field on(Field field, String value) {
    Map<String, String> metadata = new HashMap<>(field.getMetadata());
    metadata.put(key, value);
    FieldType type =
        new FieldType(field.isNullable(), field.getType(), field.getDictionary(), metadata);
    return new Field(field.getName(), type, field.getChildren());
  }

  /** Returns the field without this note. */
  public Field off(Field field) {
    Map<String, String> metadata = new HashMap<>(field.getMetadata());
    metadata.remove(key);
    FieldType type =
        new FieldType(field.isNullable(), field.getType(), field.getDictionary(), metadata);
    return new Field(field.getName(), type, field.getChildren());
  }
}
