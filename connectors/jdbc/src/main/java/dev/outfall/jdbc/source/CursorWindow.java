package dev.outfall.jdbc.source;

import dev.outfall.api.ColumnType;
import dev.outfall.api.ErrorCode;
import dev.outfall.api.OutfallException;
import dev.outfall.api.Resource;
import dev.outfall.api.sink.WritePolicy;
import dev.outfall.api.source.Resume;
import dev.outfall.api.source.RowWriter;
import java.util.ArrayDeque;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.Deque;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.function.Function;
import java.util.function.LongToIntFunction;
import org.jspecify.annotations.Nullable;

/**
 * Picks the new rows of a {@link CursorPoll}, and moves its position. A row may commit late, below
 * or beside the highest cursor that was read. So the position keeps a window of the latest rows, as
 * hashes, which each poll reads again. Rows leave it when {@link Lateness} has passed and no
 * transaction that was open when they were read still is.
 *
 * <p>Rows whose cursor is ahead of the source's clock are delivered, but do not move the position:
 * they stay in the window until the clock has passed them.
 */
public final class CursorWindow implements CursorFilter {
  /** The rows that an open transaction can keep in the window. */
  static final int HELD_ROWS = 250_000;

  static final int MAX_TIES = 5_000_000;
  private static final int MOST_AHEAD = 1_000_000;

  // Fewer rows may well all have been updated.
  private static final int LEAST_PROOF = 1_000;
  // But seldom just as their server was restarted, or their table made anew.
  private static final int PROOF_AFTER_RESTART = 3;
  private static final long NEVER = Long.MAX_VALUE;

  private final CursorPoll poll;
  private final RowWriter out;
  private final List<String> hashed;
  private final Rereading before;
  private final NullCursors nulls;

  private final boolean hashesLost;
  private final boolean keyless;
  // An earlier release let the highest value pass the clock.
  private final boolean lastWasAhead;
  // Null unless the poll catches up with another destination.
  private final @Nullable LongToIntFunction seenByGoal;
  private final long now;
  private final Horizon horizon;
  private final List<Ahead> ahead = new ArrayList<>();
  // Of the stored rows that were ahead: how many, and how many this poll has yet to meet.
  private final int wereAhead;
  private int unmet;
  private boolean inLocalTime;
  private final Map<String, Long> open = new HashMap<>();
  private final SeenRows rows = new SeenRows();
  private final Deque<Group> groups = new ArrayDeque<>();
  private long openSince = NEVER;
  private long writingSince = NEVER;
  // The latest group with a row that was read before any open transaction, or any writer, began.
  private long beforeOpen = Long.MIN_VALUE;
  private long beforeWriting = Long.MIN_VALUE;
  private Optional<String> floor;
  private Optional<String> last;
  private Optional<String> top = Optional.empty();
  private int undeclared;
  private boolean moved;

  private boolean warnedOfOpen;
  private boolean warnedOfAhead;

  private record Ahead(long rank, String value, long hash) {}

  /** The rows that share one value of the cursor. */
  private static final class Group {
    final long rank;
    final String value;
    int size;

    Group(long rank, String value) {
      this.rank = rank;
      this.value = value;
    }
  }

  CursorWindow(CursorPoll poll, WritePolicy policy, RowWriter out) {
    this.poll = poll;
    this.out = out;
    hashed = poll.hashedColumns(policy);
    boolean sameHashes = poll.stored().map(old -> old.hashed().equals(hashed)).orElse(true);
    // A keyed mode takes the window again without harm. Append can only go by the cursor.
    hashesLost = !sameHashes && !policy.mode().needsKey();
    before =
        new Rereading(
            poll.stored()
                .filter(old -> sameHashes)
                .map(CursorPosition::seen)
                .orElseGet(SeenRows::new));
    nulls = new NullCursors(poll, policy, sameHashes);
    seenByGoal = poll.goal().map(goal -> goal.seen().matcher()).orElse(null);
    if (hashesLost && seenByGoal != null) {
      throw Resume.misfit(
          poll.resource().name(), "it lost a column while one destination was behind another");
    }
    long polledAt = poll.stored().map(CursorPosition::polledAt).orElse(0L);
    now = Math.max(poll.resume().now().toEpochMilli(), polledAt + 1);
    Resource resource = poll.resource();
    horizon =
        new Horizon(
            poll.clock(), ColumnType.of(resource.fields().get(resource.indexOf(poll.cursor()))));
    wereAhead = poll.stored().map(old -> old.seen().ahead()).orElse(0);
    if (hashesLost && wereAhead > 0) {
      throw Resume.misfit(
          resource.name(),
          "it lost a column while rows were ahead of the clock, so those would arrive again");
    }
    unmet = sameHashes ? wereAhead : 0;
    floor = poll.floor();
    floor.ifPresent(horizon::passed);
    if (floor.filter(horizon::isFarAhead).isPresent()) {
      throw new OutfallException(
              ErrorCode.CONFLICT,
              "its checkpoint is ahead of the source's clock, so rows may have been missed")
          .about(resource.name())
          .hint(
              "Copy it afresh: outfall reset with the same arguments and --table "
                  + resource.name()
                  + ".");
    }
    last = poll.last().filter(value -> !horizon.isFarAhead(value));
    lastWasAhead = !last.equals(poll.last());
    keyless = policy.key().isEmpty();
    moved =
        poll.isFirst()
            || !sameHashes
            || lastWasAhead
            || poll.survey().supersedes(poll.stored().orElseThrow().survey());
    Map<String, Long> known = poll.stored().map(CursorPosition::open).orElse(Map.of());
    for (OpenTransaction transaction : poll.open()) {
      long since =
          transaction.equals(OpenTransaction.UNLISTED)
              ? known.values().stream().reduce(now, Math::min)
              : known.getOrDefault(
                  transaction.id(), known.getOrDefault(OpenTransaction.UNLISTED.id(), now));
      open.put(transaction.id(), since);
      openSince = Math.min(openSince, since);
      writingSince = transaction.writes() ? Math.min(writingSince, since) : writingSince;
    }
    if (hashesLost) {
      poll.warn(
          "now tells its rows apart by other columns, so this once it reads only past "
              + quoted(last));
    }
  }

