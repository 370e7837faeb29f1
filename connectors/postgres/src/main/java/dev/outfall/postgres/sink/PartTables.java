package dev.outfall.postgres.sink;

import static java.nio.charset.StandardCharsets.UTF_8;
import static java.util.stream.Collectors.joining;

import dev.outfall.api.ErrorCode;
import dev.outfall.api.OutfallException;
import dev.outfall.api.sink.Epoch;
import dev.outfall.api.sink.SinkContext;
import dev.outfall.jdbc.Session;
import dev.outfall.postgres.client.PgSession;
import dev.outfall.postgres.client.Server;
import java.net.URLDecoder;
import java.net.URLEncoder;
import java.time.Instant;
import java.util.List;
import java.util.Optional;
import java.util.UUID;
import java.util.function.Predicate;
import java.util.regex.Matcher;
import java.util.regex.Pattern;

/**
 * The tables in which a cluster's writers stage. Each one's comment says whose it is, so that what
 * will never commit can be found. The clean-up of {@link Staging} does not match their names.
 */
final class PartTables {
  private static final String PREFIX = "_outfall_part_";

  private static final int DROPS_PER_TRANSACTION = 32;
  private static final Pattern NOTE =
      Pattern.compile(
          "Staged by Outfall \\(1\\): pipeline (\\S*) lineage (\\S*) epoch (\\d{1,19}) (stream|batch) at (\\d{1,18})");
  private static final String ALL =
      """
      SELECT nspname, relname, obj_description(c.oid, 'pg_class')
      FROM pg_class c JOIN pg_namespace n ON n.oid = relnamespace
      WHERE relname ~ '^_outfall_part_[0-9a-f]{32}$' AND relkind = 'r'
        AND pg_has_role(relowner, 'USAGE')""";

  /** One such table, and the earliest epoch in which it can commit. */
  record Found(Stage.Table table, Epoch epoch, boolean checkpointed, Instant stagedAt) {
    boolean isOf(String pipeline) {
      return epoch.pipeline().equals(pipeline);
    }
  }

  private PartTables() {}

  static Stage.Table newTable(String schema) {
    return new Stage.Table(schema, PREFIX + UUID.randomUUID().toString().replace("-", ""));
  }

  /** Finds a schema to stage in. The table's own may not exist before the commit. */
  static String schemaFor(Destination destination, Target target) {
    PgSession session = destination.session();
    return NewTables.mayCreateIn(session, target.schema())
        ? target.schema()
        : destination
            .ownSchema()
            .orElseThrow(
                () ->
                    new OutfallException(
                            ErrorCode.ACCESS_DENIED,
                            "the user may create no table in which to stage rows")
                        .hint(
                            "Grant CREATE on a schema. A job with many writers cannot use temporary tables."));
  }

  static void create(
      PgSession session, Stage.Table table, String columns, SinkContext context, Epoch epoch) {
    // Encoded, the names hold no blank and no quote.
    session.execute(
        """
        CREATE TABLE %s (%s) WITH (autovacuum_enabled = off);
        COMMENT ON TABLE %1$s IS 'Staged by Outfall (1): pipeline %s lineage %s epoch %s %s at %s'"""
            .formatted(
                table.sql(),
                columns,
                URLEncoder.encode(epoch.pipeline(), UTF_8),
                URLEncoder.encode(epoch.lineage(), UTF_8),
                epoch.number(),
                context.checkpointed() ? "stream" : "batch",
                context.clock().instant().getEpochSecond()));
  }

  /** Lists those that this user may drop. */
  static List<Found> list(PgSession session) {
    Session.RowReader<Optional<Found>> reader =
        row -> {
          Matcher note = NOTE.matcher(String.valueOf(row.getString(3)));
          if (!note.matches()) {
            return Optional.empty();
          }
          Epoch epoch =
              new Epoch(
                  URLDecoder.decode(note.group(1), UTF_8),
                  URLDecoder.decode(note.group(2), UTF_8),
                  Long.parseLong(note.group(3)));
          return Optional.of(
              new Found(
                  new Stage.Table(row.getString(1), row.getString(2)),
                  epoch,
                  note.group(4).equals("stream"),
                  Instant.ofEpochSecond(Long.parseLong(note.group(5)))));
        };
    return session.query(ALL, reader).stream().flatMap(Optional::stream).toList();
  }

  /** Keeps the tables from being dropped until the transaction ends, and refuses a missing one. */
  static void hold(PgSession session, List<Stage.Table> tables) {
    try {
      if (!tables.isEmpty()) {
        session.execute("LOCK " + names(tables) + " IN ACCESS SHARE MODE");
      }
    } catch (OutfallException e) {
      if (e.code() != ErrorCode.NOT_FOUND) {
        throw e;
      }
      throw new OutfallException(
              ErrorCode.INTEGRITY,
              "rows that were staged for this commit are gone (" + e.reason() + ")",
              e)
          .hint("Write them again from the source, and leave tables named " + PREFIX + "* alone.");
    }
  }

  /** Drops tables, in transactions of their own. It passes over one that is in use. */
  static void drop(PgSession session, List<Stage.Table> tables) {
    for (int from = 0; from < tables.size(); from += DROPS_PER_TRANSACTION) {
      List<Stage.Table> some =
          tables.subList(from, Math.min(tables.size(), from + DROPS_PER_TRANSACTION));
      if (!dropIfFree(session, some) && some.size() > 1) {
        some.forEach(table -> dropIfFree(session, List.of(table)));
      }
    }
  }

  /** Drops some over a new connection, since the others may be broken. */
  static void dropAside(Server server, Predicate<Found> which) {
    try (PgSession session = server.connectAside()) {
      drop(session, list(session.begin()).stream().filter(which).map(Found::table).toList());
    }
  }

  /** A backup or a lost writer may hold a table for hours, and a later commit comes back to it. */
  private static boolean dropIfFree(PgSession session, List<Stage.Table> tables) {
    boolean dropped = true;
    try {
      session.execute(
          "SET LOCAL lock_timeout = 20; SET LOCAL synchronous_commit = off; DROP TABLE IF EXISTS "
              + names(tables)
              + "; COMMIT");
    } catch (OutfallException e) {
      if (e.code() != ErrorCode.LOCK_TIMEOUT) {
        throw e;
      }
      session.execute("ROLLBACK");
      dropped = false;
    }
    session.begin();
    return dropped;
  }

  private static String names(List<Stage.Table> tables) {
    return tables.stream().map(Stage.Table::sql).collect(joining(", "));
  }
}
