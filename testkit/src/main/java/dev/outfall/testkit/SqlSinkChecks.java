package dev.outfall.testkit;

import static dev.outfall.testkit.Row.delete;
import static dev.outfall.testkit.Row.row;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;
import static org.assertj.core.api.Assertions.catchThrowableOfType;

import dev.outfall.api.ColumnType;
import dev.outfall.api.OutfallException;
import dev.outfall.api.sink.Commit;
import dev.outfall.api.sink.Epoch;
import dev.outfall.api.sink.WriteMode;
import java.math.BigDecimal;
import java.util.Arrays;
import java.util.List;
import java.util.Queue;
import java.util.function.Consumer;

/** What the sinks of all SQL databases do alike. A child's version points at an item. */
final class SqlSinkChecks {
  private static final String COLUMNS =
      "region VARCHAR(20) NOT NULL, version BIGINT, note VARCHAR(20)";
  private static final String FAMILY =
      """
      CREATE TABLE items (id BIGINT PRIMARY KEY, %1$s);
      CREATE TABLE children (id BIGINT PRIMARY KEY, %1$s, FOREIGN KEY (version) REFERENCES items (id));
      INSERT INTO items VALUES (1, 'north', 1, 'old'), (2, 'north', 1, 'old');
      INSERT INTO children VALUES (10, 'north', 1, 'old');
      """
          .formatted(COLUMNS);
  private static final Table ITEMS = Table.of(WriteMode.MERGE, "id");
  private static final Table CHILDREN = ITEMS.named("children");

  private SqlSinkChecks() {}

  static void addTo(Checklist list) {
    list.addBoth("an epoch that was not prepared is refused", SqlSinkChecks::unprepared);
    list.add("a key needs a unique index, and the advice makes one", SqlSinkChecks::noIndex);
    list.add("replace keeps views, indexes and foreign keys", SqlSinkChecks::replacesAParent);
    list.add("a parent and its children are replaced together", SqlSinkChecks::replacesBoth);
    list.addCheckpointed("foreign keys hold for an epoch as a whole", SqlSinkChecks::anyOrder);
    list.add("a row that breaks a constraint is a bad row", SqlSinkChecks::badRows);
    list.add("defaults fill absent columns, and never a NULL", SqlSinkChecks::defaults);
    list.add("a version in a column of text goes by its value", SqlSinkChecks::versionInText);
  }

  private static void unprepared(Trial trial) {
    trial.seed(ITEMS, row(1, "a"));
    Attempt attempt = trial.open();
    attempt.apply(ITEMS, row(2, "b"));
    Commit prepared = attempt.prepare();
    Epoch other = new Epoch(Trial.PIPELINE, prepared.epoch().lineage(), 99);
    assertThat(refusal(() -> attempt.commit(new Commit(other, List.of(), prepared.checkpoint()))))
        .hasMessageContaining("this run did not prepare commit  99");
    attempt.abort();
    trial.expect(ITEMS, row(1, "a"));
  }

  private static void noIndex(Trial trial) {
    trial.execute("CREATE TABLE items (id BIGINT, " + COLUMNS + ");");
    String message =
        String.valueOf(refused(trial, attempt -> attempt.apply(ITEMS, row(1, "a"))).getMessage());
    assertThat(message).contains("needs a unique index on exactly the key");
    trial.execute(message.substring(message.indexOf("add one: ") + "add one: ".length()));
    trial.seed(ITEMS, row(1, "a"));
    trial.expect(ITEMS, row(1, "a"));
  }

  private static void replacesAParent(Trial trial) {
    Table items = ITEMS.under(WriteMode.REPLACE);
    trial.execute(
        FAMILY
            + "CREATE VIEW seen AS SELECT * FROM items; CREATE UNIQUE INDEX by_note ON items (note, id);");
    trial.seed(items, row(1, "new"), row(3, "new"));
    refused(trial, attempt -> attempt.apply(items, row(3, "newer")));
    trial.expect(items.named("seen"), row(1, "new"), row(3, "new"));
    trial.expect(CHILDREN, row(10, "old"));
    assertThatThrownBy(() -> trial.execute("CREATE INDEX by_note ON items (note);"))
        .as("the index is still there")
        .hasMessageContaining("by_note");
  }

