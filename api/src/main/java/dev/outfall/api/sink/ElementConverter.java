package dev.outfall.api.sink;

import dev.outfall.api.Resource;
import dev.outfall.api.source.RowWriter;
import java.io.Serializable;
import java.util.Optional;
import java.util.function.ToIntFunction;

/** Turns a program's own objects into rows. Each writer has a copy, which one thread uses. */
public interface ElementConverter<T> extends Serializable {
  /** Returns the columns and the key of the rows, and their table unless another is named. */
  Resource resource();

  /** Writes any number of rows for one element. If it throws, the element is a bad row. */
  void convert(T element, ElementContext context, RowWriter out);

  /**
   * Returns a hash of an element's key that is the same in every JVM. With it, a runner sends all
   * elements of one key to one writer, and so keeps their order.
   */
  default Optional<ToIntFunction<T>> keyHash() {
    return Optional.empty();
  }
}
