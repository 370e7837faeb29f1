package dev.outfall.file.io;

import static java.util.Objects.requireNonNull;

import dev.outfall.api.ErrorCode;
import dev.outfall.api.Options;
import dev.outfall.api.OutfallException;
import dev.outfall.storage.Entry;
import dev.outfall.storage.Staged;
import dev.outfall.storage.Storage;
import dev.outfall.storage.Upload;
import java.io.ByteArrayInputStream;
import java.io.IOException;
import java.io.InputStream;
import java.lang.ref.SoftReference;
import java.util.Locale;
import java.util.Optional;
import java.util.Set;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import org.apache.commons.compress.archivers.zip.ZipArchiveEntry;

/** Shows a zip as a folder that can only be read. Paths outside it go to the storage it lies in. */
public final class ZipStorage implements Storage {
  private static final long MOST_HELD = 256L << 20;

  private final Storage outer;
  private final StoredFile file;
  private final String root;
  private final ZipArchive archive;
  // The last file that was read in ranges, as packed data cannot be entered midway.
  private String heldPath = "";
  private SoftReference<byte[]> held = new SoftReference<>(null);

  public ZipStorage(StoredFile file, Options options) {
    outer = file.storage();
    this.file = file;
    root = file.path() + "/";
    try {
      archive = new ZipArchive(file, ExpansionLimit.of(options));
    } catch (OutfallException e) {
      throw ReadErrors.blame(e, file).during("read " + file.path());
    }
  }

  FileStamp stamp() {
    return file.stamp();
  }

  public static boolean isNamed(String path) {
    return path.toLowerCase(Locale.ROOT).endsWith(".zip");
  }

  /** Returns the folder of the files: the one that was zipped, if they all lie in it. */
  public String top() {
    Set<String> tops =
        archive.files().keySet().stream()
            .map(
                path ->
                    path.substring(0, path.contains("/") ? path.indexOf('/') + 1 : path.length()))
            .filter(step -> !step.startsWith(".") && !step.equals("__MACOSX/"))
            .collect(Collectors.toSet());
    String only = tops.size() == 1 ? tops.iterator().next() : "";
    return root + (only.endsWith("/") && !only.contains("=") ? only : "");
  }

  @Override
  public String locate(String path) {
    return path.startsWith(root)
        ? outer.locate(file.path()) + "/" + inner(path)
        : outer.locate(path);
  }

  @Override
  public Optional<Entry> find(String path) {
    if (!path.startsWith(root)) {
      return outer.find(path);
    }
    // A store refuses by itself to read on in an object that has changed.
    return Optional.of(inner(path))
        .filter(
            name -> archive.files().containsKey(name) && (file.isObject() || !file.hasChanged()))
        .map(this::entry)
        .or(() -> walk(path + "/").findAny().map(any -> folder(path + "/")));
  }

  @Override
  public Stream<Entry> list(String prefix) {
    if (!prefix.startsWith(root)) {
      return outer.list(prefix);
    }
    return walk(prefix)
        .map(
            entry -> {
              int slash = entry.path().indexOf('/', prefix.length());
              return slash < 0 ? entry : folder(entry.path().substring(0, slash + 1));
            })
        .distinct();
  }

  @Override
  public Stream<Entry> walk(String folder) {
    String start = inner(folder);
    return archive.files().tailMap(start).keySet().stream()
        .takeWhile(name -> name.startsWith(start))
        .map(this::entry);
  }

  @Override
  public InputStream read(Entry entry, long offset, long length) {
    if (offset == 0 && length == Long.MAX_VALUE) {
      return archive.open(requireNonNull(archive.files().get(inner(entry.path()))));
    }
    byte[] bytes = hold(entry);
    return new ByteArrayInputStream(bytes, (int) offset, (int) Math.min(length, bytes.length));
  }

  private synchronized byte[] hold(Entry entry) {
    byte[] bytes = heldPath.equals(entry.path()) ? held.get() : null;
    if (bytes == null) {
      bytes = readAll(entry);
      heldPath = entry.path();
      held = new SoftReference<>(bytes);
    }
    return bytes;
  }

  private byte[] readAll(Entry entry) {
    if (entry.size() > MOST_HELD) {
      throw new OutfallException(
              ErrorCode.UNSUPPORTED, "in a zip, such a file is read only up to 256 MiB")
          .hint("Unpack it first.");
    }
    try (InputStream in = read(entry)) {
      byte[] bytes = new byte[(int) entry.size()];
      in.readNBytes(bytes, 0, bytes.length);
      return bytes;
    } catch (IOException e) {
      throw ReadErrors.explain(e);
    }
  }

  @Override
  public Optional<byte[]> get(String path) {
    return path.startsWith(root) ? find(path).map(this::readAll) : outer.get(path);
  }

  private String inner(String path) {
    return path.substring(root.length());
  }

  /** It takes the zip's time, since many programs give all files in a zip one fixed time. */
  private Entry entry(String name) {
    ZipArchiveEntry entry = requireNonNull(archive.files().get(name));
    return new Entry(
        root + name,
        entry.getSize(),
        file.stamp().modified(),
        entry.getSize() + "#" + entry.getCrc());
  }

  private Entry folder(String path) {
    return new Entry(path, 0, file.stamp().modified(), "");
  }

  @Override
  public boolean putIfAbsent(String path, byte[] content) {
    throw readOnly();
  }

  @Override
  public void delete(String path) {
    throw readOnly();
  }

  @Override
  public Upload stage(Staged staged) {
    throw readOnly();
  }

  @Override
  public boolean isStaged(Staged staged) {
    return false;
  }

  @Override
  public boolean publish(Staged staged) {
    throw readOnly();
  }

  @Override
  public boolean publishOver(Staged staged, Optional<String> stamp) {
    throw readOnly();
  }

  @Override
  public void discard(String staging) {
    throw readOnly();
  }

  private static OutfallException readOnly() {
    return new OutfallException(ErrorCode.UNSUPPORTED, "a zip can only be read");
  }
}
