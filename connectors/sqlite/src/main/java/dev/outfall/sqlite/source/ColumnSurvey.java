package dev.outfall.sqlite.source;

import static java.util.Objects.requireNonNull;
import static java.util.stream.Collectors.joining;

import dev.outfall.api.ColumnType;
import dev.outfall.api.FieldNote;
import dev.outfall.sqlite.client.Affinity;
import dev.outfall.sqlite.client.Numbers;
import dev.outfall.sqlite.client.StorageClass;
import dev.outfall.sqlite.client.StoredTable.StoredColumn;
import dev.outfall.sqlite.client.Types;
import java.sql.SQLException;
import java.util.EnumSet;
import java.util.List;
import java.util.Optional;
import java.util.Set;
import java.util.stream.Stream;
import org.apache.arrow.vector.types.pojo.Field;
import org.jspecify.annotations.Nullable;

/** Looks at every value of a column, then picks a type that holds them all. */
final class ColumnSurvey {
  // For a column whose declared type says nothing or is not kept to, the first of these that fits.
  static final List<ColumnType> FALLBACKS =
      List.of(
          ColumnType.TEXT,
          ColumnType.INT64,
          ColumnType.BINARY,
          ColumnType.FLOAT64,
          ColumnType.NUMBER);

  private final StoredColumn column;
  private final Affinity affinity;
  private final Optional<Field> promised;
  private final @Nullable Decoder promise;
  private final int maxLength;
  private final Set<StorageClass> seen = EnumSet.noneOf(StorageClass.class);
  private final Set<StorageClass> ambiguous = EnumSet.noneOf(StorageClass.class);
  private boolean promiseKept;
  private boolean tooLong;
  private boolean hasNulls;
  private boolean hasWords;
  private boolean hasWideInteger;
  private boolean hasWholeReal;
  private boolean hasNegativeZero;

  ColumnSurvey(StoredColumn column) {
    this.column = column;
    affinity = Affinity.of(column.declared());
    promised = Types.field(column.name(), column.declared(), true);
    promise = promised.map(field -> new Decoder(field, affinity)).orElse(null);
    promiseKept = promise != null;
    maxLength = promised.flatMap(FieldNote.MAX_LENGTH::of).map(Integer::valueOf).orElse(0);
  }

  void observe(Cursor cell) throws SQLException {
    switch (cell.kind) {
      case NULL -> {
        hasNulls = true;
        return;
      }
      case INTEGER -> hasWideInteger |= !Numbers.fitsDouble(cell.integer);
      case REAL -> {
        hasWholeReal |= Numbers.fitsLong(cell.real);
        hasNegativeZero |= Numbers.isNegativeZero(cell.real);
      }
      case TEXT -> {
        hasWords = hasWords || !cell.isText("NaN");
        if (maxLength > 0 && !tooLong && cell.bytes().length > maxLength) {
          tooLong = cell.text().codePoints().count() > maxLength;
        }
      }
      case BLOB -> {}
    }
    seen.add(cell.kind);
    promiseKept = promiseKept && requireNonNull(promise).accepts(cell);
  }

  boolean hasNulls() {
    return hasNulls;
  }

  /** Whether text shares the column with values that become text; see {@link #observeText}. */
  boolean needsSecondLook() {
    return !promiseKept && fallback().isEmpty() && seen.contains(StorageClass.TEXT);
  }

  /** Finds text that reads like a value of another class, from which it could not be told apart. */
  void observeText(Cursor cell) throws SQLException {
    for (StorageClass other : seen) {
      if (cell.kind == StorageClass.TEXT && other.parse(cell.text()) != null) {
        ambiguous.add(other);
      }
    }
  }

  /**
   * Returns the field.
   *
   * @param stored whether the values lie in a table, so that its declared type has let them be
   */
  Field field(boolean nullable, boolean stored) {
    Field field =
        promiseKept && !tooLong
            ? Types.field(column.name(), column.declared(), nullable).orElseThrow()
            : type().field(column.name(), nullable);
    if (!promiseKept && seen.size() > 1) {
      field = StorageClass.MERGED.on(field, restorable().map(Enum::name).collect(joining(",")));
    }
    if (stored
        ? ambiguous.isEmpty() || !affinity.convertsToNumbers()
        : promiseKept && seen.size() < 2) {
      return Types.DECLARED.on(field, column.declared());
    }
    return seen.size() > 1 && !promiseKept ? Types.DECLARED.on(field, "") : field;
  }

  /** Says, after the column's name, why its type is not what a user would expect. */
  Optional<String> warning() {
    if (promiseKept || (promised.isEmpty() && seen.size() < 2)) {
      return Optional.empty();
    }
    String why =
        seen.size() > 1
            ? "mixes " + seen.stream().map(Enum::name).collect(joining(" and ")) + " values"
            : "holds values that are not a plain " + column.declared();
    return Optional.of(
        why
            + ", so it is read as "
            + type()
            + (ambiguous.isEmpty() ? "." : ", in which some of them look alike."));
  }

  private Stream<StorageClass> restorable() {
    boolean integersMerged = type() != ColumnType.TEXT && hasWholeReal;
    return seen.stream().filter(kind -> !ambiguous.contains(kind) && !integersMerged);
  }

  private ColumnType type() {
    return fallback().orElse(ColumnType.TEXT);
  }

  private Optional<ColumnType> fallback() {
    return FALLBACKS.stream().filter(this::holdsAll).findFirst();
  }

  private boolean holdsAll(ColumnType type) {
    boolean numbers = !hasWords && !seen.contains(StorageClass.BLOB);
    return switch (type) {
      case TEXT -> Set.of(StorageClass.TEXT).containsAll(seen);
      case INT64 -> Set.of(StorageClass.INTEGER).containsAll(seen);
      case BINARY -> Set.of(StorageClass.BLOB).containsAll(seen);
      case FLOAT64 -> numbers && !hasWideInteger;
      default -> numbers && !hasNegativeZero;
    };
  }
}
