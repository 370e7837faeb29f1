package dev.outfall.iceberg;

import dev.outfall.api.sink.SinkFactory;
import dev.outfall.testkit.Destination;
import dev.outfall.testkit.SinkConformance;
import java.nio.file.Path;
import org.junit.jupiter.api.io.TempDir;

class EmbeddedConformanceTest extends SinkConformance {
  @TempDir Path folder;

  @Override
  protected SinkFactory factory() {
    return new IcebergSinkFactory();
  }

  @Override
  protected Destination newDestination() {
    return Warehouse.embedded(folder);
  }
}
