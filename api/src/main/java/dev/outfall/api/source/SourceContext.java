package dev.outfall.api.source;

import java.util.function.Consumer;

/**
 * What the runner gives a source.
 *
 * @param parallelism the most parts that are read at once
 * @param warnings tells the user of something that does not fail the run
 */
public record SourceContext(Selection selection, int parallelism, Consumer<String> warnings) {}
