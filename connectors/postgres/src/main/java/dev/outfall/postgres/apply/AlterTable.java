package dev.outfall.postgres.apply;

import dev.outfall.api.Special;
import dev.outfall.api.Widening;
import dev.outfall.api.sink.SchemaChange;
import dev.outfall.jdbc.Sql;
import dev.outfall.jdbc.sink.Alterations;
import dev.outfall.jdbc.sink.Redefinition;
import dev.outfall.postgres.catalog.Money;
import dev.outfall.postgres.catalog.PgTypes;
import dev.outfall.postgres.catalog.Relation;
import dev.outfall.postgres.client.PgNames;
import dev.outfall.postgres.client.PgSession;
import dev.outfall.postgres.stage.NewTables;
import dev.outfall.postgres.stage.Target;
import java.time.Instant;
import java.time.ZoneOffset;
import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import org.apache.arrow.vector.types.pojo.Field;

/** Alters an existing table as its source has changed, and for soft deletes. */
final class AlterTable {
  private AlterTable() {}

  /** Returns the statements that the table still needs. */
  static List<String> of(PgSession session, Target target, Relation table) {
    Alterations<Relation.Attribute> wanted =
        Alterations.of(table, target.changes(), target.policy());
    Map<String, String> values = literals(session, target);
    List<String> clauses = new ArrayList<>();
    // A default gives earlier rows their value without rewriting them.
    for (Field field : wanted.added()) {
      String name = PgNames.truncate(field.getName());
      clauses.add(
          "ADD "
              + Sql.quote(name)
              + " "
              + PgTypes.declared(field)
              + (values.containsKey(name) ? " DEFAULT " + values.get(name) : ""));
    }
    wanted.widened().forEach((column, field) -> widen(column, field).ifPresent(clauses::add));
    wanted.relaxed().forEach(column -> clauses.add("ALTER " + column.sql() + " DROP NOT NULL"));
    List<String> statements = new ArrayList<>();
    String alter = "ALTER TABLE " + target.sql() + " ";
    if (!clauses.isEmpty()) {
      statements.add(alter + String.join(", ", clauses));
    }
    values.forEach(
        (column, value) -> {
          Optional<Relation.Attribute> existing = table.column(column);
          if (existing.isEmpty()) {
            statements.add(alter + "ALTER " + Sql.quote(column) + " DROP DEFAULT");
          } else if (!existing.get().generated()) {
            statements.add(
                "UPDATE %s SET %s = %s"
                    .formatted(table.ownRows(), Sql.quote(existing.get().name()), value));
          }
        });
    return statements;
  }

  /** Returns the statements that come before those. */
  static List<String> redefining(
      PgSession session, Target target, Relation table, Redefinition wanted) {
    List<String> statements = new ArrayList<>(wanted.renames(target.sql()));
    if (!wanted.losesRows()) {
      return statements;
    }
    // Rows that others point at stay, and are converted, until the new ones take their place.
    if (!session.test(
        "SELECT true FROM pg_constraint WHERE confrelid = ?::regclass", target.sql())) {
      statements.add("TRUNCATE " + table.ownRows());
    }
    List<String> clauses = new ArrayList<>();
    for (Field field : wanted.retyped()) {
      clauses.add(
          "ALTER %1$s DROP DEFAULT, ALTER %1$s TYPE %2$s USING %1$s::text::%2$s"
              .formatted(Sql.quote(PgNames.truncate(field.getName())), PgTypes.declared(field)));
    }
    wanted
        .lackedByKey(table, target.resource())
        .forEach(
            field ->
                clauses.add("ADD " + Sql.quote(field.getName()) + " " + PgTypes.declared(field)));
    if (wanted.key().isPresent()) {
      session
          .first(
              "SELECT conname FROM pg_constraint WHERE conrelid = ?::regclass AND contype = 'p'",
              target.sql())
          .ifPresent(name -> clauses.add("DROP CONSTRAINT " + Sql.quote(name)));
    }
    if (!clauses.isEmpty()) {
      statements.add("ALTER TABLE " + target.sql() + " " + String.join(", ", clauses));
    }
    wanted
        .key()
        .filter(key -> !key.isEmpty())
        .ifPresent(key -> statements.add(NewTables.addKey(target.sql(), target)));
    return statements;
  }

  /** Returns, by column, the value of the earlier rows. */
  static Map<String, String> literals(PgSession session, Target target) {
    Map<String, String> values = new LinkedHashMap<>();
    for (SchemaChange change : target.changes()) {
      if (change instanceof SchemaChange.Filled filled) {
        values.put(PgNames.truncate(filled.field().getName()), literal(session, filled));
      }
    }
    return values;
  }

  private static String literal(PgSession session, SchemaChange.Filled filled) {
    Object value = filled.value();
    if (value == null) {
      return "NULL";
    }
    Object sent =
        value instanceof Instant instant
            ? instant.atOffset(ZoneOffset.UTC)
            : value instanceof Special ? value.toString() : value;
    String literal = session.first("SELECT quote_literal(?)", sent).orElseThrow();
    // As text, an amount would be read by the locale's own marks.
    return Money.SCALE.of(filled.field()).isPresent() ? literal + "::numeric" : literal;
  }

  private static Optional<String> widen(Relation.Attribute column, Field wanted) {
    Field now = PgTypes.TYPE.on(column.field(), column.type().base());
    String type = PgTypes.declared(wanted);
    if (type.equals("double precision") && column.type().base().equals("bigint")) {
      // A float would round the largest integers that are there.
      type = "numeric";
    } else if (Widening.holds(now, PgTypes.TYPE.on(withoutNotes(wanted), type))
        || !Widening.holds(PgTypes.TYPE.on(withoutNotes(wanted), type), now)) {
      return Optional.empty();
    }
    return Optional.of("ALTER " + Sql.quote(column.name()) + " TYPE " + type);
  }

  private static Field withoutNotes(Field field) {
    return PgTypes.field(field.getName(), PgTypes.natural(field), true);
  }
}
