package dev.outfall.mysql.decode;

import static java.util.stream.Collectors.joining;

import dev.outfall.mysql.client.Packet;
import java.util.List;
import java.util.stream.IntStream;
import java.util.stream.Stream;

/** Spells an INET4 or an INET6 as MariaDB does. */
final class InetText {
  private static final int GROUPS = 8;

  private InetText() {}

  static String of(byte[] address) {
    if (address.length == 4) {
      return dotted(address, 0);
    }
    Packet in = new Packet(address);
    List<String> groups =
        Stream.generate(() -> Long.toHexString(in.bigEndian(2))).limit(GROUPS).toList();
    // The first of the longest runs of zeros is left out, however short.
    int gap = 0;
    int length = 0;
    for (int i = 0, run = 0; i < GROUPS; i++) {
      run = groups.get(i).equals("0") ? run + 1 : 0;
      if (run > length) {
        length = run;
        gap = i - run + 1;
      }
    }
    if (gap == 0 && (length == 6 || (length == 5 && groups.get(5).equals("ffff")))) {
      return (length == 6 ? "::" : "::ffff:") + dotted(address, 12);
    }
    return length == 0
        ? String.join(":", groups)
        : String.join(":", groups.subList(0, gap))
            + "::"
            + String.join(":", groups.subList(gap + length, GROUPS));
  }

  private static String dotted(byte[] address, int from) {
    return IntStream.range(from, from + 4)
        .mapToObj(i -> "" + (address[i] & 0xff))
        .collect(joining("."));
  }
}
