package dev.outfall.engine;

import dev.outfall.api.VersionedBytes;
import dev.outfall.api.source.ResumableSource;
import dev.outfall.api.source.Resume;
import dev.outfall.api.source.RowWriter;
import dev.outfall.api.source.SourceContext;
import dev.outfall.api.source.SourceTable;
import java.util.List;

/** The table {@code t}, with ids from 0. An epoch may end after each two. */
record Counter(int count) implements ResumableSource {
  @Override
  public List<SourceTable> open(SourceContext context) {
    return List.of(Scripts.numbers(count));
  }

  @Override
  public List<SourceTable> resume(SourceContext context, Resume resume) {
    int from = resume.from().positions().values().stream().mapToInt(p -> p.bytes()[0]).sum();
    return List.of(Scripts.table("t", Scripts.part(out -> read(out, from))));
  }

  @Override
  public String describe(VersionedBytes position) {
    return "before " + position.bytes()[0];
  }

  private void read(RowWriter out, int from) {
    for (int id = from; id < count; id += 2) {
      Scripts.ids(out, id, id + 2);
      out.advance(new VersionedBytes(1, new byte[] {(byte) (id + 2)}));
    }
  }
}
