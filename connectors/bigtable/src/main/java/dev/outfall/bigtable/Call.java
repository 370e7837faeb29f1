package dev.outfall.bigtable;

import static com.google.cloud.bigtable.data.v2.models.Filters.FILTERS;

import com.google.api.core.ApiFuture;
import com.google.api.core.ApiFutureCallback;
import com.google.api.core.ApiFutures;
import com.google.bigtable.v2.MutateRowsRequest;
import com.google.cloud.bigtable.admin.v2.models.ColumnFamily;
import com.google.cloud.bigtable.admin.v2.models.CreateTableRequest;
import com.google.cloud.bigtable.admin.v2.models.GCRules;
import com.google.cloud.bigtable.admin.v2.models.ModifyColumnFamiliesRequest;
import com.google.cloud.bigtable.admin.v2.models.Table;
import com.google.cloud.bigtable.data.v2.models.BulkMutation;
import com.google.cloud.bigtable.data.v2.models.ConditionalRowMutation;
import com.google.cloud.bigtable.data.v2.models.Query;
import com.google.cloud.bigtable.data.v2.models.Row;
import com.google.cloud.bigtable.data.v2.models.TableId;
import com.google.protobuf.ByteString;
import java.util.List;
import java.util.Queue;
import java.util.Set;
import java.util.concurrent.CancellationException;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ConcurrentLinkedQueue;
import java.util.concurrent.Future;
import java.util.function.Supplier;
import java.util.stream.Collectors;

/** The requests for one piece of work on one table, which are cancelled together. */
final class Call {
  final TableDestination table;

  private final Client client;
  private final Queue<Future<?>> started = new ConcurrentLinkedQueue<>();
  private volatile boolean cancelled;

  Call(Client client, TableDestination table) {
    this.client = client;
    this.table = table;
  }

  CompletableFuture<?> mutate(MutateRowsRequest.Builder request) {
    return start(
        () ->
            client
                .data()
                .bulkMutateRowsAsync(
                    BulkMutation.fromProto(request.setTableName(table.toString()).build())));
  }

  CompletableFuture<Boolean> checkAndMutate(byte[] change) {
    return start(
        () ->
            client
                .data()
                .checkAndMutateRowAsync(
                    ConditionalRowMutation.fromProto(
                        new Protos().conditional(change).setTableName(table.toString()).build())));
  }

  /** Reads rows with one empty cell for each of their columns. */
  CompletableFuture<List<Row>> columnsOf(List<ByteString> keys) {
    Query query =
        Query.create(TableId.of(table.table()))
            .filter(
                FILTERS
                    .chain()
                    .filter(FILTERS.limit().cellsPerColumn(1))
                    .filter(FILTERS.value().strip()));
    keys.forEach(query::rowKey);
    return start(() -> client.data().readRowsCallable().all().futureCall(query));
  }

  CompletableFuture<?> dropRows() {
    return start(() -> client.admin().dropAllRowsAsync(table.table()));
  }

  CompletableFuture<Set<String>> families() {
    return start(() -> client.admin().getTableAsync(table.table())).thenApply(Call::familiesOf);
  }

  /** Makes the table, with one family unless its name is empty. */
  CompletableFuture<Set<String>> createTable(String family) {
    CreateTableRequest request = CreateTableRequest.of(table.table());
    if (!family.isEmpty()) {
      request.addFamily(family, GCRules.GCRULES.maxVersions(1));
    }
    return start(() -> client.admin().createTableAsync(request)).thenApply(Call::familiesOf);
  }

  CompletableFuture<Set<String>> createFamily(String family) {
    return start(
            () ->
                client
                    .admin()
                    .modifyFamiliesAsync(
                        ModifyColumnFamiliesRequest.of(table.table())
                            .addFamily(family, GCRules.GCRULES.maxVersions(1))))
        .thenApply(Call::familiesOf);
  }

  void cancel() {
    cancelled = true;
    started.forEach(request -> request.cancel(true));
  }

  private <V> CompletableFuture<V> start(Supplier<ApiFuture<V>> send) {
    if (cancelled) {
      return CompletableFuture.failedFuture(new CancellationException());
    }
    ApiFuture<V> request = send.get();
    started.add(request);
    if (cancelled) {
      request.cancel(true);
    }
    CompletableFuture<V> result = new CompletableFuture<>();
    ApiFutures.addCallback(
        request,
        new ApiFutureCallback<V>() {
          @Override
          public void onSuccess(V value) {
            result.complete(value);
          }

          @Override
          public void onFailure(Throwable thrown) {
            result.completeExceptionally(thrown);
          }
        },
        Runnable::run);
    return result;
  }

  private static Set<String> familiesOf(Table table) {
    return table.getColumnFamilies().stream().map(ColumnFamily::getId).collect(Collectors.toSet());
  }
}
