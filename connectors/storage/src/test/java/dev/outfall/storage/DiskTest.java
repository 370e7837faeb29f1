package dev.outfall.storage;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import java.io.IOException;
import java.nio.channels.FileChannel;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.StandardOpenOption;
import java.nio.file.attribute.PosixFilePermissions;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

class DiskTest extends StorageCase {
  @TempDir Path folder;

  @BeforeEach
  void open() {
    storage = another();
    root = folder + "/";
  }

  @Override
  Storage another() {
    return Storage.disk();
  }

  @Test
  void aFullDiskIsNamed() throws IOException {
    FileChannel full = FileChannel.open(Path.of("/dev/full"), StandardOpenOption.WRITE);
    try (Upload out = new DiskUpload(full, folder, "out.csv")) {
      assertThatThrownBy(() -> out.write(1))
          .hasMessageContaining("the disk that holds out.csv is full");
    }
  }

  @Test
  void aPrivateFileStaysPrivateWhenItIsReplaced() throws IOException {
    Path file = Files.createFile(folder.resolve("a"));
    Files.setPosixFilePermissions(file, PosixFilePermissions.fromString("rw-------"));
    storage.publish(stage("a", new byte[1]));

    assertThat(PosixFilePermissions.toString(Files.getPosixFilePermissions(file)))
        .isEqualTo("rw-------");
  }

  @Test
  void allNamesOfAFileHaveOneLocation() throws IOException {
    Files.createSymbolicLink(folder.resolve("link"), Files.createDirectory(folder.resolve("real")));

    assertThat(storage.locate(root + "link/new/a"))
        .isEqualTo(storage.locate(root + "real/./new/a"));
  }

  @Test
  void aFileInThePlaceOfAFolderIsNamed() throws IOException {
    Files.createFile(folder.resolve("a"));

    assertThatThrownBy(() -> storage.putIfAbsent(root + "a/b", new byte[0]))
        .hasMessageContaining("where a folder must be");
    assertThatThrownBy(() -> stage("a/b/c", new byte[0]))
        .hasMessageContaining("where a folder must be");
  }
}
