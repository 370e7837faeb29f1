package dev.outfall.api.source;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.outfall.api.TableName;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.ValueSource;

class SelectionTest {
  @Test
  void theWorkTablesOfToolsArePickedOnlyByName() {
    List<TableName> own = Stream.of("users", "_notes_old", "users_new").map(TableName::of).toList();
    List<TableName> all = new ArrayList<>(own);
    Stream.of("_users_gho", "_users_20240101120000_del", "__users_new", "lhmn_users")
        .map(TableName::of)
        .forEach(all::add);
    all.add(TableName.of("repack", "log_16384"));

    assertThat(Selection.ALL.pick(all, List.of())).isEqualTo(own);
    assertThat(new Selection(List.of("*", "_users_gho"), Optional.empty()).pick(all, List.of()))
        .hasSize(4)
        .contains(TableName.of("_users_gho"));
  }

  private static final List<TableName> TABLES =
      List.of(
          new TableName("public", "orders", true),
          new TableName("public", "Orders", true),
          TableName.of("sales", "items"),
          TableName.of("_outfall_runs"),
          TableName.of("_outfall", "fence"));

  @ParameterizedTest
  @CsvSource({
    "orders, orders",
    "public.Orders, Orders",
    "SALES.ITEMS, sales.items",
    "sales.*, sales.items",
    "*, orders Orders sales.items",
    "o*s orders, orders",
    "recent, recent"
  })
  void namesAndWildcardsPickEachTableOnceAndViewsOnlyByName(String patterns, String picked) {
    assertThat(pick(patterns.split(" ")))
        .map(TableName::toString)
        .containsExactly(picked.split(" "));
  }

  @Test
  void withoutNamesAllOfTheUsersTablesArePicked() {
    assertThat(pick()).isEqualTo(TABLES.subList(0, 3));
  }

  @ParameterizedTest
  @ValueSource(strings = {"ordrs", "order.", "x*", "_outfall_runs"})
  void aNameThatMatchesNothingIsRefused(String pattern) {
    assertThatThrownBy(() -> pick(pattern))
        .hasMessageContainingAll(pattern, "The source has: orders");
  }

  @Test
  void aWildcardThatMatchesOnlyAViewSaysToNameIt() {
    assertThatThrownBy(() -> pick("rec*"))
        .hasMessageContainingAll("skips views", "--table recent.");
  }

  @Test
  void aQueryIsRefusedBesideTablesAndWithoutADatabase() {
    Optional<String> query = Optional.of("select 1");
    assertThatThrownBy(() -> new Selection(List.of("a"), query))
        .hasMessageContaining("--query and --table");
    assertThatThrownBy(() -> new Selection(List.of(), query).requireOnly(TableName.of("a")))
        .hasMessageContaining("needs a database");
  }

  private static List<TableName> pick(String... patterns) {
    return new Selection(List.of(patterns), Optional.empty())
        .pick(TABLES, List.of(TableName.of("recent")));
  }
}
