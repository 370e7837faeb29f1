package dev.outfall.formats.output;

import dev.outfall.api.Batch;
import dev.outfall.api.Column;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import org.jspecify.annotations.Nullable;

/** Some rows and columns of a batch, which it borrows. */
public final class Slice {
  private final Batch batch;
  private final List<Column> columns;
  private final int @Nullable [] picked;
  private final int from;
  private final int size;

  private Slice(Batch batch, List<Column> columns, int @Nullable [] picked, int from, int size) {
    this.batch = batch;
    this.columns = columns;
    this.picked = picked;
    this.from = from;
    this.size = size;
  }

  public static Slice of(Batch batch) {
    return new Slice(batch, batch.columns(), null, 0, batch.rowCount());
  }

  /** Returns the same rows of other columns, each as long as the batch. */
  public Slice withColumns(List<Column> others) {
    return new Slice(batch, others, picked, from, size);
  }

  /** Returns the rows of the batch that part of an array lists. */
  public Slice pick(int[] rows, int offset, int count) {
    return new Slice(batch, columns, rows, offset, count);
  }

  public Slice range(int offset, int count) {
    return new Slice(batch, columns, picked, from + offset, count);
  }

  /** Sorts the rows into groups, each in order, by a number below the count for each row. */
  public List<Slice> split(int[] groupOf, int count) {
    int[] ends = new int[count + 1];
    for (int group : groupOf) {
      ends[group + 1]++;
    }
    Arrays.parallelPrefix(ends, Integer::sum);
    int[] rows = new int[size];
    for (int i = 0; i < size; i++) {
      rows[ends[groupOf[i]]++] = row(i);
    }
    List<Slice> groups = new ArrayList<>();
    for (int group = 0, start = 0; group < count; start = ends[group++]) {
      groups.add(pick(rows, start, ends[group] - start));
    }
    return groups;
  }

  public Batch batch() {
    return batch;
  }

  public List<Column> columns() {
    return columns;
  }

  public int size() {
    return size;
  }

  /** Returns the place in the batch of one of these rows. */
  public int row(int index) {
    return picked == null ? from + index : picked[from + index];
  }

  /** Whether the rows lie side by side, so that they can be read in bulk. */
  public boolean isRange() {
    return picked == null;
  }
}
