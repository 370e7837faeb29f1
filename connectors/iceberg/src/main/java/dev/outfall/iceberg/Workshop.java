package dev.outfall.iceberg;

import java.util.LinkedHashMap;
import java.util.Map;
import java.util.UUID;
import java.util.function.Supplier;
import org.apache.arrow.memory.BufferAllocator;
import org.apache.iceberg.Table;

/** What one instance of the sink works with. */
final class Workshop {
  private static final int MOST_CACHES = 1_000;

  /** What is kept of a table from one edit to the next. */
  record Caches(Deletes deletes, KeyIndex index) {}

  final Lake lake;
  final Ledger ledger;
  final WriteSettings settings;
  final BufferAllocator allocator;
  private final Supplier<String> names;
  private final Map<UUID, Caches> caches = new LinkedHashMap<>(16, 0.75f, true);

  /** Takes the names under which this instance stages its work. */
  Workshop(
      Lake lake,
      Ledger ledger,
      WriteSettings settings,
      BufferAllocator allocator,
      Supplier<String> names) {
    this.lake = lake;
    this.ledger = ledger;
    this.settings = settings;
    this.allocator = allocator;
    this.names = names;
  }

  String newName() {
    return names.get();
  }

  Claim claim(Draft draft, boolean direct) {
    return Claim.make(lake.storage, ledger.staging() + newName(), draft, direct);
  }

  ParquetFiles newFiles() {
    return new ParquetFiles(lake.storage, settings, allocator);
  }

  Map<String, String> propertiesOf(Table table) {
    return settings.over(table.properties());
  }

  Caches cachesOf(Table table) {
    if (caches.size() > MOST_CACHES) {
      caches.remove(caches.keySet().iterator().next());
    }
    return caches.computeIfAbsent(
        table.uuid(),
        uuid ->
            new Caches(
                new Deletes(lake.storage, allocator),
                new KeyIndex(settings.indexFolder().resolve(uuid.toString()))));
  }
}
