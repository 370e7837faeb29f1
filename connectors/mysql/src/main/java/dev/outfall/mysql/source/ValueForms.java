package dev.outfall.mysql.source;

import dev.outfall.api.ColumnBuilder;
import dev.outfall.api.ErrorCode;
import dev.outfall.api.FieldNote;
import dev.outfall.api.Option;
import dev.outfall.api.Options;
import dev.outfall.api.OutfallException;
import dev.outfall.api.Resource;
import dev.outfall.api.TableName;
import dev.outfall.jdbc.source.TextColumns;
import dev.outfall.mysql.catalog.Charsets;
import dev.outfall.mysql.catalog.InformationSchema;
import dev.outfall.mysql.catalog.Kind;
import dev.outfall.mysql.catalog.Listed;
import dev.outfall.mysql.catalog.MysqlColumn;
import dev.outfall.mysql.catalog.MysqlType;
import dev.outfall.mysql.client.MysqlSession;
import java.util.List;
import java.util.Map;
import java.util.concurrent.ConcurrentHashMap;
import org.apache.arrow.vector.types.pojo.Field;

/** The forms in which the user's options make values travel. */
public final class ValueForms {
  public static final Option<String> ZERO_DATES =
      Option.choice(
              "zero-dates",
              "What becomes of 0000-00-00, and of other days that no calendar has.",
              "keep",
              "null")
          .withDefault("keep");
  public static final Option<List<String>> AS_TEXT =
      Option.list("as-text", "Columns of dates, as column or table.column, that travel as text.");

  public final Charsets charsets;
  private final boolean zeroDatesAreNull;
  private final TextColumns asText;
  private final Map<TableName, Map<String, String>> defaults = new ConcurrentHashMap<>();
  private final Map<TableName, List<String>> labelled = new ConcurrentHashMap<>();

  ValueForms(Options options, Charsets charsets) {
    this.charsets = charsets;
    zeroDatesAreNull = options.get(ZERO_DATES).equals("null");
    asText = new TextColumns(options.find(AS_TEXT).orElse(List.of()));
  }

  public Resource resource(Catalog.Table table, List<String> key) {
    TableName name = table.name();
    labelled.put(name, table.labelled());
    return new Resource(name, table.columns().stream().map(c -> field(name, c)).toList(), key);
  }

  /** An enum passes for text in a query, and where the catalog cannot spell its labels. */
  boolean passesForText(TableName table, MysqlColumn column) {
    return column.type().kind().family == Kind.Family.TEXT
        && labelled.getOrDefault(table, List.of()).contains(column.name());
  }

  public Field field(TableName table, MysqlColumn column) {
    boolean date = column.type().kind().isDate();
    boolean text = asText.includes(table, column.name());
    if (text && !date) {
      throw new OutfallException(
              ErrorCode.USAGE, "as-text names \"" + column.name() + "\", which holds no dates")
          .hint("Change its type with --cast.")
          .about(table);
    }
    boolean nullable = column.nullable() || (date && zeroDatesAreNull && !text);
    Field field = column.type().field(column.name(), nullable, text);
    if (passesForText(table, column)) {
      field = FieldNote.BASE_TYPE.on(field, "enum");
    }
    String given = defaults.getOrDefault(table, Map.of()).get(column.name());
    return given == null ? field : FieldNote.DEFAULT.on(field, given);
  }

  /** Gives a table's fields their defaults from now on, and says whether those have changed. */
  public boolean learnDefaults(MysqlSession session, Listed table) {
    Map<String, String> now = new InformationSchema(session).defaults(table);
    return !now.equals(defaults.put(table.name(), now));
  }

  /** Takes the type in which the server sends the values. */
  public ValueWriter writer(ColumnBuilder out, MysqlType sent) {
    return new ValueWriter(out, sent, charsets.decoder(sent.charset()), zeroDatesAreNull);
  }

  public void refuseUnmatched() {
    asText.refuseUnmatched();
  }
}
