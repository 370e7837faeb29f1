package dev.outfall.mysql.decode;

import dev.outfall.mysql.catalog.MysqlColumn;

/**
 * A column as the rows in the log have it.
 *
 * @param width the bytes of each value, or of its length
 * @param prefixed whether a length comes first
 */
public record LoggedColumn(MysqlColumn column, int width, boolean prefixed) {}
