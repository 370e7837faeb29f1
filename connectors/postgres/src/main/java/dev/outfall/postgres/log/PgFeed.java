package dev.outfall.postgres.log;

import static java.nio.charset.StandardCharsets.UTF_8;
import static java.util.Objects.requireNonNull;

import dev.outfall.api.Checkpoint;
import dev.outfall.api.ErrorCode;
import dev.outfall.api.Option;
import dev.outfall.api.Options;
import dev.outfall.api.OutfallException;
import dev.outfall.api.VersionedBytes;
import dev.outfall.api.source.Capture;
import dev.outfall.api.source.ChangeLog;
import dev.outfall.api.source.Selection;
import dev.outfall.api.source.SourceContext;
import dev.outfall.api.source.SourceTable;
import dev.outfall.jdbc.log.LogFeed;
import dev.outfall.jdbc.log.Logs;
import dev.outfall.jdbc.source.TextColumns;
import dev.outfall.postgres.client.Locks;
import dev.outfall.postgres.client.PgNames;
import dev.outfall.postgres.client.PgSession;
import dev.outfall.postgres.client.Server;
import dev.outfall.postgres.source.Snapshot;
import java.time.Duration;
import java.time.Instant;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.Optional;
import java.util.OptionalLong;
import java.util.UUID;
import java.util.concurrent.atomic.AtomicLong;
import java.util.function.Consumer;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** Captures changes through logical replication, with a slot and a publication per pipeline. */
public final class PgFeed implements LogFeed {
  public static final Option<String> SLOT =
      Option.of(
          "slot",
          "up to 63 of a to z, 0 to 9 and _",
          "Under cdc, a slot of pgoutput to use instead of one that Outfall makes.",
          PgFeed::slotName);
  public static final Option<String> PUBLICATION =
      Option.text(
          "publication", "Under cdc, a publication to use instead of one that Outfall makes.");
  public static final Option<Duration> HEARTBEAT =
      Option.duration(
              "heartbeat", "Under cdc, how often an idle slot moves on and DDL is looked for.")
          .withDefault("10s");

  private static final int FAILOVER_SLOTS = 170_000;
  private static final int LONGEST_STEM = 30;

  private final Server server;
  private final Options options;
  private final TextColumns asText;
  private final Locks locks;
  private final String pipeline;
  private final List<Consumer<PgSession>> undo = new ArrayList<>();
  private @Nullable Names names;
  private @Nullable Attachment attachment;
  private @Nullable Snapshot readers;
  private volatile @Nullable WalStream stream;
  private volatile long safe;
  private volatile boolean uncommitted;
  // Where the slot begins, if this run made it.
  private long madeAt;

  private record Names(Slot slot, Publication publication) {}

  public PgFeed(Server server, Options options, TextColumns asText, String pipeline) {
    if (options.find(SLOT).isPresent() && options.find(PUBLICATION).isEmpty()) {
      throw new OutfallException(ErrorCode.USAGE, "the option slot needs the option publication")
          .hint("A slot can read only a publication that is older than itself. Create both.");
    }
    this.server = server;
    this.options = options;
    this.asText = asText;
    this.pipeline = pipeline;
    locks = new Locks(server);
  }

  @Override
  public List<SourceTable> attach(SourceContext context, Capture capture) {
    PgSession session = server.connect();
    Readiness.ofServer(session);
    Names own = names(session);
    Replication replication = new Replication(server, own.slot().name());
    LogCatalog catalog = new LogCatalog(session, locks, asText, capture.history());
    Attachment attached = Attachment.of(context, capture, catalog, replication, own.publication());
    attachment = attached;
    List<SourceTable> tables =
        catalog.ask(
            open -> {
              attached.check(open, own.slot(), own.publication());
              return attached.describe(open);
            });
    asText.refuseUnmatched();
    if (tables.isEmpty()) {
      throw Logs.noTables();
    }
    return tables;
  }

