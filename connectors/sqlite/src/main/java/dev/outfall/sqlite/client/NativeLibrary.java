package dev.outfall.sqlite.client;

import static java.util.Objects.requireNonNull;

import java.io.IOException;
import java.io.InputStream;
import java.nio.file.Files;
import java.nio.file.Path;
import org.sqlite.util.LibraryLoaderUtil;

/** Unpacks SQLite's own code once for the launcher. The driver would do so at every start. */
final class NativeLibrary {
  private NativeLibrary() {}

  /** Takes the folder to make. */
  public static void main(String[] arguments) throws IOException {
    String name = LibraryLoaderUtil.getNativeLibName();
    String resource = LibraryLoaderUtil.getNativeLibResourcePath() + "/" + name;
    try (InputStream in =
        requireNonNull(LibraryLoaderUtil.class.getResourceAsStream(resource), resource)) {
      Files.copy(in, Files.createDirectory(Path.of(arguments[0])).resolve(name));
    }
  }
}