  /** Returns what takes the rows whose cursor is NULL, which come before all others. */
  public NullCursors nulls() {
    return nulls;
  }

  @Override
  public boolean accept(long rank, String value, boolean marked, long hash) {

    if (seenByGoal != null) {
      boolean covered = !marked || seenByGoal.applyAsInt(hash) >= 0;
      return covered && before.seenAt(rank, hash) < 0;
    }
    boolean begins = groups.isEmpty() || groups.getLast().rank != rank;
    // Only past the old window, which the position could not otherwise replace.
    if (begins
        && marked
        && unmet == 0
        && ahead.isEmpty()
        && undeclared >= poll.resume().chunkRows()) {
      refuseChanging();
      advance();
    }
    long seenAt = seenAt(rank, marked, hash);
    unmet -= seenAt == SeenRows.AHEAD ? 1 : 0;
    undeclared += seenAt < 0 ? 1 : 0;
    boolean isAhead = begins && isAhead(value, marked);
    if (seenAt < 0 && (!marked || (isAhead && unmet > 0))) {
      before.late();
    }
    if (isAhead) {
      holdAhead(new Ahead(rank, value, hash));
    } else {
      pass(rank, value, marked, hash, seenAt < 0 || seenAt == SeenRows.AHEAD ? now : seenAt);
    }
    return seenAt < 0;
  }

  /** Comes after the last row, with {@link TableCursor#highestBelow}. */
  void finish(Function<String, Optional<String>> highestBelow) {
    if (seenByGoal != null) {
      return;
    }
    refuseChanging();
    if (groups.isEmpty() && ahead.isEmpty() && poll.isById() && floor.isPresent()) {
      noteTop(highestBelow.apply(floor.get()));
    }
    moved |= nulls.moved() || unmet > 0 || ahead.size() != wereAhead;
    if (groups.isEmpty()
        && ahead.isEmpty()
        && poll.stored().filter(old -> old.seen().size() > wereAhead).isPresent()) {
      moved = true;
      poll.warn(
          "no longer has the rows up to "
              + quoted(last)
              + "; if it starts over below that, reset it");
    }
    if (moved || undeclared > 0) {
      advance();
    }
  }

  /** All of the latest rows are gone. Ids may now be given out again, below the floor. */
  private void noteTop(Optional<String> highest) {
    CursorPosition stored = poll.stored().orElseThrow();
    if (highest.isPresent()
        && stored.seen().size() >= PROOF_AFTER_RESTART
        && poll.survey().isRemade(stored.survey())) {
      throw ServerHistory.rewound(
          poll.resource().name(),
          "it was made anew with its older rows, but none of the latest that were read");
    }
    top = Optional.of(highest.orElse(""));
    moved |= !top.equals(stored.top());
  }

  /** Returns when a row was first read, or -1 if it is new. */
  private long seenAt(long rank, boolean pastLast, long hash) {
    if (pastLast) {
      return unmet == 0 ? -1 : before.seenAt(rank, hash);
    }
    return hashesLost ? now : before.seenAt(rank, hash);
  }

  private boolean isAhead(String value, boolean pastLast) {
    if (!ahead.isEmpty()) {
      return true;
    }
    return (pastLast && !inLocalTime) ? horizon.isAhead(value) : horizon.isFarAhead(value);
  }

