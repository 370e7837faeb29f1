package dev.outfall.jdbc.log;

import static java.util.stream.Collectors.toSet;

import dev.outfall.api.OutfallException;
import dev.outfall.api.Resource;
import dev.outfall.api.TableName;
import dev.outfall.api.source.Capture;
import dev.outfall.api.source.ChangeLog;
import dev.outfall.api.source.Resume;
import java.util.List;
import java.util.Set;
import org.apache.arrow.vector.types.pojo.Field;

/**
 * One table in a stream. It follows the changes of the table's shape that it knows, and has the
 * table copied afresh for any other.
 */
public abstract class FollowedTable<P extends LogPoint<P>, F extends Fingerprint> {
  /** Why a table is {@link #stale} that is not the one of its checkpoint. */
  public static final String REPLACED = "another table has taken its name";

  public final TableName name;

  /** Its snapshot, or an earlier run, has every transaction up to here. */
  public final P start;

  public final List<String> key;
  public final Subscription subscription;
  protected final ChangeLog log;
  private boolean gone;

  protected FollowedTable(CatalogTable table, P start, Subscription subscription, ChangeLog log) {
    this.start = start;
    this.subscription = subscription;
    this.log = log;
    name = table.name();
    key = subscription.key(table);
  }

  /** Returns what the table is like where the stream stands. */
  protected abstract F fingerprint();

  /** Returns what to throw when rows have come or gone without a word in the log. */
  public final OutfallException stale(String reason) {
    return log.stale(name, reason);
  }

  /** The rows that it has may hold other values now. A history has no need of those. */
  public final void unknownValues(String reason) {
    if (!subscription.history()) {
      throw stale(reason);
    }
  }

  /** Refuses another key, also in a history, whose deletes would name their rows in two ways. */
  public final void requireKey(List<String> was, List<String> is) {
    if (!Set.copyOf(was).equals(Set.copyOf(is))) {
      throw Resume.misfit(name, "its key was " + was + " and is " + is);
    }
  }

  public final void drop() {
    if (!gone) {
      gone = true;
      subscription.warn(name + " was dropped or renamed at the source. Its rows stay.");
    }
  }

  public final boolean isGone() {
    return gone;
  }

  /** Takes the fields that the log has at this point. */
  protected final Resource resource(List<Field> fields) {
    if (!fields.stream().map(Field::getName).toList().containsAll(key)) {
      throw Resume.misfit(name, "it lacked its key " + key + " at this point of the log");
    }
    return new Resource(name, fields, key);
  }

  /** Returns what the pipeline needs of its changes while it has these fields. */
  final Capture.Needs needs(Resource resource) {
    Set<String> columns = resource.fields().stream().map(Field::getName).collect(toSet());
    return subscription.capture().needs().apply(name, columns);
  }
}
