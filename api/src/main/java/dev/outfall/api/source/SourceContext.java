package dev.outfall.api.source;

import java.util.function.Consumer;

/**
 * What the runner gives a source.
 *
 * @param parallelism the most parts that are read at once
 * @param warnings tells the user of something that does not fail the run
 * @param toleratesBadRows whether the run goes on after {@link RowWriter#reject}, so that a look at
 *     the rows beforehand must get past a bad one too
 */
public record SourceContext(
    Selection selection, int parallelism, Consumer<String> warnings, boolean toleratesBadRows) {
  /** Makes the context of a run that the first bad row fails. */
  public SourceContext(Selection selection, int parallelism, Consumer<String> warnings) {
    this(selection, parallelism, warnings, false);
  }
}
