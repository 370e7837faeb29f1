package dev.outfall.engine.batch;

import static java.nio.charset.StandardCharsets.UTF_8;
import static java.util.Objects.requireNonNull;
import static java.util.stream.Collectors.toSet;

import dev.outfall.api.Batch;
import dev.outfall.api.Column;
import dev.outfall.api.Operation;
import dev.outfall.api.OutfallException;
import dev.outfall.api.TableName;
import dev.outfall.api.internal.PlainJson;
import dev.outfall.api.sink.WriteMode;
import dev.outfall.api.sink.WritePolicy;
import dev.outfall.engine.error.Errors;
import dev.outfall.engine.value.Cast;
import dev.outfall.engine.value.ValueOrder;
import java.math.BigDecimal;
import java.util.BitSet;
import java.util.HashSet;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.StringJoiner;
import java.util.UUID;
import java.util.function.Consumer;
import java.util.function.Function;
import java.util.function.IntFunction;
import java.util.stream.Stream;
import org.apache.arrow.vector.types.pojo.Field;
import org.jspecify.annotations.Nullable;

/**
 * The versions at which keys were deleted. A deleted row leaves none at the destination, so an
 * older row that comes in a later commit would bring it back. Any thread may use it.
 */
public final class DeletedVersions {
  private static final int MOST_KEPT = 20_000;
  // Ends the name of a delete that is a retraction.
  private static final String RETRACTED = " r";

  // By a digest of the table and then of the key. The oldest comes first.
  private final Map<String, String> versions = new LinkedHashMap<>();
  private final Set<String> news = new HashSet<>();
  private Consumer<String> warnings = warning -> {};
  private String scope = "";
  private boolean active;
  private boolean retracting;

  /** Begins with what {@link #words} has given, for the tables that go on from a position. */
  public synchronized void resume(
      List<String> words, List<TableName> tables, Consumer<String> listener) {
    Set<String> known = tables.stream().map(table -> digest(table.qualified())).collect(toSet());
    active = true;
    warnings = listener;
    for (int at = 0; at < words.size(); at += 2) {
      if (known.contains(words.get(at).split(" ", -1)[0])) {
        versions.put(words.get(at), words.get(at + 1));
      }
    }
  }

  /** Begins empty, for one job among those that share a checkpoint. */
  public synchronized void begin(String job, Consumer<String> listener) {
    scope = job;
    resume(List.of(), List.of(), listener);
  }

  /** Notes what {@link #words} has given as the latest deletes. */
  public synchronized void add(List<String> words) {
    for (int at = 0; at < words.size(); at += 2) {
      keep(words.get(at), words.get(at + 1));
    }
  }

  /**
   * Says that deletes take back a changelog's last row, and have its version rather than their own.
   * They are right only while no key's version falls, so a fall is refused.
   */
  public synchronized void expectRetractions() {
    retracting = true;
  }

  public synchronized List<String> words() {
    return wordsOf(versions.entrySet().stream());
  }

  /** Returns the words of the deletes that were noted since the last call. */
  public synchronized List<String> takeNews() {
    List<String> words =
        wordsOf(versions.entrySet().stream().filter(each -> news.contains(each.getKey())));
    news.clear();
    return words;
  }

  public static boolean matter(WritePolicy policy) {
    return policy.mode() == WriteMode.MERGE && policy.versionColumn().isPresent();
  }

  /**
   * Notes a batch's deletes, and returns its rows that are older than an earlier one.
   *
   * @param routes names each row's table, where the key does not tell it
   */
  public synchronized BitSet outdated(
      TableName table, Batch batch, WritePolicy policy, IntFunction<Optional<TableName>> routes) {
    BitSet outdated = new BitSet();
    if (!active || !matter(policy) || (versions.isEmpty() && batch.changes().isEmpty())) {
      return outdated;
    }
    Function<String, Column> column = name -> batch.columns().get(batch.resource().indexOf(name));
    Column version = column.apply(policy.versionColumn().orElseThrow());
    List<Column> key = policy.key().stream().map(column).toList();
    String prefix = digest(scope + table.qualified()) + " ";
    for (int row = 0; row < batch.rowCount(); row++) {
      Object now = version.value(row);
      if (now == null) {
        continue;
      }
      StringJoiner values = new StringJoiner("\0");
      for (Column part : key) {
        values.add(part.isNull(row) ? "" : PlainJson.canonical(part.value(row)));
      }
      routes.apply(row).ifPresent(routed -> values.add(routed.qualified()));
      String name = prefix + digest(values.toString());
      boolean deletes = batch.operation(row) == Operation.DELETE;
      if (isAbove(versions.get(name + RETRACTED), now, version.field())) {
        if (!deletes) {
          throw fallen(version.name());
        }
        outdated.set(row);
      } else if (isAbove(versions.get(name), now, version.field())) {
        outdated.set(row);
      } else if (deletes) {
        keep(retracting ? name + RETRACTED : name, PlainJson.plain(now));
      } else {
        // Else each update would take the place of a real delete.
        forget(name + RETRACTED);
      }
    }
    return outdated;
  }

  private static OutfallException fallen(String column) {
    return Errors.conflict(
            "the changelog gives a key a lower version in \"%s\" than the row that it took back, so its order and version-column disagree"
                .formatted(column))
        .hint(
            "To follow the changelog, leave out version-column. To follow the versions, send only"
                + " inserts, and mark the deletes with deleted-column.");
  }

  private static List<String> wordsOf(Stream<Map.Entry<String, String>> some) {
    return some.flatMap(each -> Stream.of(each.getKey(), each.getValue())).toList();
  }

  private void forget(String name) {
    versions.remove(name);
    news.remove(name);
  }

  private void keep(String name, String version) {
    versions.remove(name);
    versions.put(name, version);
    news.add(name);
    if (versions.size() > MOST_KEPT) {
      forget(versions.keySet().iterator().next());
      warnings.accept(
          String.format(
              Locale.ROOT,
              "Only the last %,d deletes keep their versions. An older row of an earlier one would come back, until an audit removes it.",
              MOST_KEPT));
    }
  }

  private static boolean isAbove(@Nullable String deleted, Object version, Field field) {
    if (deleted == null) {
      return false;
    }
    // Another file may have given the column another type of number.
    Object value =
        version instanceof Number && deleted.matches("-?[0-9][0-9.]*([eE][-+]?[0-9]+)?")
            ? new BigDecimal(deleted)
            : requireNonNull(Cast.value(deleted, field));
    return ValueOrder.compare(value, version) > 0;
  }

  private static String digest(String text) {
    return Long.toUnsignedString(
        UUID.nameUUIDFromBytes(text.getBytes(UTF_8)).getMostSignificantBits(), Character.MAX_RADIX);
  }
}