  private static void replacesBoth(Trial trial) {
    trial.execute(FAMILY);
    try (Attempt attempt = trial.open()) {
      attempt.ensure(ITEMS.under(WriteMode.REPLACE));
      attempt.apply(CHILDREN.under(WriteMode.REPLACE), row(11, "new").at(3));
      attempt.apply(ITEMS.under(WriteMode.REPLACE), row(3, "new"));
      attempt.commit();
    }
    refused(trial, attempt -> attempt.apply(CHILDREN, row(12, "orphan").at(1)));
    trial.expect(ITEMS, row(3, "new"));
    trial.expect(CHILDREN, row(11, "new").at(3));
  }

  private static void anyOrder(Trial trial) {
    trial.execute(FAMILY);
    try (Attempt attempt = trial.open()) {
      attempt.ensure(ITEMS);
      attempt.apply(CHILDREN, row(11, "new").at(3));
      attempt.apply(ITEMS, delete(1), row(3, "new"));
      attempt.apply(CHILDREN, delete(10));
      attempt.commit();
    }
    refused(trial, attempt -> attempt.apply(ITEMS, delete(3)));
    trial.expect(ITEMS, row(2, "old"), row(3, "new"));
    trial.expect(CHILDREN, row(11, "new").at(3));
  }

  private static void badRows(Trial trial) {
    trial.execute(
        """
        CREATE TABLE parents (id BIGINT PRIMARY KEY); INSERT INTO parents VALUES (1);
        CREATE TABLE items (id BIGINT PRIMARY KEY, region VARCHAR(20) CHECK (region <> 'west'),
          version BIGINT, note VARCHAR(20) NOT NULL UNIQUE, FOREIGN KEY (version) REFERENCES parents (id));
        INSERT INTO items VALUES (1, 'north', 1, 'a');
        """);
    try (Attempt attempt = trial.attempt(trial.seat())) {
      Queue<Long> rejected = attempt.context.tolerateBadRows();
      attempt.open();
      attempt.apply(
          ITEMS.under(WriteMode.APPEND),
          row(1, "b"),
          row(2, "c"),
          row(3, "d").in("west"),
          row(4, null),
          row(5, "a"),
          row(6, "e").at(2),
          row(7, "f"));
      attempt.commit();
      assertThat(rejected).containsExactlyInAnyOrder(1L, 3L, 4L, 5L, 6L);
    }
    trial.expect(ITEMS, row(1, "a"), row(2, "c"), row(7, "f"));
  }

  private static void defaults(Trial trial) {
    trial.execute(
        """
        CREATE TABLE items (id BIGINT PRIMARY KEY, region VARCHAR(20) NOT NULL DEFAULT 'south',
          version BIGINT DEFAULT 7, note VARCHAR(20) DEFAULT 'none');
        """);
    trial.writeValues(ITEMS.holding(Row.FIELDS.get(3)), List.of(Arrays.asList(1L, null)));
    trial.expect(ITEMS, row(1, null).in("south").at(7));
  }

  private static void versionInText(Trial trial) {
    trial.execute(
        """
        CREATE TABLE items (id BIGINT PRIMARY KEY, region VARCHAR(20), version VARCHAR(20), note VARCHAR(20));
        INSERT INTO items VALUES (1, 'north', '9', 'old'), (2, 'north', '10', 'old'), (3, 'north', '-2', 'old');
        """);
    Table items = ITEMS.ruledBy("version");
    trial.seed(items, row(1, "new").at(10), row(2, "new").at(9), row(3, "new").at(-1));
    trial.expect(items, row(1, "new").at(10), row(2, "old").at(10), row(3, "new").at(-1));

    trial.writeValues(
        items.holding(ColumnType.NUMBER.field("version", true), Row.FIELDS.get(3)),
        List.of(
            List.of(1L, new BigDecimal("9.75"), "lower"),
            List.of(2L, new BigDecimal("100"), "higher"),
            List.of(3L, new BigDecimal("-1.5"), "lower")));
    trial.expect(items, row(1, "new").at(10), row(2, "higher").at(100), row(3, "new").at(-1));
  }

  private static OutfallException refused(Trial trial, Consumer<Attempt> work) {
    Attempt attempt = trial.open();
    OutfallException error =
        refusal(
            () -> {
              work.accept(attempt);
              attempt.commit();
            });
    attempt.abort();
    return error;
  }

  private static OutfallException refusal(Runnable work) {
    OutfallException error = catchThrowableOfType(OutfallException.class, work::run);
    assertThat(error).as("the refusal").isNotNull();
    return error;
  }
}
