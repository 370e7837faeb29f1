package dev.outfall.flink;

import dev.outfall.api.VersionedBytes;
import dev.outfall.api.sink.Commit;
import dev.outfall.api.sink.Epoch;
import java.util.ArrayDeque;
import java.util.ArrayList;
import java.util.Deque;
import java.util.List;
import java.util.Optional;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.function.BiConsumer;

/** What a job's writers have prepared and its committer has not committed, by epoch. */
final class PendingCommits {
  private static final int VERSION = 1;

  private final String lineage;
  private final Deque<Commit> ended = new ArrayDeque<>();
  private final List<VersionedBytes> open = new ArrayList<>();
  // Flink's metrics read it from another thread.
  private final AtomicInteger size = new AtomicInteger();

  PendingCommits(String lineage) {
    this.lineage = lineage;
  }

  static PendingCommits of(VersionedBytes stored) {
    return stored.read(
        VERSION,
        in -> {
          PendingCommits pending = new PendingCommits(in.readUTF());
          for (int epochs = in.readInt(); epochs > 0; epochs--) {
            Epoch epoch = new Epoch(in.readUTF(), pending.lineage, in.readLong());
            for (int left = in.readInt(); left > 0; left--) {
              pending.add(VersionedBytes.readFrom(in));
            }
            pending.endEpoch(epoch);
          }
          return pending;
        });
  }

  String lineage() {
    return lineage;
  }

  int size() {
    return size.get();
  }

  void add(VersionedBytes prepared) {
    open.add(prepared);
    size.incrementAndGet();
  }

  void endEpoch(Epoch epoch) {
    if (!open.isEmpty()) {
      ended.add(new Commit(epoch, open, Optional.empty()));
      open.clear();
    }
  }

  void commitUpTo(long number, BiConsumer<Epoch, List<VersionedBytes>> committer) {
    while (!ended.isEmpty() && ended.getFirst().epoch().number() <= number) {
      committer.accept(ended.getFirst().epoch(), ended.getFirst().prepared());
      size.addAndGet(-ended.removeFirst().prepared().size());
    }
  }

  VersionedBytes toBytes() {
    return VersionedBytes.write(
        VERSION,
        out -> {
          out.writeUTF(lineage);
          out.writeInt(ended.size());
          for (Commit commit : ended) {
            out.writeUTF(commit.epoch().pipeline());
            out.writeLong(commit.epoch().number());
            out.writeInt(commit.prepared().size());
            for (VersionedBytes prepared : commit.prepared()) {
              prepared.writeTo(out);
            }
          }
        });
  }
}
