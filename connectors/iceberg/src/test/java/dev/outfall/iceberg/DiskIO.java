package dev.outfall.iceberg;

import java.io.File;
import java.util.Map;
import org.apache.iceberg.Files;
import org.apache.iceberg.io.FileIO;
import org.apache.iceberg.io.InputFile;
import org.apache.iceberg.io.OutputFile;
import org.apache.iceberg.io.SeekableInputStream;

/** Iceberg's own access to local files, for the readers and the server that are not ours. */
final class DiskIO implements FileIO {
  @Override
  public InputFile newInputFile(String path) {
    InputFile file = Files.localInput(plain(path));
    // The catalog compares locations as they are spelled.
    return new InputFile() {
      @Override
      public long getLength() {
        return file.getLength();
      }

      @Override
      public SeekableInputStream newStream() {
        return file.newStream();
      }

      @Override
      public String location() {
        return path;
      }

      @Override
      public boolean exists() {
        return file.exists();
      }
    };
  }

  @Override
  public OutputFile newOutputFile(String path) {
    File file = new File(plain(path));
    // Iceberg's own file fails if another thread makes its folder at the same moment.
    synchronized (DiskIO.class) {
      file.getParentFile().mkdirs();
    }
    return Files.localOutput(file);
  }

  @Override
  public void deleteFile(String path) {
    new File(plain(path)).delete();
  }

  @Override
  public Map<String, String> properties() {
    return Map.of();
  }

  private static String plain(String path) {
    return path.replaceFirst("^file:(//)?", "");
  }
}
