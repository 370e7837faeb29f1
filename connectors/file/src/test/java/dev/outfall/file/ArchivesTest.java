package dev.outfall.file;

import static java.nio.charset.StandardCharsets.ISO_8859_1;
import static org.assertj.core.api.Assertions.assertThat;

import dev.outfall.engine.Pipeline;
import dev.outfall.engine.ReadMode;
import dev.outfall.fixtures.MemorySink;
import dev.outfall.fixtures.PyArrow;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Arrays;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.ValueSource;

class ArchivesTest extends Loading {
  /** Takes Python's literal of names and contents. */
  private Path zip(String name, String files) {
    Path path = file(name, "");
    PyArrow.run(
        """
        import zipfile
        with zipfile.ZipFile(sys.argv[1], 'w', zipfile.ZIP_DEFLATED) as z:
          for name, content in %s: z.writestr(name, content)
        """
            .formatted(files),
        path);
    return path;
  }

  @Test
  void aZipIsAFolderWithoutWhatMacOsAdds() {
    Path path =
        zip(
            "export.zip",
            """
            [('export/', ''), ('export/a.csv', 'n\\n1\\n'), ('export/b/1.ndjson', '{"n":2}'),
             ('export/b/2.ndjson', '{"n":3}'), ('export/.DS_Store', 'x'),
             ('__MACOSX/export/._a.csv', '\\0\\5')]""");
    MemorySink sink = new MemorySink();

    assertThat(from(path).to(sink).run().warnings()).isEmpty();

    assertThat(sink.tables()).containsExactlyInAnyOrder("a", "b");
    assertThat(sink.rows("b")).containsExactly(row(2L), row(3L));
    assertThat(load(path + "/export/a.csv").rows()).containsExactly(row(1L));
    assertThat(load(path + "/**/*.ndjson").rows()).hasSize(2);
  }

  @Test
  void parquetAndWorkbooksAreReadWithinAZip() {
    PyArrow.run(
        """
        import openpyxl
        pq.write_table(pa.table({'n': range(5)}), sys.argv[1] + '/p', row_group_size=2)
        book = openpyxl.Workbook(); book.active.append(['s']); book.active.append(['007'])
        book.save(sys.argv[1] + '/x')
        """,
        folder);
    Path path =
        zip(
            "t.zip",
            "[('p.parquet', open('%1$s/p', 'rb').read()), ('x.xlsx', open('%1$s/x', 'rb').read())]"
                .formatted(folder));
    MemorySink sink = new MemorySink();

    from(path).to(sink).run();

    assertThat(sink.rows("p")).hasSize(5);
    assertThat(sink.rows("x_Sheet")).containsExactly(row("007"));
  }

  @Test
  void aGlobOfZipsIsOneTableAndEachIsReadOnce() {
    Pipeline poll =
        from(folder + "/in/*.zip", "settle-time=1ms")
            .to("sqlite:" + folder + "/out.db")
            .read(ReadMode.INCREMENTAL);
    zip("in/1.zip", "[('day.csv', 'n\\n1\\n')]");
    assertThat(poll.run().rowsWritten()).isEqualTo(1);
    zip("in/2.zip", "[('day.csv', 'n\\n2\\n3\\n')]");

    assertThat(poll.run().rowsWritten()).isEqualTo(2);
    assertThat(poll.run().rowsWritten()).isZero();
    assertThat(load(folder + "/in/*.zip").column(0)).containsExactly(1L, 2L, 3L);
  }

  @Test
  void aDamagedOrTreacherousZipIsRefused() throws IOException {
    byte[] whole =
        Files.readAllBytes(zip("t.zip", "[('a.csv', 'n\\n1\\n'), ('b.csv', 'n\\n2\\n')]"));
    String text = new String(whole, ISO_8859_1);
    for (int at : new int[] {text.lastIndexOf("PK\001\002"), text.indexOf("PK\001\002") + 16}) {
      byte[] damaged = whole.clone();
      damaged[at] ^= 1;
      assertThat(refusal(() -> load(file("t.zip", damaged)))).contains("t.zip", "damaged");
    }
    assertThat(refusal(() -> load(file("t.zip", Arrays.copyOf(whole, 50))))).contains("cut short");
    byte[] locked = whole.clone();
    locked[text.indexOf("PK\001\002") + 8] |= 1;
    assertThat(refusal(() -> load(file("t.zip", locked)))).contains("encrypted");
    assertThat(refusal(() -> load(zip("t.zip", "[('../a.csv', 'n')]")))).contains("leads out");
    assertThat(refusal(() -> load(zip("t.zip", "[('a.csv', 'n'), ('./a.csv', 'n')]"))))
        .contains("twice");
    assertThat(refusal(() -> load(zip("t.zip", "[]")))).contains("holds no files");
  }

  @ParameterizedTest
  @ValueSource(strings = {"t.zip", "t.xlsx"})
  void anArchiveThatStatesTooMuchIsRefusedBeforeItIsUnpacked(String name) throws IOException {
    byte[] bytes = Files.readAllBytes(zip(name, "[('a.csv', 'n\\n1\\n')]"));
    int size = new String(bytes, ISO_8859_1).indexOf("PK\001\002") + 24;
    ByteBuffer.wrap(bytes).order(ByteOrder.LITTLE_ENDIAN).putInt(size, 1 << 30);

    assertThat(refusal(() -> load(file(name, bytes))))
        .contains("limit of 256 MiB", "max-expansion");
    assertThat(refusal(() -> load(file(name, bytes), "max-expansion=100000000")))
        .contains("damaged");
    ByteBuffer.wrap(bytes).order(ByteOrder.LITTLE_ENDIAN).putInt(size, 3);
    assertThat(refusal(() -> load(file(name, bytes)))).contains("damaged");
  }

  @ParameterizedTest
  @CsvSource({"bz2, bz2", "xz, lzma"})
  void everyStreamOfAPackedFileIsReadAndACutOneRefused(String ending, String module)
      throws IOException {
    Path path = folder.resolve("t.csv." + ending);
    PyArrow.run(
        "import %s as m\nwith open(sys.argv[1], 'wb') as f: f.write(m.compress(b'n\\n1\\n') + m.compress(b'2\\n'))"
            .formatted(module),
        path);
    byte[] whole = Files.readAllBytes(path);

    assertThat(load(path).table()).isEqualTo("t");
    assertThat(load(path).column(0)).containsExactly(1L, 2L);
    assertThat(refusal(() -> load(file("u.csv." + ending, Arrays.copyOf(whole, whole.length - 6)))))
        .contains("cut short");
  }

  @Test
  void aStreamThatExpandsTooFarIsRefused() {
    Path path = folder.resolve("t.ndjson.xz");
    PyArrow.run(
        "import lzma\nwith open(sys.argv[1], 'wb') as f: f.write(lzma.compress(b' ' * 2**22, preset=0) * 70)",
        path);

    assertThat(refusal(() -> load(path))).contains("limit of 256 MiB", "max-expansion");
  }
}
