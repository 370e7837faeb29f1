package dev.outfall.engine;

import dev.outfall.api.Checkpoint;
import dev.outfall.api.TableName;
import dev.outfall.api.VersionedBytes;
import java.util.ArrayList;
import java.util.Collection;
import java.util.List;

/** Lists of words that the engine keeps in a checkpoint, under names that no table can have. */
final class Notes {
  private static final int VERSION = 1;

  private Notes() {}

  static VersionedBytes write(Collection<String> words) {
    return VersionedBytes.write(
        VERSION,
        out -> {
          out.writeInt(words.size());
          for (String word : words) {
            out.writeUTF(word);
          }
        });
  }

  static List<String> read(Checkpoint checkpoint, TableName name) {
    VersionedBytes stored = checkpoint.positions().get(name);
    return stored == null
        ? new ArrayList<>()
        : stored.read(
            VERSION,
            in -> {
              List<String> words = new ArrayList<>();
              for (int left = in.readInt(); left > 0; left--) {
                words.add(in.readUTF());
              }
              return words;
            });
  }
}
