package dev.outfall.jdbc.log;

import dev.outfall.api.Resource;
import dev.outfall.api.source.Part;
import dev.outfall.api.source.SourceTable;
import java.util.List;
import java.util.Optional;

/** A table as change capture first offers it, without rows. */
public record DescribedTable(Resource resource, Optional<String> location) implements SourceTable {
  @Override
  public List<Part> split() {
    return List.of();
  }
}
