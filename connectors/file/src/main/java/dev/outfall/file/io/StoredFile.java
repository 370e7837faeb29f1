package dev.outfall.file.io;

import static java.nio.charset.StandardCharsets.UTF_8;

import dev.outfall.api.ErrorCode;
import dev.outfall.api.OutfallException;
import dev.outfall.file.options.RotatedNames;
import dev.outfall.formats.parquet.read.ByteRanges;
import dev.outfall.storage.Entry;
import dev.outfall.storage.Storage;
import java.io.IOException;
import java.io.InputStream;
import java.io.OutputStream;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.attribute.BasicFileAttributes;
import java.nio.file.attribute.FileTime;
import java.security.DigestInputStream;
import java.security.MessageDigest;
import java.security.NoSuchAlgorithmException;
import java.util.HashSet;
import java.util.HexFormat;
import java.util.Objects;
import java.util.Optional;
import java.util.OptionalLong;
import java.util.Set;
import java.util.UUID;
import java.util.concurrent.TimeUnit;
import java.util.stream.Stream;
import java.util.zip.CRC32;
import java.util.zip.CRC32C;
import org.jspecify.annotations.Nullable;

/** A file on disk or in a store, which must hold the same bytes each time it is read to its end. */
public final class StoredFile implements ByteSource, ByteRanges {
  private final Storage storage;
  private final Entry entry;
  private final Cancellation cancellation;
  private long wholeSize = -1;
  private long checksum;
  private volatile OptionalLong content = OptionalLong.empty();
  private @Nullable Set<String> locations;
  private @Nullable FileStamp stamp;
  private volatile long lastRead;

  public StoredFile(Storage storage, Entry entry, Cancellation cancellation) {
    this.storage = storage;
    this.entry = entry;
    this.cancellation = cancellation;
  }

  public static OutfallException changed() {
    return new OutfallException(ErrorCode.CONFLICT, "the file changed while it was being read")
        .hint("Run again once nothing is writing to it.");
  }

  public static boolean isObject(String path) {
    return path.startsWith("s3://");
  }

  public String path() {
    return entry.path();
  }

  Storage storage() {
    return storage;
  }

  public void checkCancellation() {
    cancellation.check();
  }

  /** Whether its path opens it. */
  public boolean isOnDisk() {
    return !isObject() && !(storage instanceof ZipStorage);
  }

  /** Returns a hash of what the file system knows it by under any name, or 0. */
  public int inode() {
    try {
      return isOnDisk()
          ? Objects.hashCode(
              Files.readAttributes(Path.of(path()), BasicFileAttributes.class).fileKey())
          : 0;
    } catch (IOException e) {
      return 0;
    }
  }

  /** Returns the file that has an inode which this one had, in case it has just been rotated. */
  StoredFile renamedWith(int former) {
    if (former == 0 || inode() == former) {
      return this;
    }
    try (Stream<Entry> beside = storage.list(RotatedNames.prefix(path()))) {
      return beside
          .map(found -> new StoredFile(storage, found, cancellation))
          .filter(file -> file.inode() == former)
          .findAny()
          .orElse(this);
    }
  }

  /** Reads whatever the file holds by now. */
  public InputStream openAsItIs() {
    return storage.read(entry);
  }

  public String name() {
    return entry.name();
  }

  /** Whether a location that {@link Storage#locate} gave is this file, or a folder above it. */
  public boolean liesIn(String other) {
    if (locations == null) {
      locations = new HashSet<>();
      String whole = isObject() ? path() : storage.locate(path());
      for (int end = whole.length();
          end > (isObject() ? "s3://".length() : 0);
          end = whole.lastIndexOf('/', end - 1)) {
        locations.add(
            isObject() ? storage.locate(whole.substring(0, end)) : whole.substring(0, end));
      }
    }
    return locations.contains(other);
  }

  /**
   * An object is whole from the moment that it is seen, and has the same bytes while it has one
   * tag.
   */
  public boolean isObject() {
    return isObject(path());
  }

  /** Returns its stamp as of the first call, which a poll makes before it reads the file. */
  public FileStamp stamp() {
    if (stamp == null) {
      stamp = new FileStamp(entry.size(), entry.modified(), changeTime());
    }
    return stamp;
  }