  @Override
  public Optional<Baseline> snapshot() {
    Attachment attached = requireNonNull(attachment);
    Publication publication = requireNonNull(names).publication();
    PgSession session = server.connect();
    if (publication.own()) {
      session.begin();
      if (!publication.exists(session)) {
        undo.add(publication::drop);
      }
      publication.hold(session, locks, attached.tables().values());
      uncommitted = attached.beginsAfresh();
      if (publication.hasCommitted(session) == uncommitted) {
        publication.noteCommitted(session, !uncommitted);
      }
      session.execute("COMMIT");
    }
    if (attached.fresh().isEmpty()) {
      session.close();
      return Optional.empty();
    }
    LogPoint point = attached.now().at(enterSnapshot(session, attached), Instant.now());
    Snapshot reader = new Snapshot(server, session, asText, attached.context());
    readers = reader;
    return Optional.of(
        new Baseline(
            session.qualifying(() -> attached.describeFresh(session, reader, point, publication)),
            point.lsn(),
            point.time()));
  }

  @Override
  public void stream(ChangeLog log) {
    Attachment attached = requireNonNull(attachment);
    Names own = requireNonNull(names);
    Capture capture = attached.capture();
    if (readers != null) {
      readers.close();
    }
    Map<Long, CapturedTable> tables = new LinkedHashMap<>();
    attached
        .tables()
        .forEach(
            (oid, state) -> {
              LogPosition position = requireNonNull(attached.positions().get(oid));
              tables.put(oid, new CapturedTable(state, position, capture, attached.catalog(), log));
            });
    LogPoint earliest = attached.earliest().orElseThrow();
    LogPoint start = attached.now().at(earliest.lsn(), earliest.time());
    long barrier = attached.points().mapToLong(LogPoint::lsn).max().orElseThrow();
    CatalogWatch watch =
        new CatalogWatch(tables, attached, own.publication(), options.get(HEARTBEAT));
    new LogReader(tables, start, barrier, readers != null, attached, watch, log)
        .read(
            () -> {
              WalStream started =
                  attached
                      .replication()
                      .start(own.slot().name(), own.publication().name(), start.lsn(), () -> safe);
              stream = started;
              return started;
            });
  }

  @Override
  public void acknowledge(Checkpoint checkpoint) {
    safe = points(checkpoint).mapToLong(LogPoint::lsn).min().orElseThrow();
    if (uncommitted) {
      try (PgSession session = server.connectAside()) {
        requireNonNull(names).publication().noteCommitted(session, true);
        uncommitted = false;
      } catch (OutfallException e) {
        // The commit stands, and the next one tries again.
      }
    }
  }

  @Override
  public void abandon() {
    if (!undo.isEmpty()) {
      server.close();
      try (PgSession session = server.connectAside()) {
        Slot slot = requireNonNull(names).slot();
        Replication.claimForTransaction(session.begin(), slot.name());
        // A run that was waiting may have come in between, and made the slot anew.
        if (slot.find(session).map(state -> state.confirmed() == madeAt).orElse(true)) {
          undo.forEach(step -> step.accept(session));
        }
        session.execute("COMMIT");
      }
    }
  }

  @Override
  public String describe(VersionedBytes position) {
    return Lsn.text(place(position));
  }

  @Override
  public long place(VersionedBytes position) {
    return LogPosition.read(Selection.QUERY, position).point().lsn();
  }

  @Override
  public long head(Checkpoint committed) {
    try (PgSession session = server.connectAside()) {
      return endOfLog(session);
    }
  }

  @Override
  public Lag lag(Checkpoint committed) {
    // The selected tables move together. One that was dropped or left out stays behind.
    LogPoint point = points(committed).max(Comparator.comparingLong(LogPoint::lsn)).orElseThrow();
    try (PgSession session = server.connectAside()) {
      Slot slot = names(session).slot();
      Optional<Slot.State> state = slot.find(session);
      // Only whether it is there: a live run may have moved it since the checkpoint was read.
      slot.check(state, OptionalLong.of(Long.MAX_VALUE));
      long bytes = Math.max(0, endOfLog(session) - point.lsn());
      Duration age = Duration.between(point.time(), Instant.now());
      return new Lag(
          bytes == 0 || age.isNegative() ? Duration.ZERO : age,
          bytes,
          state.orElseThrow().retainedBytes(),
          session.test("SELECT active FROM pg_replication_slots WHERE slot_name = ?", slot.name()));
    }
  }

