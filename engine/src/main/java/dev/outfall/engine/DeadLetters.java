package dev.outfall.engine;

import dev.outfall.api.Checkpoint;
import dev.outfall.api.TableName;
import dev.outfall.api.VersionedBytes;
import dev.outfall.api.sink.Epoch;
import dev.outfall.api.sink.Progress;
import java.util.Collections;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.stream.Stream;

/**
 * Commits an epoch's dead letters just before its rows. After a crash between the two, the rows are
 * read and rejected again, and this knows which letters they already have. Any thread may use it.
 */
final class DeadLetters {
  static final TableName AHEAD = TableName.of("_outfall_letters_ahead");

  private final LetterBox box;
  private final RunContext context;
  // How many letters of each fingerprint are in the box for rows that the checkpoint has not
  // passed.
  private final Map<String, Integer> ahead = new HashMap<>();
  private boolean added;

  DeadLetters(LetterBox box, RunContext context) {
    this.box = box;
    this.context = context;
  }

  /** Takes what the pipeline last committed. */
  synchronized void open(Optional<Progress> stored) {
    List<String> found =
        box.open(
            tag ->
                context.checkpointed()
                    && stored
                        .map(last -> tag.equals(Letter.tag(Epochs.after(last.epoch()))))
                        .orElse(tag.endsWith(":0")));
    Stream.concat(
            found.stream(),
            stored.stream().flatMap(last -> Notes.read(last.checkpoint(), AHEAD).stream()))
        .forEach(fingerprint -> ahead.merge(fingerprint, 1, Integer::sum));
  }

  synchronized void add(BadRow bad) {
    Letter letter = Letter.of(bad, context.currentEpoch(), context.clock().instant());
    String fingerprint = letter.fingerprint();
    if (ahead.containsKey(fingerprint)) {
      ahead.compute(fingerprint, (unused, count) -> count == null || count == 1 ? null : count - 1);
    } else {
      box.add(letter);
      added = true;
    }
  }

  /** Makes the epoch's letters durable, and returns the checkpoint that is to follow them. */
  synchronized Optional<Checkpoint> commit(Epoch epoch, Optional<Checkpoint> checkpoint) {
    if (added) {
      box.commit(epoch);
      added = false;
    }
    return checkpoint.map(
        rows -> {
          Map<TableName, VersionedBytes> positions = new HashMap<>(rows.positions());
          positions.remove(AHEAD);
          if (!ahead.isEmpty()) {
            positions.put(
                AHEAD,
                Notes.write(
                    ahead.entrySet().stream()
                        .flatMap(
                            each -> Collections.nCopies(each.getValue(), each.getKey()).stream())
                        .toList()));
          }
          return new Checkpoint(positions);
        });
  }

  synchronized void close() {
    box.close();
  }
}
