package dev.outfall.postgres.log;

import static java.util.Objects.requireNonNull;

import dev.outfall.api.ErrorCode;
import dev.outfall.api.Operation;
import dev.outfall.api.OutfallException;
import dev.outfall.api.Resource;
import dev.outfall.api.source.ChangeWriter;
import dev.outfall.api.source.Resume;
import dev.outfall.jdbc.log.Logs;
import dev.outfall.jdbc.log.Transaction;
import java.util.Arrays;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.function.ToIntFunction;
import java.util.stream.IntStream;
import org.apache.arrow.vector.types.pojo.Field;
import org.jspecify.annotations.Nullable;

/** Turns the inserts, updates and deletes of one relation into its table's changes. */
final class RowChanges {
  private final Resource resource;
  private final ChangeWriter out;

  private final Transaction transaction;
  private final TextDecoder[] decoders;
  // By place in a row.
  private final Map<Integer, TextDecoder> former = new HashMap<>();
  // By field of the resource, its place in a row. A partition's order can differ from its table's.
  private final int[] places;
  private final int[] key;
  private final int[] deciding;
  private final int[] required;
  private final boolean identified;

  RowChanges(
      Resource resource,
      ChangeWriter out,
      Layout layout,
      Transaction transaction,
      List<String> routing) {
    this.resource = resource;
    this.out = out;

    this.transaction = transaction;
    List<Field> fields = resource.fields();
    Map<String, Integer> sent = new HashMap<>();
    layout.columns().forEach(column -> sent.put(column.name(), sent.size()));
    ToIntFunction<String> place = name -> requireNonNull(sent.get(name));
    decoders = new TextDecoder[fields.size()];
    Arrays.setAll(decoders, i -> new TextDecoder(out.column(i)));
    places = fields.stream().map(Field::getName).mapToInt(place).toArray();
    for (int i = 0; i < places.length; i++) {
      int at = places[i];
      out.former(i).ifPresent(builder -> former.put(at, new TextDecoder(builder)));
    }
    key = resource.key().stream().mapToInt(place).toArray();
    // A row that changes its destination leaves one table and joins another.
    deciding =
        IntStream.concat(
                IntStream.of(key), routing.stream().filter(sent::containsKey).mapToInt(place))
            .toArray();
    required = IntStream.range(0, fields.size()).filter(i -> !fields.get(i).isNullable()).toArray();
    identified =
        layout.whole()
            || (key.length > 0
                && IntStream.of(deciding).allMatch(i -> layout.columns().get(i).inIdentity()));
  }

  boolean writesTo(ChangeWriter current) {
    return out.equals(current);
  }

  /** Returns a column that is NULL in a new row, though the catalog now says that it cannot be. */
  @Nullable String nullInRequired(Tuple row) {
    if (row.size() != places.length) {
      throw new OutfallException(ErrorCode.INTEGRITY, "a row of the log has an unexpected shape");
    }
    for (int field : required) {
      if (row.isNull(places[field])) {
        return resource.fields().get(field).getName();
      }
    }
    return null;
  }

  void insert(Tuple row) {
    write(Operation.INSERT, row, null);
  }

  /** The old row is there if the key may have changed, or if the whole of it is logged. */
  void update(@Nullable Tuple old, Tuple row) {
    requireIdentity();
    boolean moved = old != null && key.length == 0;
    for (int i = 0; old != null && i < deciding.length; i++) {
      moved |= !row.keeps(old, deciding[i]);
    }
    if (old != null && moved) {
      delete(old);
    }
    write(moved ? Operation.INSERT : Operation.UPDATE, row, old);
  }

  void delete(Tuple old) {
    requireIdentity();
    write(Operation.DELETE, old, null);
  }

  void truncate() {
    transaction.truncate(out, places.length);
  }

  private void write(Operation operation, Tuple row, @Nullable Tuple old) {
    transaction.beginChange(out, operation);
    for (int i = 0; i < places.length; i++) {
      int place = places[i];
      if (!row.isUnchanged(place)) {
        row.copy(place, decoders[i]);
      } else if (old != null && !old.isNull(place) && !old.isUnchanged(place)) {
        old.copy(place, decoders[i]);
      } else {
        out.unsent(i);
      }
    }
    if (!former.isEmpty() && old != null && operation == Operation.UPDATE) {
      Logs.ifReadable(() -> former.forEach((place, decoder) -> copyIfSent(old, place, decoder)));
    }
    out.end();
  }

  private static void copyIfSent(Tuple old, int place, TextDecoder decoder) {
    if (!old.isUnchanged(place)) {
      old.copy(place, decoder);
    }
  }

  private void requireIdentity() {
    if (!identified) {
      throw Resume.misfit(
          resource.name(),
          "a change was logged under a replica identity that lacks its key, or a column that routes it");
    }
  }
}
