package dev.outfall.mysql.client;

import static java.nio.charset.StandardCharsets.UTF_8;

import java.util.Arrays;

/** Reads one message of MySQL's protocol or log, whose numbers have their lowest byte first. */
public final class Packet {
  public final byte[] bytes;
  public final int end;
  public int at;

  public Packet(byte[] bytes, int at, int end) {
    this.bytes = bytes;
    this.at = at;
    this.end = end;
  }

  public Packet(byte[] bytes) {
    this(bytes, 0, bytes.length);
  }

  public boolean hasMore() {
    return at < end;
  }

  public Packet skip(int count) {
    at += count;
    return this;
  }

  public int next() {
    return bytes[at++] & 0xff;
  }

  public long unsigned(int width) {
    long value = 0;
    for (int i = width - 1; i >= 0; i--) {
      value = value << 8 | (bytes[at + i] & 0xff);
    }
    at += width;
    return value;
  }

  public long signed(int width) {
    int spare = Long.SIZE - Byte.SIZE * width;
    return unsigned(width) << spare >> spare;
  }

  public long bigEndian(int width) {
    long value = 0;
    for (int i = 0; i < width; i++) {
      value = value << 8 | next();
    }
    return value;
  }

  /** Reads a number whose first byte tells its width. */
  public int packed() {
    int first = next();
    return first < 0xfb ? first : (int) unsigned(first == 0xfc ? 2 : first == 0xfd ? 3 : 8);
  }

  public Packet slice(int length) {
    return new Packet(bytes, skip(length).at - length, at);
  }

  public byte[] take(int length) {
    return Arrays.copyOfRange(bytes, skip(length).at - length, at);
  }

  public String text(int length) {
    return new String(bytes, skip(length).at - length, length, UTF_8);
  }

  /** Reads a bit of the bitmap that begins at some byte. */
  public boolean bit(int bitmap, int index) {
    return (bytes[bitmap + (index >> 3)] & 1 << (index & 7)) != 0;
  }

  /** Returns what is left, without passing it. */
  public Packet rest() {
    return new Packet(bytes, at, end);
  }
}
