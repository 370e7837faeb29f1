package dev.outfall.file.io;

import java.io.IOException;
import java.io.InputStream;
import java.util.HashSet;
import java.util.Set;
import java.util.function.LongPredicate;

/** The hashes of a text's rows, or of an even share of them where there are very many. */
public final class RowSample {
  private static final int MOST = 200_000;
  private static final long SEED = 0xCBF29CE484222325L;
  private static final long PRIME = 0x100000001B3L;

  private final boolean json;
  private final int head;
  private final Set<Long> hashes = new HashSet<>();
  // A hash is kept if it begins with so many zero bits.
  private int zeros;

  /**
   * Samples a text.
   *
   * @param json whether a row goes on until a line begins with a brace, and is not just one line
   * @param head the lines above the first row
   */
  public RowSample(TextScan text, boolean json, int head) {
    this.json = json;
    this.head = head;
    anyRow(text, this::keep);
  }

  /** Whether another text has one of these rows. */
  public boolean occursIn(TextScan other) {
    return !hashes.isEmpty() && anyRow(other, hash -> isSampled(hash) && hashes.contains(hash));
  }

  private boolean keep(long hash) {
    if (isSampled(hash) && hashes.add(hash) && hashes.size() > MOST) {
      zeros++;
      hashes.removeIf(kept -> !isSampled(kept));
    }
    return false;
  }

  private boolean isSampled(long hash) {
    return Long.numberOfLeadingZeros(hash) >= zeros;
  }

  /** Blanks and quotes are left out of a hash, as a program that saves a file may change them. */
  private boolean anyRow(TextScan text, LongPredicate found) {
    byte[] block = new byte[64 << 10];
    long hash = SEED;
    long line = 0;
    byte before = '\n';
    try (InputStream in = text.open(text.length())) {
      for (int count = in.read(block); count >= 0; count = in.read(block)) {
        for (int at = 0; at < count; at++) {
          byte next = block[at];
          boolean begins = before == '\n' || (before == '\r' && next != '\n');
          if (begins && (!json || next == '{')) {
            if (hash != SEED && found.test(hash)) {
              return true;
            }
            hash = SEED;
            line++;
          }
          if (line > head && (next & 0xFF) > ' ' && next != '"') {
            hash = (hash ^ (next & 0xFF)) * PRIME;
          }
          before = next;
        }
      }
    } catch (IOException e) {
      throw ReadErrors.explain(e);
    }
    return hash != SEED && found.test(hash);
  }
}
