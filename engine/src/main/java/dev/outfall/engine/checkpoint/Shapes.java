package dev.outfall.engine.checkpoint;

import static java.nio.file.StandardOpenOption.CREATE;
import static java.nio.file.StandardOpenOption.TRUNCATE_EXISTING;
import static java.nio.file.StandardOpenOption.WRITE;
import static java.util.Objects.requireNonNull;

import dev.outfall.api.OutfallException;
import dev.outfall.api.Stored;
import dev.outfall.api.TableName;
import dev.outfall.api.VersionedBytes;
import dev.outfall.api.sink.WriteMode;
import dev.outfall.engine.job.Destination;
import dev.outfall.engine.job.PipelineId;
import dev.outfall.engine.job.Shape;
import dev.outfall.engine.job.TableRules;
import dev.outfall.engine.value.Digest;
import java.io.DataOutputStream;
import java.io.IOException;
import java.nio.channels.Channels;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.Optional;
import java.util.TreeMap;
import java.util.function.BooleanSupplier;

/**
 * Keeps the shape under which each table was last written: in the checkpoint, or for a full read,
 * which has none, in a local file for each table of a destination.
 */
public record Shapes(PipelineId id, TableRules rules, Destination destination) {
  /** By the tables' qualified names at the source. */
  public static final StateKey<Map<String, Shape>> IN_CHECKPOINT =
      new StateKey<>(TableName.of("_outfall_shapes"), Shapes::decode, Shapes::encode);

  private static final int VERSION = 2;

  /**
   * What a full read has left.
   *
   * @param origin a digest of the pipeline's name and the source's table
   * @param shared whether the table has rows of more than one origin
   */
  public record Note(String origin, Shape shape, boolean shared) {}

  /** Returns what the last full read has noted of the table that one of the job's goes to. */
  public Optional<Note> ofFullRead(TableName table) {
    try {
      Optional<Path> file = fileOf(table);
      return file.isEmpty()
          ? Optional.empty()
          : Optional.of(read(VersionedBytes.fromStored(Files.readAllBytes(file.get()))));
    } catch (IOException | OutfallException e) {
      // A note that is missing or cut short proves nothing, which is the careful reading.
      return Optional.empty();
    }
  }

  /** Refuses other flags than the last full read's, and says whether its note shows them right. */
  public boolean holdToFullRead(TableName table, Shape asked) {
    Optional<Note> note = ofFullRead(table);
    boolean own = note.filter(last -> last.origin().equals(originOf(table))).isPresent();
    // Another pipeline's note proves nothing, but what that one hid stays hidden.
    note.map(Note::shape)
        .filter(shape -> own || !shape.flags().isEmpty())
        .ifPresent(shape -> shape.require(asked, table));
    return own;
  }

  public static Note read(VersionedBytes stored) {
    return stored.read(
        VERSION,
        in -> {
          Map.Entry<String, Shape> only =
              decode(Stored.readList(in, from -> from.readUTF())).entrySet().iterator().next();
          return new Note(only.getKey(), only.getValue(), stored.version() > 1 && in.readBoolean());
        });
  }

  /**
   * Returns what a full read will leave.
   *
   * @param keepsRows says whether the rows that the table has now will stay
   */
  public Note next(TableName table, Shape shape, BooleanSupplier keepsRows) {
    String origin = originOf(table);
    boolean others =
        ofFullRead(table).filter(old -> old.shared() || !old.origin().equals(origin)).isPresent();
    return new Note(origin, shape, others && keepsRows.getAsBoolean());
  }

  private String originOf(TableName table) {
    return Digest.sha256(id.name() + "\0" + table.qualified()).substring(0, 16);
  }

  /** Comes before a commit, so that no crash leaves a note of other rows. */
  public void forgetUnless(TableName table, Note next) throws IOException {
    Note old = ofFullRead(table).orElse(next);
    if (!old.equals(next)) {
      note(table, new Note("", new Shape(Map.of()), old.shared() || next.shared()));
    }
  }

  /** It does not wait for the disk, since a run may have thousands of tables. */
  public void note(TableName table, Note note) throws IOException {
    Optional<Path> file = fileOf(table);
    if (file.isEmpty()) {
      return;
    }
    List<String> words = encode(Map.of(note.origin(), note.shape()));
    LocalFiles.createFolders(requireNonNull(file.get().getParent()));
    try (DataOutputStream out =
        new DataOutputStream(
            Channels.newOutputStream(
                LocalFiles.open(file.get(), CREATE, WRITE, TRUNCATE_EXISTING)))) {
      VersionedBytes.write(
              VERSION,
              to -> {
                Stored.writeList(to, words, DataOutputStream::writeUTF);
                to.writeBoolean(note.shared());
              })
          .writeTo(out);
    }
  }

  /** Only a destination that a repair can write has notes. */
  private Optional<Path> fileOf(TableName table) {
    if (!destination.takes(WriteMode.MERGE) || !destination.takes(WriteMode.REPLACE)) {
      return Optional.empty();
    }
    String name = rules.of(table).destinationOf(table).qualified().toLowerCase(Locale.ROOT);
    Path folder = id.state().orElseGet(LocalProgressStore::defaultFolder);
    return destination
        .endpoint()
        .normalized()
        .get()
        .map(address -> Digest.sha256(address + "\0" + name).substring(0, 32))
        .map(file -> folder.toAbsolutePath().resolve("shapes").resolve(file));
  }

  /** Each name is followed by its number of flags, and then by each flag and its digest. */
  private static List<String> encode(Map<String, Shape> shapes) {
    List<String> words = new ArrayList<>();
    shapes.forEach(
        (name, shape) -> {
          words.addAll(List.of(name, Integer.toString(shape.flags().size())));
          shape.flags().forEach((flag, digest) -> words.addAll(List.of(flag, digest)));
        });
    return words;
  }

  private static Map<String, Shape> decode(List<String> words) {
    Map<String, Shape> shapes = new TreeMap<>();
    for (int at = 0; at < words.size(); ) {
      int end = at + 2 + 2 * Integer.parseInt(words.get(at + 1));
      Map<String, String> flags = new TreeMap<>();
      StateKey.paired(words.subList(at + 2, end), Map::entry)
          .forEach(pair -> flags.put(pair.getKey(), pair.getValue()));
      shapes.put(words.get(at), new Shape(flags));
      at = end;
    }
    return shapes;
  }
}
