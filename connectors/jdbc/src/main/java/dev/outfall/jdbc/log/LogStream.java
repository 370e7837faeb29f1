package dev.outfall.jdbc.log;

import dev.outfall.api.TableName;
import dev.outfall.api.source.Selection;
import java.util.Collection;
import java.util.Map;

/**
 * A database's log from some point on, whose changes go to its tables as it is read.
 *
 * @param <P> a point of it
 */
public interface LogStream<P extends LogPoint<P>, F extends Fingerprint> {
  Collection<? extends FollowedTable<P, F>> tables();

  /** Reads on to the next point between transactions. It returns soon if the log is idle. */
  void next();

  P point();

  /** Says what {@link #point} would, without making one. */
  boolean includes(P other);

  /**
   * Compares the tables with the catalog, for what the log does not tell.
   *
   * @return a point that the stream will reach, and not before all that has committed by now
   */
  P look();

  /**
   * Comes when the stream has reached the point of the last look.
   *
   * @return false if DDL has overtaken that look, so that it takes another
   */
  boolean reached(P look);

  /** Comes before each end of an epoch, for what the destination must know by its commit. */
  default void beforeEpochEnd() {}

  /** Whether it has read DDL that may have made a table, since it was last asked. */
  default boolean sawDdl() {
    return false;
  }

  /** Returns the tables of a selection that it lacks, each with what refuses it if it is unfit. */
  Map<TableName, Runnable> newTables(Selection selection);

  /** Comes when no more is read. */
  default void end() {}
}
