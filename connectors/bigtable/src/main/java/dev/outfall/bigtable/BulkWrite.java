package dev.outfall.bigtable;

import com.google.bigtable.v2.MutateRowsRequest;
import com.google.cloud.bigtable.data.v2.models.MutateRowsException;
import com.google.cloud.bigtable.data.v2.models.Row;
import com.google.cloud.bigtable.data.v2.models.RowCell;
import com.google.protobuf.ByteString;
import dev.outfall.async.Entry;
import dev.outfall.async.Reply;
import dev.outfall.async.Status;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.BitSet;
import java.util.List;
import java.util.Map;
import java.util.concurrent.CompletableFuture;
import java.util.stream.Collectors;

/** Sends the entries of one request, and finds the status of each. */
final class BulkWrite {
  private final Call call;
  private final List<Entry> entries;
  private final Protos protos = new Protos();
  private final BitSet sweeping = new BitSet();
  private final Status[] statuses;

  BulkWrite(Call call, List<Entry> entries) {
    this.call = call;
    this.entries = entries;
    statuses = new Status[entries.size()];
    Arrays.fill(statuses, Status.ACCEPTED);
  }

  CompletableFuture<Reply> start() {
    for (int i = 0; i < entries.size(); i++) {
      sweeping.set(i, protos.sweeps(entries.get(i).data()));
    }
    if (sweeping.isEmpty()) {
      return mutate(Map.of());
    }
    return call.columnsOf(
            sweeping.stream().mapToObj(i -> Protos.keyOf(entries.get(i).data())).toList())
        .thenCompose(
            rows -> mutate(rows.stream().collect(Collectors.toMap(Row::getKey, Row::getCells))));
  }

  /** Takes several calls if the entries have more mutations than one may. */
  private CompletableFuture<Reply> mutate(Map<ByteString, List<RowCell>> stored) {
    List<CompletableFuture<?>> calls = new ArrayList<>();
    for (int next = 0; next < entries.size(); ) {
      MutateRowsRequest.Builder request = MutateRowsRequest.newBuilder();
      int[] indexes = new int[entries.size() - next];
      for (int room = Limits.MUTATIONS; next < entries.size(); next++) {
        byte[] change = entries.get(next).data();
        MutateRowsRequest.Entry entry =
            sweeping.get(next)
                ? protos.entry(change, stored.getOrDefault(Protos.keyOf(change), List.of()))
                : protos.entry(change);
        int count = entry.getMutationsCount();
        if (count > Limits.MUTATIONS) {
          statuses[next] = Status.rejected("the row has more columns than one change can delete");
        } else if (count > room) {
          break;
        } else if (count > 0) {
          room -= count;
          indexes[request.getEntriesCount()] = next;
          request.addEntries(entry);
        }
      }
      if (request.getEntriesCount() > 0) {
        calls.add(send(request, Arrays.copyOf(indexes, request.getEntriesCount())));
      }
    }
    return CompletableFuture.allOf(calls.toArray(CompletableFuture<?>[]::new))
        .thenApply(unused -> index -> statuses[index]);
  }

  private CompletableFuture<?> send(MutateRowsRequest.Builder request, int[] indexes) {
    return call.mutate(request)
        .handle(
            (unused, thrown) -> {
              if (thrown instanceof MutateRowsException some) {
                some.getFailedMutations()
                    .forEach(
                        failed ->
                            statuses[indexes[failed.getIndex()]] =
                                Faults.statusOf(failed.getError(), call.table));
              } else if (thrown != null) {
                Status all = Faults.statusOf(thrown, call.table);
                Arrays.stream(indexes).forEach(index -> statuses[index] = all);
              }
              return statuses;
            });
  }
}
