package dev.outfall.engine.write;

import dev.outfall.api.Batch;
import dev.outfall.api.Operation;
import dev.outfall.api.OutfallException;
import dev.outfall.api.TableName;
import dev.outfall.engine.batch.DeletedVersions;
import dev.outfall.engine.batch.ElementMetadata;
import dev.outfall.engine.batch.OldRows;
import dev.outfall.engine.batch.RowSubset;
import dev.outfall.engine.error.ErrorContext;
import dev.outfall.engine.error.Errors;
import dev.outfall.engine.plan.TablePlan;
import dev.outfall.engine.plan.TableWrite;
import dev.outfall.engine.plan.TemplateResolver;
import dev.outfall.engine.transform.RowContext;
import java.util.ArrayList;
import java.util.BitSet;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.function.Consumer;
import org.jspecify.annotations.Nullable;

/**
 * Prepares the batches of one part for the queue: it transforms each, adds the columns of a
 * history, and takes its checksum.
 */
public final class BatchPreparer {
  private static final String WITHHELD = "(withheld, since it may hold masked or excluded values)";

  final ElementMetadata metadata = new ElementMetadata();
  final RowContext context;
  private final TablePlan plan;
  private final TableWrite write;
  private final FanOut fanOut;
  // Present if a template routes by more than the key, which is then unique only in each table.
  private final Optional<TemplateResolver> routes;
  private final List<Rejected> bad = new ArrayList<>();
  private final Consumer<QueuedBatch> output;

  /** Input that never became a row. */
  record Rejected(OutfallException error, BadRow row) {}

  public BatchPreparer(TablePlan plan, FanOut fanOut, Consumer<QueuedBatch> output) {
    this.plan = plan;
    this.fanOut = fanOut;
    this.output = output;
    write = plan.lead();
    context = new RowContext(fanOut.clock);
    routes =
        Optional.of(write)
            .filter(own -> DeletedVersions.matter(own.policy))
            .flatMap(TableWrite::resolver)
            .filter(resolver -> !resolver.reads().allMatch(this::isInKey));
  }

  /** Takes over a batch as the source filled it. */
  public void accept(Batch filled) {
    Batch batch =
        withoutOutdated(
            write.transform.apply(
                filled, context, fanOut.allocator, this::reject, metadata::leaveOut));
    Batch rows =
        write.history.map(history -> history.of(batch, write.to, fanOut.allocator)).orElse(batch);
    int read = rows.rowCount() - OldRows.in(rows).cardinality();
    plan.count(counts -> counts.read(read));
    List<Rejected> among = List.copyOf(bad);
    bad.clear();
    output.accept(
        new QueuedBatch(
            plan, rows, rows.checksum(), rows.bytes(), metadata.takeDestinations(), among));
  }

  /** Takes a row's values as the source has them, or else input that could not be parsed. */
  public void reject(
      Operation operation,
      @Nullable String position,
      @Nullable List<? extends @Nullable Object> values,
      @Nullable String raw,
      OutfallException error) {
    ErrorContext errors = fanOut.output.errors();
    OutfallException shown = errors.shown(error);
    metadata.destination().ifPresent(table -> shown.about(table.tableName()));
    TableWrite to =
        metadata.destination().map(table -> write.routedTo(table.tableName(), false)).orElse(write);
    if (!fanOut.output.badRows().tolerated()) {
      throw shown;
    }
    Map<String, @Nullable Object> row =
        values == null ? null : write.transform.projection.apply(values);
    String text = values != null ? null : errors.conceals() ? WITHHELD : String.valueOf(raw);
    bad.add(
        new Rejected(shown, BadRow.of(to, operation, position, shown.reason(), row, text, true)));
  }

  private Batch withoutOutdated(Batch batch) {
    try {
      BitSet outdated =
          fanOut.deletedVersions.outdated(
              write.name(), batch, write.policy, row -> tableOf(batch, row));
      if (outdated.isEmpty()) {
        return batch.retain();
      }
      metadata.leaveOut(outdated);
      return RowSubset.without(batch, outdated, fanOut.allocator);
    } finally {
      batch.release();
    }
  }

  private Optional<TableName> tableOf(Batch batch, int row) {
    try {
      return routes
          .map(resolver -> resolver.resolve(batch.columns()::get, row))
          .or(() -> metadata.tableOf(row));
    } catch (OutfallException e) {
      // The router rejects this row.
      Errors.requireBadRow(e);
      return Optional.empty();
    }
  }

  private boolean isInKey(int column) {
    return write.policy.key().contains(write.to.fields().get(column).getName());
  }
}
