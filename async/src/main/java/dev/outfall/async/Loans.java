package dev.outfall.async;

import dev.outfall.api.Batch;
import dev.outfall.api.sink.SinkContext;
import java.util.ArrayList;
import java.util.HashSet;
import java.util.List;
import java.util.Set;
import org.jspecify.annotations.Nullable;

/** Keeps each batch until its entries are settled, so that a late rejection can name its row. */
final class Loans {
  private final SinkContext context;
  private final Set<Loan> open = new HashSet<>();
  private final List<Rejection> rejections = new ArrayList<>();
  private long bytes;

  /** One retained batch. */
  static final class Loan {
    private final Batch batch;
    private final long bytes;
    // One for apply itself, and one for each entry or rejection.
    private int holds = 1;
    private boolean applied;

    private Loan(Batch batch) {
      this.batch = batch.retain();
      bytes = batch.bytes();
    }
  }

  private record Rejection(Loan loan, int row, String reason) {}

  Loans(SinkContext context) {
    this.context = context;
  }

  synchronized Loan take(Batch batch) {
    Loan loan = new Loan(batch);
    open.add(loan);
    bytes += loan.bytes;
    return loan;
  }

  synchronized void applied(Loan loan) {
    loan.applied = true;
    hold(loan, -1);
  }

  /** Adds to what holds a batch, or with a negative number takes from it. */
  synchronized void hold(@Nullable Loan loan, int more) {
    if (loan != null) {
      loan.holds += more;
      if (loan.holds == 0 && open.remove(loan)) {
        bytes -= loan.bytes;
        loan.batch.release();
      }
    }
  }

  /** Returns the size of the retained batches. */
  synchronized long bytes() {
    return bytes;
  }

  synchronized void reject(Loan loan, int row, String reason) {
    hold(loan, 1);
    rejections.add(new Rejection(loan, row, reason));
  }

  /** Whether {@link #reportRejections} has anything to do. */
  synchronized boolean hasRejections() {
    return rejections.stream().anyMatch(rejection -> rejection.loan.applied);
  }

  /** Runs on the runner's thread, and leaves out batches whose receipts are yet to be made. */
  void reportRejections() {
    List<Rejection> due;
    synchronized (this) {
      due = rejections.stream().filter(rejection -> rejection.loan.applied).toList();
      rejections.removeIf(rejection -> rejection.loan.applied);
    }
    for (Rejection rejection : due) {
      context.reject(rejection.loan.batch, rejection.row, rejection.reason);
      hold(rejection.loan, -1);
    }
  }

  synchronized void close() {
    open.forEach(loan -> loan.batch.release());
    open.clear();
    rejections.clear();
    bytes = 0;
  }
}
