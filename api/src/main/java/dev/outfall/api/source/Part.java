package dev.outfall.api.source;

import java.util.function.Consumer;

/**
 * A slice of a resource that is read on its own. Its rows reach the sink in order.
 *
 * @param name says in errors where a row came from; empty for a whole resource
 * @param weight its size compared with the source's other parts; the heaviest start first
 * @param reader writes the part's rows and returns, on a thread of the engine's
 */
public record Part(String name, long weight, Consumer<RowWriter> reader) {}
