package dev.outfall.mysql.log;

import dev.outfall.api.ErrorCode;
import dev.outfall.api.OutfallException;
import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import java.util.HashMap;
import java.util.HexFormat;
import java.util.Map;
import java.util.NavigableMap;
import java.util.SortedMap;
import java.util.StringJoiner;
import java.util.TreeMap;

/**
 * A set of transactions. MySQL lists runs of numbers for each server. MariaDB names the last one of
 * each domain, which stands for all up to it.
 */
final class Gtids {
  private final boolean mariadb;
  // By server or domain, the last number of each run by its first.
  private final SortedMap<String, NavigableMap<Long, Long>> runs = new TreeMap<>();
  private final Map<String, Long> lastServers = new HashMap<>();
  private long count;

  /** One transaction. Its server counts only in MariaDB, whose source is a domain. */
  record Gtid(String source, long server, long number) {}

  Gtids(boolean mariadb, String text) {
    this.mariadb = mariadb;
    for (String item : text.replaceAll("\\s", "").split(",", -1)) {
      String[] parts = item.split(mariadb ? "-" : ":", -1);
      if (mariadb && parts.length == 3) {
        add(new Gtid(parts[0], Long.parseLong(parts[1]), Long.parseLong(parts[2])));
      }
      for (int i = 1; !mariadb && i < parts.length; i++) {
        if (!parts[i].matches("[0-9]+(-[0-9]+)?")) {
          throw unusable("it has GTIDs with tags");
        }
        String[] ends = parts[i].split("-", -1);
        addRun(parts[0], Long.parseLong(ends[0]), Long.parseLong(ends[ends.length - 1]));
      }
    }
  }

  static OutfallException unusable(String reason) {
    return new OutfallException(ErrorCode.UNSUPPORTED, reason)
        .hint(
            "Keep the place by file instead: after outfall reset with the same arguments and --all,"
                + " run with --source-option gtid=false.");
  }

  /** Returns how many there are, which is the same on each server that has them. */
  long count() {
    return count;
  }

  void add(Gtid gtid) {
    if (contains(gtid)) {
      throw unusable("its log has a GTID out of order");
    }
    NavigableMap<Long, Long> known = runs.get(gtid.source);
    long next = known == null ? 1 : known.lastEntry().getValue() + 1;
    addRun(gtid.source, mariadb ? next : gtid.number, gtid.number);
    lastServers.put(gtid.source, gtid.server);
  }

  boolean contains(Gtid gtid) {
    return contains(gtid.source, gtid.number, gtid.number);
  }

  boolean includes(Gtids other) {
    return count >= other.count
        && other.runs.entrySet().stream()
            .allMatch(
                source ->
                    source.getValue().entrySet().stream()
                        .allMatch(run -> contains(source.getKey(), run.getKey(), run.getValue())));
  }

  /** Returns it as MySQL's request for the log has it. */
  byte[] encoded() {
    int size = runs.values().stream().mapToInt(each -> 24 + 16 * each.size()).sum();
    byte[] bytes = new byte[Long.BYTES + size];
    ByteBuffer out = ByteBuffer.wrap(bytes).order(ByteOrder.LITTLE_ENDIAN).putLong(runs.size());
    runs.forEach(
        (source, each) -> {
          out.put(HexFormat.of().parseHex(source.replace("-", ""))).putLong(each.size());
          each.forEach((first, last) -> out.putLong(first).putLong(last + 1));
        });
    return bytes;
  }

  @Override
  public String toString() {
    StringJoiner all = new StringJoiner(",");
    runs.forEach(
        (source, each) -> {
          StringBuilder item = new StringBuilder(source);
          each.forEach(
              (first, last) ->
                  item.append(
                      mariadb
                          ? "-" + lastServers.get(source) + "-" + last
                          : ":" + first + "-" + last));
          all.add(item);
        });
    return all.toString();
  }

  private boolean contains(String source, long first, long last) {
    NavigableMap<Long, Long> known = runs.get(source);
    Map.Entry<Long, Long> run = known == null ? null : known.floorEntry(first);
    return run != null && run.getValue() >= last;
  }

  private void addRun(String source, long first, long last) {
    NavigableMap<Long, Long> known = runs.computeIfAbsent(source, unused -> new TreeMap<>());
    Map.Entry<Long, Long> before = known.floorEntry(first);
    Long after = known.remove(last + 1);
    known.put(
        before != null && before.getValue() == first - 1 ? before.getKey() : first,
        after != null ? after : last);
    count += last - first + 1;
  }
}
