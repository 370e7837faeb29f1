package dev.outfall.migrate;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.outfall.migrate.Store.Kind;
import java.nio.file.Path;
import java.util.List;
import java.util.stream.Stream;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.api.parallel.Execution;
import org.junit.jupiter.api.parallel.ExecutionMode;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.Arguments;
import org.junit.jupiter.params.provider.MethodSource;

/** An application's statements work on its copy, from each database to each other. */
@Execution(ExecutionMode.CONCURRENT)
class ApplicationTest {
  @TempDir Path folder;

  static Stream<Arguments> pairs() {
    return Stream.of(Kind.values())
        .flatMap(from -> Stream.of(Kind.values()).map(to -> Arguments.of(from, to)));
  }

  @ParameterizedTest
  @MethodSource("pairs")
  void runsOnTheCopy(Kind from, Kind to) {
    Store copy = to.create(folder);
    MigrationReport report = Store.migrate(from.shop(folder).to(copy));

    assertRuns(copy, 4);
    assertThat(Store.left(report))
        .filteredOn(
            what ->
                !what.startsWith("collations of ")
                    && !what.startsWith("routine ")
                    && !what.equals("clause of customers.id")
                    && !what.matches("view .*open_orders"))
        .singleElement()
        .asString()
        .startsWith("trigger audit");
    assertThat(report.leftBehind())
        .anyMatch(each -> each.text().matches("(?is)create.*trigger .?audit.*"));
    if (from == to) {
      assertThat(copy.sql("select count(*) from open_orders")).isEqualTo("2");
    } else {
      assertThat(Store.left(report)).anyMatch(what -> what.matches("view .*open_orders"));
    }
    if (from != Kind.SQLITE) {
      assertThat(
              copy.sql(
                  switch (to) {
                    case POSTGRESQL ->
                        "select obj_description('customers'::regclass), col_description('customers'::regclass, 2)";
                    case SQLITE -> "select sql from sqlite_schema";
                    default -> "show create table customers";
                  }))
          .contains("People who buy", "How we reach them");
    }
  }

  /** Takes the number that the next customer must get. */
  static void assertRuns(Store copy, long next) {
    copy.sql("insert into customers (email) values ('new@x')");
    assertThat(
            copy.sql(
                "select id, name, opens from customers where email = 'new@x' and active and not vip and joined > '2020-01-01'"))
        .matches(next + "\\|it's nobody\\|09:00:00(\\.0+)?");
    copy.sql(
        "insert into orders (customer_id, quantity, cents) values (%s, 1000, 40000000)"
            .formatted(next));
    assertThat(
            copy.sql(
                "select status, total from orders where id > 2 and rebate = 0.5 and customer_id = "
                    + next))
        .isEqualTo("new|40000000000");
    for (String wrong :
        List.of(
            "insert into customers (email) values ('a@x')",
            "insert into customers (email) values ('no address')",
            "insert into orders (customer_id, cents) values (99999, 1)",
            "insert into orders (customer_id, cents, quantity) values (1, 1, 0)",
            "insert into orders (customer_id, cents, status) values (1, 0, 'sent')",
            "insert into orders (customer_id, cents, status) values (1, 1, 'lost')")) {
      assertThatThrownBy(() -> copy.sql(wrong), wrong)
          .hasMessageFindingMatch("(?i)constraint|duplicate|enum|truncated");
    }
    assertThat(
            copy.sql(
                "delete from customers where id = 1; select count(*) from orders where customer_id = 1"))
        .isEqualTo("0");
    assertThatThrownBy(() -> copy.sql("create index by_status on orders (status)"))
        .hasMessageContaining("by_status");
  }
}