  private int changeTime() {
    if (storage instanceof ZipStorage zip) {
      return zip.stamp().changed();
    }
    try {
      return isObject()
          ? 0
          : Long.hashCode(
              ((FileTime) Files.getAttribute(Path.of(path()), "unix:ctime"))
                  .to(TimeUnit.NANOSECONDS));
    } catch (IOException | UnsupportedOperationException e) {
      return 0;
    }
  }

  /** Returns the file as it is now, unless it is gone. */
  public Optional<StoredFile> again() {
    return storage.find(path()).map(now -> new StoredFile(storage, now, cancellation));
  }

  public boolean hasChanged() {
    return again().filter(now -> now.entry.stamp().equals(entry.stamp())).isEmpty();
  }

  public void requireUnchanged() {
    if (hasChanged()) {
      throw changed().during("read " + path());
    }
  }

  /** Returns the part of the file that the last reading from its start has covered. */
  public double shareRead() {
    return lastRead == 0 ? 1 : (double) lastRead / (double) Math.max(lastRead, size());
  }

  /** Returns 64 bits of two CRCs that the processor computes by itself, or of an object's tag. */
  public long hash() throws IOException {
    if (isObject()) {
      return hashOfTag(entry.stamp());
    }
    TwoCrcs crcs = new TwoCrcs();
    try (InputStream in = open()) {
      crcs.update(in);
    }
    return crcs.value();
  }

  /** Returns the hash that an object would have after a plain upload, whose tag is its MD5. */
  public long hashOfPlainUpload() throws IOException {
    try (DigestInputStream in = new DigestInputStream(open(), MessageDigest.getInstance("MD5"))) {
      in.transferTo(OutputStream.nullOutputStream());
      return hashOfTag('"' + HexFormat.of().formatHex(in.getMessageDigest().digest()) + '"');
    } catch (NoSuchAlgorithmException e) {
      throw new IllegalStateException(e);
    }
  }

  private static long hashOfTag(String tag) {
    return UUID.nameUUIDFromBytes(tag.getBytes(UTF_8)).getLeastSignificantBits();
  }

  /** Returns the two CRCs of an object, if it has been read to its end. */
  public OptionalLong knownContent() {
    return content;
  }

  /** Returns the two CRCs of an object, which is downloaded for them if need be. */
  public OptionalLong content() {
    if (isObject() && content.isEmpty()) {
      try (InputStream in = open()) {
        in.transferTo(OutputStream.nullOutputStream());
      } catch (IOException e) {
        throw ReadErrors.explain(e).during("read " + path());
      }
    }
    return content;
  }

  @Override
  public long size() {
    return entry.size();
  }

  @Override
  public void read(long offset, byte[] target, int at, int length) {
    cancellation.check();
    try (InputStream in = storage.read(entry, offset, length)) {
      if (in.readNBytes(target, at, length) < length) {
        throw changed();
      }
    } catch (IOException e) {
      throw ReadErrors.explain(e);
    }
  }

  @Override
  public InputStream open() {
    InputStream in = storage.read(entry);
    return new BlockStream() {
      private final CRC32C crc = new CRC32C();
      private final @Nullable CRC32 second = isObject() && wholeSize < 0 ? new CRC32() : null;
      private long total;

      @Override
      public int read(byte[] target, int offset, int length) throws IOException {
        cancellation.check();
        int count = in.read(target, offset, length);
        if (count >= 0) {
          crc.update(target, offset, count);
          if (second != null) {
            second.update(target, offset, count);
          }
          total += count;
          lastRead = total;
        } else if (wholeSize < 0) {
          wholeSize = total;
          checksum = crc.getValue();
          if (second != null) {
            content = OptionalLong.of(TwoCrcs.join(second, crc));
          }
        }
        if (wholeSize >= 0 && (total > wholeSize || (count < 0 && crc.getValue() != checksum))) {
          throw changed();
        }
        return count;
      }

      @Override
      public void close() throws IOException {
        in.close();
      }
    };
  }
}