  @Override
  public boolean servesCheckpoint() {
    try (PgSession session = server.connectAside()) {
      String name = ownName(session);
      return new Slot(name, true).find(session).isPresent()
          && new Publication(name, true).hasCommitted(session);
    }
  }

  /** Outfall's own go whatever the options name, since the run may have had others. */
  @Override
  public void release() {
    try (PgSession session = server.connectAside()) {
      Names given = names(session);
      String name = ownName(session);
      Replication.claimForTransaction(session.begin(), given.slot().name());
      if (given.slot().own() || !given.slot().name().equals(name)) {
        Replication.claimForTransaction(session, name);
        new Slot(name, true).drop(session);
      }
      if (given.publication().own() || !given.publication().name().equals(name)) {
        new Publication(name, true).drop(session);
      }
      session.execute("COMMIT");
    }
  }

  /** Makes sure that the server has heard the last acknowledgement, and ends the stream. */
  @Override
  public void close() {
    WalStream open = stream;
    if (open == null) {
      return;
    }
    try (open) {
      if (safe > 0) {
        open.report(false);
        try (PgSession session = server.connect()) {
          requireNonNull(names).slot().await(session, state -> state.confirmed() >= safe);
        }
      }
    } catch (OutfallException e) {
      // The checkpoint is what counts, and the next run tells the slot.
    }
  }

  /** Begins the session's transaction in a snapshot that ends at the returned point of the log. */
  private long enterSnapshot(PgSession session, Attachment attached) {
    Slot slot = requireNonNull(names).slot();
    boolean first = slot.own() && attached.beginsAfresh();
    boolean failover = session.version() >= FAILOVER_SLOTS;
    if (first) {
      // What a snapshot that was cut off left behind.
      slot.drop(session);
      undo.add(0, slot::drop);
    }
    AtomicLong lsn = new AtomicLong();
    Consumer<String> importer = id -> session.execute("SET TRANSACTION SNAPSHOT '" + id + "'");
    session.begin(
        Snapshot.READ_ONLY,
        () -> {
          // Locks come first: a table that is rewritten after the snapshot would read as empty.
          attached.fresh().forEach(table -> locks.take(session, table.sql(), Locks.Mode.READ));
          if (first) {
            Replication.Start start = attached.replication().createSlot(slot.name(), failover);
            madeAt = start.lsn();
            importer.accept(start.snapshot());
            lsn.set(start.lsn());
          } else {
            lsn.set(attached.replication().exportSnapshot(importer));
          }
        });
    return lsn.get();
  }

  /** Slots belong to the whole server, so the default name holds the database too. */
  private String ownName(PgSession session) {
    String database = session.first("SELECT current_database()").orElseThrow();
    String stem = pipeline.toLowerCase(Locale.ROOT).replaceAll("[^a-z0-9]+", "_");
    UUID hash = UUID.nameUUIDFromBytes((database + "\0" + pipeline).getBytes(UTF_8));
    return "outfall_%s_%016x"
        .formatted(PgNames.truncate(stem, LONGEST_STEM), hash.getLeastSignificantBits());
  }

  private Names names(PgSession session) {
    if (names == null) {
      String name = ownName(session);
      Optional<String> slot = options.find(SLOT);
      Optional<String> publication = options.find(PUBLICATION);
      names =
          new Names(
              new Slot(slot.orElse(name), slot.isEmpty()),
              new Publication(publication.orElse(name), publication.isEmpty()));
    }
    return names;
  }

  private static long endOfLog(PgSession session) {
    return Lsn.parse(session.first("SELECT pg_current_wal_lsn()").orElseThrow());
  }

  private static Stream<LogPoint> points(Checkpoint checkpoint) {
    return checkpoint.positions().entrySet().stream()
        .map(entry -> LogPosition.read(entry.getKey(), entry.getValue()).point());
  }

  private static String slotName(String text) {
    if (!text.matches("[a-z0-9_]{1,63}")) {
      throw new IllegalArgumentException("not a slot's name");
    }
    return text;
  }
}
