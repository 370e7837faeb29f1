package dev.outfall.storage;

import dev.outfall.api.sink.Epoch;
import java.util.Optional;
import java.util.regex.Matcher;
import java.util.regex.Pattern;

/**
 * A file that one of many writers staged. Its name says whose it is, and is none that {@link Owner}
 * knows, so that a run in one process never removes it.
 *
 * @param epoch with hashes for the pipeline and the lineage
 */
record ClusterFile(Entry entry, Epoch epoch, boolean checkpointed) {
  private static final Pattern NAME =
      Pattern.compile("([0-9a-f]{16})-([0-9a-f]{16})-(\\d{1,19})-[0-9a-f]{16}\\.(stream|batch)");

  /** Returns a name that no other staged file has. */
  static String newName(Epoch epoch, boolean checkpointed) {
    Epoch hashed = hashed(epoch);
    return String.join(
            "-", hashed.pipeline(), hashed.lineage(), Long.toString(epoch.number()), Owner.unique())
        + (checkpointed ? ".stream" : ".batch");
  }

  static Optional<ClusterFile> of(Entry entry) {
    Matcher name = NAME.matcher(entry.name());
    return name.matches()
        ? Optional.of(
            new ClusterFile(
                entry,
                new Epoch(name.group(1), name.group(2), Long.parseLong(name.group(3))),
                name.group(4).equals("stream")))
        : Optional.empty();
  }

  static Epoch hashed(Epoch epoch) {
    return new Epoch(Owner.hash(epoch.pipeline()), Owner.hash(epoch.lineage()), epoch.number());
  }
}
