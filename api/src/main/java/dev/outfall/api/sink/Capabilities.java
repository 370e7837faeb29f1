package dev.outfall.api.sink;

import dev.outfall.api.Changes;
import dev.outfall.api.FieldNote;
import dev.outfall.api.Special;
import dev.outfall.api.internal.Internal;
import java.time.Duration;
import java.util.Collections;
import java.util.HashSet;
import java.util.List;
import java.util.Optional;
import java.util.OptionalInt;
import java.util.OptionalLong;
import java.util.Set;
import java.util.TreeSet;

/**
 * What a configured sink really does. What it cannot do is refused before the first row is read.
 *
 * @param preferredBatchRows the batch size for runs that set none
 * @param preferredBatchBytes the size at which such a batch ends sooner, if not the usual one
 * @param preferredBatchAge how long a row may wait for its batch to fill, if less than the run
 *     allows
 */
public record Capabilities(
    Set<WriteMode> modes,
    Durability durability,
    Set<Feature> features,
    OptionalInt preferredBatchRows,
    OptionalLong preferredBatchBytes,
    Optional<Duration> preferredBatchAge) {

  /** When a write lasts. A checkpoint never passes that boundary. */
  public enum Durability {
    AFTER_APPLY,
    /** It may show at any time after {@code apply}, and cannot be taken back. */
    AFTER_PREPARE,
    AFTER_COMMIT
  }

  /** What a sink may promise beyond its modes. */
  public enum Feature {
    /** Every receipt has an encoded CRC; see {@link EncodedBuffer}. */
    ENCODED_INTEGRITY,
    /** Writing a batch twice leaves the same state as writing it once. */
    IDEMPOTENT,
    /** Writers in several processes can feed one commit. */
    MANY_WRITERS,
    /** Rows stay in the order in which they come, so parts are to be written one after another. */
    ORDERED,
    /** A commit shows all of its tables or none. */
    ATOMIC_ACROSS_TABLES,
    /** A value that a change did not send keeps what it held, also when the row's key changes. */
    KEEPS_UNSENT_VALUES,
    /** Merge works without a key: a delete removes one row that equals it in every column. */
    MERGES_WITHOUT_KEY,
    /** The checkpoint commits with the rows, under a fence, and {@code open} returns it. */
    HOLDS_CHECKPOINT,
    /** The keyed modes honour {@link VersionRule.HighestValue}. */
    VERSION_COLUMN,
    /** The keyed modes honour {@link WritePolicy#softDelete}. */
    SOFT_DELETE,
    /** The sink looks for {@link Special} values, and writes or refuses each. */
    SPECIAL_VALUES,
    /** Among those, it takes {@link Special#ZERO_DATE}. */
    ZERO_DATES,
    /** Rows have no order there, and writing a table from several threads is faster. */
    UNORDERED,
    /**
     * As a {@link SchemaFollower}, it also renames columns, and gives a table that is replaced
     * other types and another key. No other sink is told of those changes.
     */
    REDEFINES,
    /**
     * A commit leaves nothing behind and takes milliseconds, so a follower makes one when it can.
     */
    CHEAP_COMMITS,
    /**
     * A commit must end within some time. A large snapshot then commits slice by slice, although
     * readers see each.
     */
    TIMED_COMMITS,
    /** Among several destinations, this one has taken each batch before the others get it. */
    WRITTEN_FIRST,
    /**
     * An existing table keeps its columns' types. The engine converts values to those that {@link
     * TableLookup} names, and refuses a row that would change.
     */
    FIXED_TYPES,
    /** The sink takes lists, structs and maps. Any other gets them as JSON. */
    NESTED_TYPES,
    /**
     * The sink takes arrays, and lists of plain values, as text under {@link FieldNote#ARRAY_OF}.
     */
    ARRAY_LITERALS,
    /** The destination has types, but keeps a NUMBER as text. The engine warns of each new one. */
    NUMBERS_AS_TEXT,
    /**
     * A batch may hold a key many times, and each update comes with its {@link Changes.OldRow} if
     * the source has one. Changes have their {@link Changes#provenance}, and captured columns their
     * {@link FieldNote#DEFAULT}.
     */
    EVERY_CHANGE,
    /**
     * It stores every value of its own system, and so takes batches that are still in their
     * source's encoding. Asking such a batch for its columns decodes it.
     */
    @Internal
    ENCODED_ROWS
  }

  public Capabilities {
    if (modes.isEmpty() || preferredBatchRows.orElse(1) < 1) {
      throw new IllegalArgumentException("A sink needs a mode, and batches of one row or more");
    }
    long bytes = preferredBatchBytes.orElse(1);
    if (bytes < 1 || bytes > 256L << 20) {
      throw new IllegalArgumentException("A batch can have 1 byte to 256 MiB");
    }
    modes = Collections.unmodifiableSet(new TreeSet<>(modes));
    features = Collections.unmodifiableSet(new TreeSet<>(features));
  }

  public Capabilities(
      Set<WriteMode> modes,
      Durability durability,
      Set<Feature> features,
      OptionalInt preferredBatchRows) {
    this(modes, durability, features, preferredBatchRows, OptionalLong.empty(), Optional.empty());
  }

  public static Capabilities of(Durability durability, WriteMode... modes) {
    return new Capabilities(Set.of(modes), durability, Set.of(), OptionalInt.empty());
  }

  public Capabilities with(Feature... more) {
    Set<Feature> all = new HashSet<>(features);
    all.addAll(List.of(more));
    return new Capabilities(
        modes, durability, all, preferredBatchRows, preferredBatchBytes, preferredBatchAge);
  }

  public Capabilities preferringBatchesOf(int rows) {
    return new Capabilities(
        modes, durability, features, OptionalInt.of(rows), preferredBatchBytes, preferredBatchAge);
  }

  /** Asks for batches of so many rows, which end sooner at so many bytes. */
  public Capabilities preferringBatchesOf(int rows, long bytes) {
    return new Capabilities(
        modes,
        durability,
        features,
        OptionalInt.of(rows),
        OptionalLong.of(bytes),
        preferredBatchAge);
  }

  public boolean has(Feature feature) {
    return features.contains(feature);
  }
}
