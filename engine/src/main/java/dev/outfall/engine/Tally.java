package dev.outfall.engine;

import dev.outfall.api.TableName;
import java.util.OptionalLong;
import java.util.concurrent.atomic.AtomicInteger;

/** How far one table has come, over all epochs and attempts of a run. */
final class Tally {
  final AtomicInteger partsLeft = new AtomicInteger(-1);
  private final TableName name;
  private final TableName destination;
  private OptionalLong estimate = OptionalLong.empty();
  private long read;
  private long written;
  private long bytes;
  private long keptRows;
  private long keptBytes;

  Tally(TableName name, TableName destination) {
    this.name = name;
    this.destination = destination;
  }

  /** Takes the estimate of what is still to be read. */
  synchronized void expect(OptionalLong rows) {
    estimate = rows.isPresent() ? OptionalLong.of(read + rows.getAsLong()) : rows;
  }

  synchronized void read(int rows) {
    read += rows;
  }

  synchronized void written(int rows, long size) {
    written += rows;
    bytes += size;
  }

  synchronized boolean hasUnkeptRows() {
    return read > keptRows;
  }

  /** What was written so far stays in the destination. */
  synchronized void keep() {
    keptRows = written;
    keptBytes = bytes;
  }

  /** What was not kept is gone. */
  synchronized void rollBack() {
    written = keptRows;
    bytes = keptBytes;
  }

  /** What was not kept is read again, by another attempt or another run. */
  synchronized void unread() {
    rollBack();
    read = keptRows;
  }

  synchronized Report.Table report() {
    return new Report.Table(
        name, destination, read, written, bytes, estimate, partsLeft.get() == 0 && written == read);
  }
}
