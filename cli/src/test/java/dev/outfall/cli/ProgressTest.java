package dev.outfall.cli;

import static org.assertj.core.api.Assertions.assertThat;

import dev.outfall.api.TableName;
import dev.outfall.engine.Report;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.OptionalLong;
import java.util.stream.IntStream;
import org.junit.jupiter.api.Test;

class ProgressTest {
  @Test
  void plainProgressIsQuietAtFirstThenNamesFinishedTablesAndSpeaksEveryTenSeconds() {
    List<String> lines = new ArrayList<>();
    PlainProgress view = new PlainProgress(lines::add, lines::add);

    view.show(at(1, List.of(table("a", 1000), table("b", 100))));
    assertThat(lines).isEmpty();
    for (int second : new int[] {3, 10, 11}) {
      view.show(at(second, List.of(table("a", 1000), table("b", 250))));
    }

    assertThat(lines)
        .containsExactly(
            "a: 1,000 rows copied",
            "Copying, 10 s: 1,250 rows, 1 of 2 tables done",
            "  b: 250 rows, 25 rows/s, 30 s left");
  }

  @Test
  void liveProgressFitsTheWindowAndShowsTheTablesUnderWay() {
    List<Report.Table> tables =
        IntStream.range(0, 100)
            .mapToObj(i -> table(i + "_long".repeat(20), i < 50 ? 1000 : i == 70 ? 5 : 0))
            .toList();

    List<String> frame = new LiveProgress(new Output(List.of()), 10, 40).frame(at(1, tables));

    assertThat(frame).hasSize(8).allMatch(line -> line.length() < 40).endsWith("  and 94 more");
    assertThat(frame.get(1)).startsWith("  70_long").contains("5 rows");
  }

  @Test
  void aRunThatFollowsSaysOnceThatItIsCaughtUpAndThenNothingUntilRowsMove() {
    List<String> lines = new ArrayList<>();
    ProgressView view = new FollowProgress(new PlainProgress(lines::add, lines::add));

    for (int second = 1; second < 110; second++) {
      Report.Phase phase = second % 2 == 1 ? Report.Phase.WAITING : Report.Phase.COPYING;
      view.show(at(second, phase, List.of(table("a", second < 100 ? 10 : 20), table("b", 0)), 0));
    }

    assertThat(lines)
        .containsExactly(
            "Caught up with what the source has sent, after 10 rows. Waiting for more.",
            "Following, 1 min 40 s: 20 rows",
            "Caught up with what the source has sent, after 20 rows. Waiting for more.");
  }

  @Test
  void aRunThatWaitsToTryAgainIsNotCaughtUp() {
    List<String> lines = new ArrayList<>();
    ProgressView view = new FollowProgress(new PlainProgress(lines::add, lines::add));

    for (int second = 1; second < 15; second++) {
      view.show(at(second, Report.Phase.WAITING, List.of(table("a", 10)), second - 1));
    }

    assertThat(lines).containsExactly("Trying again, 10 s: 10 rows");
  }

  private static Report.Table table(String name, long rows) {
    return new Report.Table(
        TableName.of(name),
        TableName.of(name),
        1,
        rows,
        rows,
        0,
        0,
        OptionalLong.of(1000),
        rows == 1000);
  }

  private static Report at(int second, List<Report.Table> tables) {
    return at(second, Report.Phase.COPYING, tables, 0);
  }

  private static Report at(int second, Report.Phase phase, List<Report.Table> tables, long faults) {
    return new Report(
        "",
        phase,
        Duration.ofSeconds(second),
        List.of(new Report.Destination("", tables, Report.Committed.NOTHING, Optional.empty())),
        Optional.empty(),
        List.of(),
        Map.of(Report.FAULTS_IN_A_ROW, faults),
        Map.of(),
        Optional.empty());
  }
}
