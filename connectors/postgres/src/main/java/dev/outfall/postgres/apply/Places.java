package dev.outfall.postgres.apply;

import dev.outfall.postgres.client.PgSession;

/** Numbers the slots of a staging table in their order, so that ranges of it can be read. */
record Places(long count, long perPage) {
  static Places of(PgSession session, String table) {
    String sql =
        "SELECT max((ctid::text::point)[0]) + 1, max((ctid::text::point)[1]) FROM " + table;
    return session
        .list(sql, row -> new Places(row.getLong(1) * row.getLong(2), Math.max(1, row.getLong(2))))
        .get(0);
  }

  String ctid(long place) {
    return "(" + place / perPage + "," + (place % perPage + 1) + ")";
  }

  String between(long from, long to) {
    return "ctid >= '" + ctid(from) + "' AND ctid < '" + ctid(to) + "'";
  }
}
