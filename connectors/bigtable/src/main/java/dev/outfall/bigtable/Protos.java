package dev.outfall.bigtable;

import com.google.bigtable.v2.CheckAndMutateRowRequest;
import com.google.bigtable.v2.MutateRowsRequest;
import com.google.bigtable.v2.Mutation;
import com.google.bigtable.v2.RowFilter;
import com.google.bigtable.v2.TimestampRange;
import com.google.bigtable.v2.Value;
import com.google.cloud.bigtable.data.v2.models.RowCell;
import com.google.protobuf.ByteString;
import com.google.protobuf.InvalidProtocolBufferException;
import com.google.protobuf.UnsafeByteOperations;
import java.util.Iterator;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Set;

/** Turns {@link Steps} into Bigtable's messages. One thread uses an instance. */
final class Protos {
  private static final long SERVER_TIME = -1;

  private final Steps steps = new Steps();
  private byte[] change = Steps.NOTHING;

  private record Name(String family, ByteString qualifier) {}

  static ByteString keyOf(byte[] change) {
    return UnsafeByteOperations.unsafeWrap(Steps.keyOf(change));
  }

  /** Whether a change deletes columns that it does not name. */
  boolean sweeps(byte[] data) {
    return steps.over(data).find(Protos::sweeps);
  }

  /** Takes a change that does not sweep. */
  MutateRowsRequest.Entry entry(byte[] data) {
    MutateRowsRequest.Entry.Builder entry =
        MutateRowsRequest.Entry.newBuilder().setRowKey(open(data));
    while (steps.next()) {
      entry.addMutations(mutation());
    }
    return entry.build();
  }

  /**
   * Takes one that does, and its row's columns. Bigtable's own deletes of a row or a family have no
   * time, so one that came late would take newer cells too. Each column is deleted by name instead.
   */
  MutateRowsRequest.Entry entry(byte[] data, List<RowCell> stored) {
    MutateRowsRequest.Entry.Builder entry =
        MutateRowsRequest.Entry.newBuilder().setRowKey(open(data));
    Set<Name> live = new LinkedHashSet<>();
    stored.forEach(cell -> live.add(new Name(cell.getFamily(), cell.getQualifier())));
    while (steps.next()) {
      if (sweeps(steps.kind)) {
        for (Iterator<Name> names = live.iterator(); names.hasNext(); ) {
          Name name = names.next();
          if (steps.kind == Steps.Kind.DELETE_ROW || name.family.equals(steps.family)) {
            entry.addMutations(Mutation.newBuilder().setDeleteFromColumn(deleteOlder(name)));
            names.remove();
          }
        }
      } else {
        entry.addMutations(mutation());
        if (steps.kind == Steps.Kind.DELETE_COLUMN) {
          live.remove(name());
        } else {
          live.add(name());
        }
      }
    }
    return entry.build();
  }

  CheckAndMutateRowRequest.Builder conditional(byte[] data) {
    CheckAndMutateRowRequest.Builder request =
        CheckAndMutateRowRequest.newBuilder().setRowKey(open(data));
    steps.next();
    try {
      request.setPredicateFilter(RowFilter.parseFrom(value()));
    } catch (InvalidProtocolBufferException e) {
      throw new IllegalStateException("A condition is checked as it is made", e);
    }
    while (steps.next() && steps.kind != Steps.Kind.OTHERWISE) {
      request.addTrueMutations(mutation());
    }
    while (steps.next()) {
      request.addFalseMutations(mutation());
    }
    return request;
  }

  private static boolean sweeps(Steps.Kind kind) {
    return kind == Steps.Kind.DELETE_FAMILY || kind == Steps.Kind.DELETE_ROW;
  }

  private ByteString open(byte[] data) {
    change = data;
    steps.over(data);
    return keyOf(data);
  }

  private Mutation mutation() {
    Mutation.Builder mutation = Mutation.newBuilder();
    switch (steps.kind) {
      case SET ->
          mutation.setSetCell(
              Mutation.SetCell.newBuilder()
                  .setFamilyName(steps.family)
                  .setColumnQualifier(qualifier())
                  .setTimestampMicros(micros())
                  .setValue(value()));
      case ADD ->
          mutation.setAddToCell(
              Mutation.AddToCell.newBuilder()
                  .setFamilyName(steps.family)
                  .setColumnQualifier(Value.newBuilder().setRawValue(qualifier()))
                  .setTimestamp(Value.newBuilder().setRawTimestampMicros(micros()))
                  .setInput(Value.newBuilder().setIntValue(steps.longValue())));
      case MERGE ->
          mutation.setMergeToCell(
              Mutation.MergeToCell.newBuilder()
                  .setFamilyName(steps.family)
                  .setColumnQualifier(Value.newBuilder().setRawValue(qualifier()))
                  .setTimestamp(Value.newBuilder().setRawTimestampMicros(micros()))
                  .setInput(Value.newBuilder().setRawValue(value())));
      case DELETE_COLUMN -> mutation.setDeleteFromColumn(deleteOlder(name()));
      case DELETE_RANGE ->
          mutation.setDeleteFromColumn(
              delete(name())
                  .setTimeRange(
                      TimestampRange.newBuilder()
                          .setStartTimestampMicros(steps.longValue() * 1000)
                          .setEndTimestampMicros(micros())));
      case DELETE_FAMILY ->
          mutation.setDeleteFromFamily(
              Mutation.DeleteFromFamily.newBuilder().setFamilyName(steps.family));
      case DELETE_ROW -> mutation.setDeleteFromRow(Mutation.DeleteFromRow.getDefaultInstance());
      case TRUNCATE, CONDITION, OTHERWISE ->
          throw new IllegalStateException(steps.kind + " is no mutation");
    }
    return mutation.build();
  }

  /** Deletes up to the end of the change's millisecond, if it has a time. */
  private Mutation.DeleteFromColumn.Builder deleteOlder(Name name) {
    long millis = Steps.timeOf(change);
    return millis == Steps.NO_TIME
        ? delete(name)
        : delete(name)
            .setTimeRange(TimestampRange.newBuilder().setEndTimestampMicros((millis + 1) * 1000));
  }

  private static Mutation.DeleteFromColumn.Builder delete(Name name) {
    return Mutation.DeleteFromColumn.newBuilder()
        .setFamilyName(name.family)
        .setColumnQualifier(name.qualifier);
  }

  private long micros() {
    long millis = steps.time == Steps.NO_TIME ? Steps.timeOf(change) : steps.time;
    return millis == Steps.NO_TIME ? SERVER_TIME : millis * 1000;
  }

  private Name name() {
    return new Name(steps.family, qualifier());
  }

  private ByteString qualifier() {
    return UnsafeByteOperations.unsafeWrap(change, steps.qualifierAt, steps.qualifierLength);
  }

  private ByteString value() {
    return UnsafeByteOperations.unsafeWrap(change, steps.valueAt, steps.valueLength);
  }
}
