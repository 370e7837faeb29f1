package dev.outfall.api;

import java.io.ByteArrayInputStream;
import java.io.ByteArrayOutputStream;
import java.io.DataInputStream;
import java.io.DataOutputStream;
import java.io.IOException;
import java.io.Serializable;
import java.io.UncheckedIOException;
import java.util.Arrays;
import org.jspecify.annotations.Nullable;

/** Stored state that only its writer understands. The version lets a later release read it. */
public final class VersionedBytes implements Serializable {
  private static final long serialVersionUID = 1L;

  private final int version;
  private final byte[] bytes;

  public VersionedBytes(int version, byte[] bytes) {
    this.version = version;
    this.bytes = bytes.clone();
  }

  /** Writes some state. */
  @FunctionalInterface
  public interface Writer {
    void write(DataOutputStream out) throws IOException;
  }

  /** Reads what a {@link Writer} wrote. */
  @FunctionalInterface
  public interface Reader<T> {
    T read(DataInputStream in) throws IOException;
  }

  public static VersionedBytes write(int version, Writer writer) {
    ByteArrayOutputStream bytes = new ByteArrayOutputStream();
    try {
      writer.write(new DataOutputStream(bytes));
    } catch (IOException e) {
      throw new UncheckedIOException(e);
    }
    return new VersionedBytes(version, bytes.toByteArray());
  }

  /** Reads the state, and refuses one that is damaged or newer than the reader knows. */
  public <T> T read(int newestKnown, Reader<T> reader) {
    if (version > newestKnown) {
      throw new OutfallException(
              ErrorCode.CONFLICT,
              "the stored state has version " + version + ", of a newer Outfall")
          .hint("Run that release, or a later one.");
    }
    try {
      return reader.read(new DataInputStream(new ByteArrayInputStream(bytes)));
    } catch (IOException | IllegalArgumentException e) {
      throw damaged(e);
    }
  }

  /** Nests this state in another. */
  public void writeTo(DataOutputStream out) throws IOException {
    out.writeInt(version);
    out.writeInt(bytes.length);
    out.write(bytes);
  }

  public static VersionedBytes readFrom(DataInputStream in) throws IOException {
    return new VersionedBytes(in.readInt(), in.readNBytes(in.readInt()));
  }

  /** Returns the state with its version, as {@link #writeTo} writes them. */
  public byte[] toStored() {
    return write(version, this::writeTo).bytes;
  }

  /** Reads what {@link #toStored} returned. */
  public static VersionedBytes fromStored(byte[] stored) {
    return new VersionedBytes(0, stored).read(0, VersionedBytes::readFrom);
  }

  /** Makes the refusal of stored state that cannot be read. */
  public static OutfallException damaged(@Nullable Throwable cause) {
    return new OutfallException(ErrorCode.INTEGRITY, "the stored state is damaged", cause)
        .hint("Restore it from a backup, or start afresh with outfall reset --all.");
  }

  public int version() {
    return version;
  }

  public byte[] bytes() {
    return bytes.clone();
  }

  @Override
  public boolean equals(@Nullable Object other) {
    return other instanceof VersionedBytes that
        && version == that.version
        && Arrays.equals(bytes, that.bytes);
  }

  @Override
  public int hashCode() {
    return 31 * version + Arrays.hashCode(bytes);
  }

  @Override
  public String toString() {
    return bytes.length + " bytes of version " + version;
  }
}
