package dev.outfall.api.source;

import java.util.function.Consumer;

/**
 * What the runner gives a source.
 *
 * @param parallelism the most parts that are read at once
 * @param warnings tells the user of something that does not fail the run
 * @param toleratesBadRows whether the run goes on after {@link RowWriter#reject}, so that a look at
 *     the rows beforehand must get past a bad one too
 * @param inspects whether this only looks at the tables of a pipeline, as {@code verify} does. An
 *     option for the way in which that pipeline reads is then no mistake
 */
public record SourceContext(
    Selection selection,
    int parallelism,
    Consumer<String> warnings,
    boolean toleratesBadRows,
    boolean inspects) {
  /** Makes the context of a run that the first bad row fails. */
  public SourceContext(Selection selection, int parallelism, Consumer<String> warnings) {
    this(selection, parallelism, warnings, false, false);
  }

  /**
   * Whether this reads a destination, with those of its sink's options that the source declares
   * too.
   */
  public boolean readsBack() {
    return inspects && selection.lenient();
  }
}
