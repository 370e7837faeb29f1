package dev.outfall.engine.embed;

import dev.outfall.api.Resource;
import dev.outfall.api.source.Part;
import dev.outfall.api.source.RowWriter;
import dev.outfall.api.source.SourceTable;
import java.util.List;
import java.util.function.Consumer;

/** A table whose parts the engine supplies. */
public record PlainTable(Resource resource, List<Part> split) implements SourceTable {
  public static PlainTable of(Resource resource) {
    return new PlainTable(resource, List.of());
  }

  public static PlainTable of(Resource resource, Consumer<RowWriter> reader) {
    return new PlainTable(resource, List.of(new Part("", 0, reader)));
  }
}
