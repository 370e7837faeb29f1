package dev.outfall.storage;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.outfall.api.OutfallException;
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
  void aSyncThatFailsWhileTheFileGrowsStopsTheWriter() throws IOException {
    // It takes any write, and refuses a sync.
    FileChannel device = FileChannel.open(Path.of("/dev/null"), StandardOpenOption.WRITE);
    byte[] bytes = new byte[DiskUpload.SYNC_BYTES];
    try (Upload out = new DiskUpload(device, folder, "out.csv")) {
      assertThatThrownBy(
              () -> {
                for (int i = 0; i < 100_000; i++) {
                  out.write(bytes, 0, bytes.length);
                }
              })
          .isInstanceOf(OutfallException.class)
          .hasMessageContaining("out.csv");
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
