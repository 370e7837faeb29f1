package dev.outfall.testkit;

import static java.util.Objects.requireNonNull;

import dev.outfall.api.ColumnType;
import dev.outfall.api.Operation;
import java.util.Arrays;
import java.util.List;
import org.apache.arrow.vector.types.pojo.Field;
import org.jspecify.annotations.Nullable;

/** A row of the table that most checks write. One that is read back as a delete is soft-deleted. */
record Row(
    Operation operation, long id, String region, @Nullable Long version, @Nullable String note) {
  static final List<Field> FIELDS =
      List.of(
          ColumnType.INT64.field("id", false),
          ColumnType.TEXT.field("region", false),
          ColumnType.INT64.field("version", true),
          ColumnType.TEXT.field("note", true));
  static final Row TRUNCATE = row(0, null).as(Operation.TRUNCATE);

  static Row row(long id, @Nullable String note) {
    return new Row(Operation.SNAPSHOT, id, "north", 1L, note);
  }

  static Row delete(long id) {
    return row(id, null).deleted();
  }

  /** Reads the text of {@link #FIELDS}, which the time of a soft delete may follow. */
  static Row parse(List<@Nullable String> texts) {
    String version = texts.get(2);
    return new Row(
        texts.size() > 4 && texts.get(4) != null ? Operation.DELETE : Operation.SNAPSHOT,
        Long.parseLong(requireNonNull(texts.get(0), "id is NULL")),
        requireNonNull(texts.get(1), "region is NULL"),
        version == null ? null : Long.valueOf(version),
        texts.get(3));
  }

  Row as(Operation other) {
    return new Row(other, id, region, version, note);
  }

  Row deleted() {
    return as(Operation.DELETE);
  }

  Row in(String otherRegion) {
    return new Row(operation, id, otherRegion, version, note);
  }

  Row at(long otherVersion) {
    return new Row(operation, id, region, otherVersion, note);
  }

  Row withoutVersion() {
    return new Row(operation, id, region, null, note);
  }

  List<@Nullable Object> values() {
    return operation == Operation.TRUNCATE
        ? Arrays.asList(new Object[FIELDS.size()])
        : Arrays.asList(id, region, version, note);
  }
}