  /** Without a key, a row whose values have changed would pass for another. */
  private void refuseChanging() {
    boolean restarted =
        poll.stored().filter(old -> poll.survey().mayFollowRestore(old.survey())).isPresent();
    if ((restarted || poll.floor().isPresent())
        && poll.isById()
        && before.showsOthers(
            restarted ? PROOF_AFTER_RESTART : Math.max(LEAST_PROOF, poll.lateness().rows()))) {
      throw ServerHistory.rewound(
          poll.resource().name(),
          "all of the latest rows that were read have given their ids to others");
    } else if (keyless && before.showsChange()) {
      throw new OutfallException(
              ErrorCode.CONFLICT,
              "rows that were read before have other values now, as %s, so they would arrive again"
                  .formatted(poll.computed() ? "with now()" : "after an update"))
          .about(poll.resource().name())
          .hint(
              poll.computed()
                  ? "Name the columns that identify a row with --key, and pass --write append."
                  : "Name the columns that identify a row with --key. If none do, empty the copy and run outfall reset with the same arguments and --table "
                      + poll.resource().name()
                      + ".");
    }
  }

  private void holdAhead(Ahead row) {
    if (!warnedOfAhead && horizon.isFarAhead(row.value)) {
      warnedOfAhead = true;
      poll.warn("has rows whose cursor is in the future; each poll reads them again");
    }
    ahead.add(row);
    if ((ahead.size() > poll.lateness().rows() && horizon.mayBeLocalTime(row.value))
        || (ahead.size() > HELD_ROWS && horizon.isOfNumbers())) {
      // So many are no strays: the cursor is kept in a zone east of UTC, or counts something else.
      inLocalTime = true;
      horizon.trustNumbers();
      ahead.forEach(each -> pass(each.rank, each.value, true, each.hash, now));
      ahead.clear();
    } else if (ahead.size() > MOST_AHEAD) {
      throw new OutfallException(
              ErrorCode.UNSUPPORTED, "the cursor of over " + MOST_AHEAD + " rows is in the future")
          .hint("Name a column that says when a row was written with --cursor.");
    }
  }

  private void pass(long rank, String value, boolean pastLast, long hash, long seenAt) {
    if (groups.isEmpty() || groups.getLast().rank != rank) {
      groups.add(new Group(rank, value));
      horizon.passed(value);
      last = pastLast || lastWasAhead ? Optional.of(value) : last;
    }
    remember(rank, hash, seenAt);
  }

  private void remember(long rank, long hash, long seenAt) {
    rows.add(hash, seenAt);
    if (++groups.getLast().size > MAX_TIES) {
      throw new OutfallException(
              ErrorCode.UNSUPPORTED, "over " + MAX_TIES + " rows share one value of the cursor")
          .hint("Name a finer column with --cursor.");
    }
    beforeOpen = seenAt < openSince ? rank : beforeOpen;
    beforeWriting = seenAt < writingSince ? rank : beforeWriting;
    boolean ripe = seenAt < Math.min(openSince, now - poll.lateness().time().toMillis());
    // A few stay, as proof of a restore.
    int kept = poll.isById() ? PROOF_AFTER_RESTART : 1;
    while (groups.size() > 1 && ((ripe && groups.size() > kept) || firstMayGo())) {
      rows.dropFirst(groups.removeFirst().size);
      floor = Optional.of(groups.getFirst().value);
      moved = true;
    }
  }

  private boolean firstMayGo() {
    Group first = groups.getFirst();
    int behind = rows.size() - first.size;
    if (behind < poll.lateness().rows()) {
      return false;
    } else if (first.rank < beforeOpen) {
      return true;
    } else if (behind < HELD_ROWS) {
      return false;
    } else if (first.rank >= beforeWriting) {
      throw new OutfallException(
              ErrorCode.LOCK_TIMEOUT,
              "reading on could miss rows that " + holder(true) + " has not yet committed")
          .hint("Run again when that transaction has ended.");
    }
    if (!warnedOfOpen) {
      warnedOfOpen = true;
      poll.warn(
          "was read far past an open transaction of "
              + holder(false)
              + "; rows that it adds with an old cursor would be missed");
    }
    return true;
  }

  private String holder(boolean writing) {
    return poll.open().stream()
        .filter(transaction -> transaction.writes() || !writing)
        .min(Comparator.comparing(transaction -> open.getOrDefault(transaction.id(), now)))
        .orElseThrow()
        .holder();
  }

  private void advance() {
    ahead.forEach(row -> rows.add(row.hash, SeenRows.AHEAD));
    out.advance(
        new CursorPosition(
                poll.source(),
                poll.cursor(),
                floor,
                last,
                hashed,
                now,
                open,
                rows,
                poll.survey(),
                Optional.of(nulls.toStore()),
                top)
            .toBytes());
    rows.dropLast(ahead.size());
    undeclared = 0;
    moved = false;
  }

  /** In quotes, by which a pipeline with masks knows what to hide. */
  private static String quoted(Optional<String> value) {
    return '"' + value.orElse("").replace("\\", "\\\\").replace("\"", "\\\"") + '"';
  }
}
