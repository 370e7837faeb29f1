package dev.outfall.mysql.source;

import dev.outfall.api.Resource;
import dev.outfall.api.TableName;
import dev.outfall.jdbc.schema.Lexer;
import dev.outfall.mysql.catalog.Charsets;
import dev.outfall.mysql.catalog.Listed;
import dev.outfall.mysql.catalog.MysqlColumn;
import dev.outfall.mysql.client.MysqlSession;
import dev.outfall.mysql.client.Wire;
import java.util.List;
import java.util.Map;
import java.util.Optional;

/**
 * A statement of the user's, and the columns that the server says it yields.
 *
 * @param labelled the names of the enums and sets, which it describes as text
 */
record UserQuery(String sql, List<MysqlColumn> columns, List<String> labelled) {

  static UserQuery describe(MysqlSession session, Charsets charsets, String written) {
    // It must mean what it would in the user's own client, whose sql_mode is the server's.
    String mode = session.first("SELECT @@global.sql_mode").orElse("");
    String sql =
        Lexer.mysql(mode.contains("ANSI_QUOTES"), !mode.contains("NO_BACKSLASH_ESCAPES"))
            .withStandardTexts(written)
            .strip()
            .replaceFirst("[;\\s]+$", "");
    Wire wire = new Wire(session);
    wire.execute("SET character_set_results = NULL");
    Result result = new Result(wire, charsets, sql);
    result.close();
    wire.execute("SET character_set_results = utf8mb4");
    // An outer join makes NULL of columns that the server still calls NOT NULL.
    return new UserQuery(
        sql,
        result.columns().stream()
            .map(column -> new MysqlColumn(column.column().name(), column.type(), true))
            .toList(),
        result.columns().stream()
            .filter(ResultColumn::labelled)
            .map(column -> column.column().name())
            .toList());
  }

  TableRows rows(TableName name, Snapshot snapshot, ValueForms forms) {
    Listed view = new Listed(name, "VIEW", "", false, 0, 0);
    Catalog.Table table = new Catalog.Table(view, columns, Map.of(), labelled);
    Resource resource = forms.resource(table, List.of());
    return new TableRows(snapshot, forms, resource, table, Optional.of(this), Optional.empty());
  }
}
