package dev.outfall.formats.parquet.read;

import java.util.function.Consumer;
import org.apache.parquet.format.Encoding;
import org.apache.parquet.format.Type;

/**
 * Decodes the values of one page.
 *
 * @param valueBytes about what one value takes, and never far less
 */
record Decoder(Consumer<Value> next, int valueBytes) {
  /** Takes any encoding but that of a dictionary. */
  static Decoder of(Encoding encoding, Leaf leaf, Slice in, int count) {
    Type type = leaf.physical();
    boolean integer = type == Type.INT32 || type == Type.INT64;
    boolean array = type == Type.BYTE_ARRAY || type == Type.FIXED_LEN_BYTE_ARRAY;
    if (encoding == Encoding.PLAIN) {
      return new Decoder(plain(leaf, in), in.remaining() / Math.max(1, count));
    } else if (encoding == Encoding.RLE && type == Type.BOOLEAN) {
      Runs runs = new Runs(in.cut(in.int32()), 1);
      return new Decoder(value -> value.number = runs.next(), 1);
    } else if (encoding == Encoding.DELTA_BINARY_PACKED && integer) {
      Deltas deltas = new Deltas(in, count);
      int spareBits = type == Type.INT32 ? Integer.SIZE : 0;
      return new Decoder(v -> v.number = deltas.next() << spareBits >> spareBits, Long.BYTES);
    } else if (encoding == Encoding.DELTA_LENGTH_BYTE_ARRAY && type == Type.BYTE_ARRAY) {
      return lengthsFirst(in, count);
    } else if (encoding == Encoding.DELTA_BYTE_ARRAY && array) {
      return prefixed(in, count, leaf.width());
    } else if (encoding == Encoding.BYTE_STREAM_SPLIT && leaf.width() > 0) {
      return new Decoder(plain(leaf, interleave(in, leaf.width())), leaf.width());
    }
    throw Faults.unsupported("the encoding " + encoding + " for " + type);
  }

  private static Consumer<Value> plain(Leaf leaf, Slice in) {
    int width = leaf.width();
    return switch (leaf.physical()) {
      case BOOLEAN -> {
        long[] position = {0};
        yield value -> value.number = in.bits(position[0]++, 1);
      }
      case INT32, FLOAT -> value -> value.number = in.int32();
      case INT64, DOUBLE -> value -> value.number = in.int64();
      case INT96, FIXED_LEN_BYTE_ARRAY -> value -> value.point(in.bytes, in.skip(width), width);
      case BYTE_ARRAY ->
          value -> {
            int length = in.int32();
            value.point(in.bytes, in.skip(length), length);
          };
    };
  }

  private static Decoder lengthsFirst(Slice in, int count) {
    Deltas lengths = new Deltas(in.copy(), count);
    int longest = new Deltas(in, count).drain();
    return new Decoder(
        value -> {
          int length = (int) lengths.next();
          value.point(in.bytes, in.skip(length), length);
        },
        Math.min(longest, in.remaining()));
  }

  /** Each value is the start of the one before it, and a suffix. */
  private static Decoder prefixed(Slice in, int count, int width) {
    Deltas prefixes = new Deltas(in.copy(), count);
    int longestPrefix = new Deltas(in, count).drain();
    Decoder suffixes = lengthsFirst(in, count);
    int longest = (int) Math.min((long) longestPrefix + suffixes.valueBytes, in.remaining());
    Value last = new Value();
    last.bytes = new byte[longest + Slice.PADDING];
    return new Decoder(
        value -> {
          int shared = (int) prefixes.next();
          Faults.require(shared >= 0 && shared <= last.length, "a value has a wrong prefix");
          suffixes.next.accept(value);
          System.arraycopy(value.bytes, value.start, last.bytes, shared, value.length);
          last.length = shared + value.length;
          Faults.require(width == 0 || last.length == width, "a value has a wrong length");
          value.point(last.bytes, 0, last.length);
        },
        longest);
  }

  /** Puts together values whose first bytes all come first, then their second ones, and so on. */
  private static Slice interleave(Slice in, int width) {
    int size = in.remaining();
    Faults.require(size % width == 0, "a page holds part of a value");
    int count = size / width;
    byte[] whole = new byte[size + Slice.PADDING];
    for (int stream = 0; count > 0 && stream < width; stream++) {
      int from = in.skip(count);
      for (int i = 0; i < count; i++) {
        whole[i * width + stream] = in.bytes[from + i];
      }
    }
    return new Slice(whole, 0, size);
  }
}
