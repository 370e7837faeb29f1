package dev.outfall.bigtable;

import static com.google.cloud.bigtable.data.v2.models.Filters.FILTERS;

import com.google.bigtable.v2.RowFilter;
import com.google.cloud.bigtable.data.v2.models.Filters;
import com.google.protobuf.ByteString;
import com.google.protobuf.InvalidProtocolBufferException;

/** What a conditional write asks of its row. */
public final class Condition {
  final byte[] filter;

  private Condition(RowFilter filter) {
    this.filter = filter.toByteArray();
  }

  /** Matches a row that has any cell. */
  public static Condition rowExists() {
    return new Condition(FILTERS.pass().toProto());
  }

  public static Condition hasCell(String family, String qualifier) {
    return new Condition(newest(family, Mutation.utf8(qualifier)).toProto());
  }

  /** Matches if the column's newest cell holds this value. */
  public static Condition valueIs(String family, String qualifier, String value) {
    return valueIs(family, Mutation.utf8(qualifier), Mutation.utf8(value));
  }

  public static Condition valueIs(String family, byte[] qualifier, byte[] value) {
    return new Condition(
        newest(family, qualifier)
            .filter(FILTERS.value().exactMatch(ByteString.copyFrom(value)))
            .toProto());
  }

  /**
   * Matches if any cell passes a filter, as Google's client gives it with {@code
   * toProto().toByteArray()}.
   */
  public static Condition filter(byte[] rowFilter) {
    try {
      return new Condition(RowFilter.parseFrom(rowFilter));
    } catch (InvalidProtocolBufferException e) {
      throw Limits.bad("the condition is not a RowFilter (" + e.getMessage() + ")");
    }
  }

  private static Filters.ChainFilter newest(String family, byte[] qualifier) {
    return FILTERS
        .chain()
        .filter(FILTERS.family().exactMatch(family))
        .filter(FILTERS.qualifier().exactMatch(ByteString.copyFrom(qualifier)))
        .filter(FILTERS.limit().cellsPerColumn(1));
  }
}
