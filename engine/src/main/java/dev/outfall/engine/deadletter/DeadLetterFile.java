package dev.outfall.engine.deadletter;

import static java.nio.charset.StandardCharsets.UTF_8;
import static java.nio.file.StandardOpenOption.CREATE;
import static java.nio.file.StandardOpenOption.CREATE_NEW;
import static java.nio.file.StandardOpenOption.DELETE_ON_CLOSE;
import static java.nio.file.StandardOpenOption.READ;
import static java.nio.file.StandardOpenOption.WRITE;
import static java.util.Objects.requireNonNull;
import static java.util.stream.Collectors.joining;

import dev.outfall.api.ErrorCode;
import dev.outfall.api.OutfallException;
import dev.outfall.engine.checkpoint.LocalFiles;
import java.io.IOException;
import java.io.OutputStream;
import java.nio.ByteBuffer;
import java.nio.channels.Channels;
import java.nio.channels.FileChannel;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.UUID;
import java.util.function.Predicate;
import org.jspecify.annotations.Nullable;

/** Appends dead letters to a local file of JSON lines, which several pipelines may share. */
final class DeadLetterFile implements DeadLetterStore {
  // A file's lock keeps out other processes only.
  private static final Object APPENDING = new Object();

  private final String pipeline;
  private final Path file;
  private @Nullable FileChannel waiting;
  // Where the last commit ended, and the lines before that which may be taken back.
  private long end;
  private List<DeadLetter> provisional = List.of();

  DeadLetterFile(String pipeline, Path file) {
    this.pipeline = pipeline;
    this.file = file.toAbsolutePath();
  }

  @Override
  public List<Mark> open(Predicate<String> checkpoints) {
    List<Mark> found = new ArrayList<>();
    try {
      // Beside the file, which also shows now whether a letter could be written later.
      Path folder = Files.createDirectories(requireNonNull(file.getParent()));
      Path own = folder.resolve("_outfall-" + UUID.randomUUID());
      waiting = LocalFiles.open(own, CREATE_NEW, READ, WRITE, DELETE_ON_CLOSE);
      if (Files.exists(file)) {
        FileChannel.open(file, WRITE).close();
        DeadLetterReader.read(
            file,
            letter -> {
              if (letter.text("pipeline").equals(pipeline)
                  && checkpoints.test(letter.text("epoch"))) {
                found.add(new Mark(letter.text("epoch"), letter.fingerprint()));
              }
            },
            passedOver -> {});
      }
    } catch (IOException e) {
      throw explain(e, file);
    }
    return found;
  }

  @Override
  public void add(DeadLetter letter) {
    try {
      Channels.newOutputStream(requireNonNull(waiting)).write(linesOf(List.of(letter)));
    } catch (IOException e) {
      throw explain(e, file);
    }
  }

  @Override
  public void commit(List<DeadLetter> aborts) {
    aborts.forEach(this::add);
    FileChannel letters = requireNonNull(waiting);
    synchronized (APPENDING) {
      try (FileChannel out = LocalFiles.open(file, CREATE, READ, WRITE)) {
        out.lock();
        long size = out.size();
        ByteBuffer last = ByteBuffer.allocate(1);
        OutputStream lines = Channels.newOutputStream(out.position(size));
        if (size > 0 && out.read(last, size - 1) == 1 && last.get(0) != '\n') {
          // An editor, or a crash, left the last line open.
          lines.write('\n');
        }
        Channels.newInputStream(letters.position(0)).transferTo(lines);
        end = out.position();
        out.force(true);
        LocalFiles.syncFolder(requireNonNull(file.getParent()));
        letters.truncate(0);
        provisional = aborts;
      } catch (IOException e) {
        throw explain(e, file);
      }
    }
  }

  @Override
  public void settle(List<DeadLetter> aborts) {
    if (aborts.equals(provisional)) {
      return;
    }
    byte[] lines = linesOf(provisional);
    long start = end - lines.length;
    if (!aborts.isEmpty()) {
      commit(aborts);
    }
    synchronized (APPENDING) {
      try (FileChannel out = FileChannel.open(file, READ, WRITE)) {
        out.lock();
        if (!Arrays.equals(
            lines, Channels.newInputStream(out.position(start)).readNBytes(lines.length))) {
          throw new IOException(
              "the file has changed; remove this run's line with \"op\":\"abort\" from it");
        } else if (out.size() == start + lines.length) {
          out.truncate(start);
        } else {
          // Another run has appended since.
          Channels.newOutputStream(out.position(start))
              .write(" ".repeat(lines.length).getBytes(UTF_8));
        }
        out.force(true);
      } catch (IOException e) {
        throw explain(e, file);
      }
    }
  }

  @Override
  public void close() {
    try {
      if (waiting != null) {
        waiting.close();
      }
    } catch (IOException e) {
      throw explain(e, file);
    }
  }

  private static byte[] linesOf(List<DeadLetter> letters) {
    return letters.stream().map(each -> each.toJson() + "\n").collect(joining()).getBytes(UTF_8);
  }

  static OutfallException explain(IOException e, Path file) {
    return new OutfallException(ErrorCode.IO, e.toString(), e)
        .during("write dead letters to " + file)
        .hint("Mend that, or name another place with --dead-letter.");
  }
}
