package dev.outfall.external;

import static java.nio.charset.StandardCharsets.UTF_8;
import static java.util.stream.Collectors.joining;

import java.nio.ByteBuffer;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Properties;
import java.util.UUID;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.function.BiConsumer;

/** Writes to the {@link Store} that its properties name. */
public class MemoryWriter implements ExternalStorageWriter {
  private static final Map<String, Store> STORES = new ConcurrentHashMap<>();
  private static final String STORE = "push.job.external.storage.store";

  private Store store;
  private String topic;
  private String region;

  /** What all regions hold, and the calls that each has had. */
  static final class Store {
    final String id = UUID.randomUUID().toString();
    final Map<String, List<Map.Entry<byte[], byte[]>>> puts = new ConcurrentHashMap<>();
    private final Map<String, List<String>> calls = new ConcurrentHashMap<>();

    /** Hears the region and the call, before it takes effect. */
    volatile BiConsumer<String, String> before = (region, call) -> {};

    volatile Properties properties;

    Store() {
      STORES.put(id, this);
    }

    Map<String, String> options() {
      return Map.of(STORE, id);
    }

    List<String> calls(String region) {
      return calls.computeIfAbsent(region, unused -> new CopyOnWriteArrayList<>());
    }

    List<Map.Entry<byte[], byte[]>> puts(String topic, String region) {
      return puts.computeIfAbsent(region + "/" + topic, unused -> new CopyOnWriteArrayList<>());
    }

    List<Map.Entry<byte[], byte[]>> state(String topic, String region) {
      Map<ByteBuffer, Map.Entry<byte[], byte[]>> last = new LinkedHashMap<>();
      puts(topic, region).forEach(put -> last.put(ByteBuffer.wrap(put.getKey()), put));
      return List.copyOf(last.values());
    }
  }

  @Override
  public void configure(Properties props, String topicName, int partitionId, String regionName) {
    store = STORES.get(props.getProperty(STORE));
    store.properties = props;
    topic = topicName;
    region = regionName;
    call("configure " + topicName + " " + partitionId);
  }

  @Override
  public void batchPut(List<ExternalStorageRecord> records) {
    call(
        records.stream()
            .map(record -> new String(record.getKey(), UTF_8).replaceAll("\\D", ""))
            .collect(joining(",", "put ", "")));
    store
        .puts(topic, region)
        .addAll(
            records.stream().map(record -> Map.entry(record.getKey(), record.getValue())).toList());
  }

  @Override
  public void flush() {
    call("flush");
  }

  @Override
  public void close() {
    call("close");
  }

  private void call(String what) {
    store.calls(region).add(what);
    store.before.accept(region, what);
  }
}
