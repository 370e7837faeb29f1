package dev.outfall.redis;

import static java.nio.charset.StandardCharsets.UTF_8;
import static java.util.Objects.requireNonNull;

import dev.outfall.api.Address;
import dev.outfall.api.ErrorCode;
import dev.outfall.api.OutfallException;
import dev.outfall.api.sink.EncodedBuffer;
import dev.outfall.external.ExternalStorageRecord;
import dev.outfall.external.ExternalStorageWriter;
import java.io.IOException;
import java.time.Duration;
import java.util.List;
import java.util.Optional;
import java.util.Properties;
import org.jspecify.annotations.Nullable;

/**
 * Stores each record of a dual write as a string at {@code topic:key}, in the server that {@code
 * push.job.external.storage.redis.endpoint.REGION} names.
 */
public final class RedisWriter implements ExternalStorageWriter {
  private static final String PREFIX = "push.job.external.storage.redis.";
  private static final Duration TIMEOUT = Duration.ofSeconds(30);
  private static final byte[] MSET = Resp.word("MSET");

  private @Nullable Endpoint endpoint;
  private byte[] prefix = {};
  private Connection connection = new Connection();

  public RedisWriter() {}

  /** It connects only in {@code batchPut}, so that an outage gets the configured retries. */
  @Override
  public void configure(Properties props, String topicName, int partitionId, String region) {
    String address = props.getProperty(PREFIX + "endpoint." + region);
    if (address == null) {
      throw new OutfallException(ErrorCode.USAGE, PREFIX + "endpoint." + region + " is not set");
    }
    endpoint =
        Endpoint.of(
            new Address(address),
            Optional.ofNullable(props.getProperty(PREFIX + "password-env." + region)));
    prefix = HashEncoder.prefixOf(topicName).getBytes(UTF_8);
  }

  @Override
  public void batchPut(List<ExternalStorageRecord> records) {
    if (records.isEmpty()) {
      return;
    }
    Endpoint to = requireNonNull(endpoint, "configure comes first");
    boolean answered = false;
    try {
      connection.ensureOpen(to, TIMEOUT);
      connection.call(command(records));
      answered = true;
    } catch (IOException e) {
      throw Errors.unreachable(to, e);
    } finally {
      if (!answered) {
        connection.close();
        connection = new Connection();
      }
    }
  }

  /** Nothing is buffered: the server has acknowledged every batch. */
  @Override
  public void flush() {}

  @Override
  public void close() {
    connection.close();
  }

  private byte[] command(List<ExternalStorageRecord> records) {
    EncodedBuffer out = new EncodedBuffer();
    EncodedBuffer key = new EncodedBuffer();
    Resp.begin(1 + 2 * records.size(), out);
    Resp.put(MSET, out);
    for (ExternalStorageRecord record : records) {
      key.clear();
      Resp.put(prefix, key);
      Resp.put(record.getKey(), key);
      Resp.word(key.array(), key.size(), out);
      Resp.word(record.getValue(), out);
    }
    return Resp.copyOf(out);
  }
}
