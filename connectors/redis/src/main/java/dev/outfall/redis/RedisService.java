package dev.outfall.redis;

import static java.nio.charset.StandardCharsets.ISO_8859_1;

import dev.outfall.api.OutfallException;
import dev.outfall.api.Resource;
import dev.outfall.api.TableName;
import dev.outfall.api.internal.Daemons;
import dev.outfall.api.sink.Capabilities;
import dev.outfall.api.sink.SinkContext;
import dev.outfall.api.sink.WriteMode;
import dev.outfall.api.sink.WritePolicy;
import dev.outfall.async.Entry;
import dev.outfall.async.Reply;
import dev.outfall.async.Service;
import dev.outfall.async.Status;
import java.time.Duration;
import java.util.Collections;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Optional;
import java.util.OptionalLong;
import java.util.Queue;
import java.util.Set;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.ConcurrentLinkedQueue;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import java.util.concurrent.Future;
import java.util.concurrent.atomic.AtomicLong;
import org.jspecify.annotations.Nullable;

/** Sends each request as one pipeline, on connections that it has to itself meanwhile. */
final class RedisService implements Service {
  private static final Duration TIME_TO_TRUNCATE = Duration.ofHours(1);

  private final Endpoint endpoint;
  private final Duration timeout;
  private final Topology topology;
  private final Queue<Session> idle = new ConcurrentLinkedQueue<>();
  private final Set<Session> all = ConcurrentHashMap.newKeySet();
  private final ExecutorService threads =
      Executors.newCachedThreadPool(Daemons.named("outfall-redis"));
  private @Nullable Evictions evictions;

  /** An entry, which holds a row's commands in encoded form, and its key as Latin-1. */
  private record RowCommands(Entry entry) implements Session.Command {
    @Override
    public byte[] key() {
      return Objects.requireNonNull(entry.key()).getBytes(ISO_8859_1);
    }

    @Override
    public void sendOn(NodeConnection connection) {
      connection.send(entry.data());
    }

    @Override
    public int replies() {
      return HashEncoder.repliesTo(entry);
    }
  }

  RedisService(Endpoint endpoint, Duration timeout) {
    this.endpoint = endpoint;
    this.timeout = timeout;
    topology = new Topology(endpoint, timeout);
  }

  @Override
  public Capabilities capabilities() {
    return Capabilities.of(
            Capabilities.Durability.AFTER_PREPARE,
            WriteMode.UPSERT,
            WriteMode.MERGE,
            WriteMode.DELETE)
        .with(Capabilities.Feature.IDEMPOTENT, Capabilities.Feature.SPECIAL_VALUES);
  }

  @Override
  public void open(SinkContext context) {
    Session first = take();
    // A server has one count, which many writers would each add up.
    evictions = context.index() == 0 ? new Evictions(context) : null;
    first.onEachPrimary(evictions == null ? primary -> {} : evictions::look);
    idle.add(first);
  }

  /** A key names its table, so all tables share their requests. */
  @Override
  public String targetOf(Resource resource) {
    return "Redis";
  }

  @Override
  public Encoder encoder(Resource resource, WritePolicy policy) {
    return new HashEncoder(resource, policy);
  }

  @Override
  public CompletableFuture<Reply> send(String target, List<Entry> entries) {
    Session session = take();
    CompletableFuture<Reply> reply = new CompletableFuture<>();
    Future<?> unused =
        reply.whenComplete(
            (answer, failure) -> {
              if (failure != null) {
                drop(session);
              }
            });
    threads.execute(
        () -> {
          try {
            Reply answer = exchange(session, entries);
            // First, as completing the reply sends the next request.
            giveBack(session);
            reply.complete(answer);
          } catch (Throwable thrown) {
            reply.completeExceptionally(thrown);
          }
        });
    return reply;
  }

  /** A truncate scans all keys. Each of its commands still has the usual limit. */
  @Override
  public Duration timeoutOf(List<Entry> entries, Duration usual) {
    return HashEncoder.truncated(entries.get(0)).isPresent()
        ? Collections.max(List.of(usual, TIME_TO_TRUNCATE))
        : usual;
  }

  @Override
  public void drained() {
    topology.requireNoFailover();
    if (evictions == null) {
      return;
    }
    Session session = take();
    try {
      session.onEachPrimary(evictions::look);
      giveBack(session);
    } catch (OutfallException e) {
      // All rows are acknowledged, and the next look counts for this one.
      drop(session);
    }
  }

  /** Counts all keys, since only a scan could tell those of one table. */
  @Override
  public OptionalLong countRows(TableName name, long most) {
    Session session = take();
    try {
      AtomicLong keys = new AtomicLong();
      session.onEachPrimary(primary -> keys.addAndGet(primary.dbSize()));
      giveBack(session);
      return OptionalLong.of(keys.get());
    } catch (OutfallException e) {
      // The user may lack the right, and the next write reports an outage.
      drop(session);
      return OptionalLong.empty();
    }
  }

  @Override
  public void close() {
    threads.shutdownNow();
    all.forEach(Session::close);
  }

  private Session take() {
    Session session =
        Objects.requireNonNullElseGet(idle.poll(), () -> new Session(endpoint, topology, timeout));
    all.add(session);
    return session;
  }

  /** After a failover, only a new connection finds the new primary. */
  private void giveBack(Session session) {
    if (session.isAtReplica()) {
      for (Session stale = session; stale != null; stale = idle.poll()) {
        drop(stale);
      }
    } else {
      idle.add(session);
    }
  }

  private void drop(Session session) {
    all.remove(session);
    session.close();
  }

  private static Reply exchange(Session session, List<Entry> entries) {
    Optional<String> truncated = HashEncoder.truncated(entries.get(0));
    if (truncated.isPresent()) {
      session.removeHashes(truncated.get());
      return Status.ACCEPTED;
    }
    Map<Integer, Status> failed = new HashMap<>();
    session
        .run(entries.stream().map(RowCommands::new).toList())
        .forEach((index, error) -> failed.put(index, Errors.statusOf(error)));
    return failed.isEmpty()
        ? Status.ACCEPTED
        : index -> failed.getOrDefault(index, Status.ACCEPTED);
  }
}
