package dev.outfall.sqlite;

import static org.assertj.core.api.Assertions.assertThat;

import dev.outfall.api.ErrorCode;
import dev.outfall.api.OutfallException;
import dev.outfall.api.Resource;
import dev.outfall.api.TableName;
import dev.outfall.engine.Pipeline;
import dev.outfall.engine.Rows;
import dev.outfall.fixtures.MemorySink;
import dev.outfall.fixtures.Programs;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Arrays;
import java.util.List;
import org.apache.arrow.memory.BufferAllocator;
import org.apache.arrow.memory.RootAllocator;
import org.apache.arrow.vector.types.pojo.Field;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.io.TempDir;

/** Two files in a fresh folder, the sqlite3 program to look at them, and a check for leaks. */
public abstract class SqliteCase {
  final BufferAllocator allocator = new RootAllocator();
  public Path folder;
  public Path in;
  public Path out;

  @BeforeEach
  void nameFiles(@TempDir Path temporary) {
    folder = temporary;
    in = folder.resolve("in.db");
    out = folder.resolve("out.db");
  }

  @AfterEach
  void noMemoryIsLeft() {
    allocator.close();
  }

  public static String sql(Path file, String script) {
    return Programs.run(script + ";", List.of(Programs.find("sqlite3"), "-bail", file.toString()));
  }

  public static List<Object> row(Object... values) {
    return Arrays.asList(values);
  }

  /** Writes rows to the table t. */
  public Pipeline write(List<Field> fields, Iterable<List<Object>> rows) {
    return toOut(Pipeline.from(Rows.of(new Resource(TableName.of("t"), fields, List.of()), rows)));
  }

  /** Writes values to the column v of the table t. */
  public Pipeline write(Field field, Object... values) {
    return write(List.of(field), Arrays.stream(values).map(value -> row(value)).toList());
  }

  public Pipeline copy() {
    return toOut(Pipeline.from("sqlite:" + in));
  }

  Pipeline toOut(Pipeline pipeline) {
    return pipeline.to("sqlite:" + out).allocator(allocator);
  }

  MemorySink read(Pipeline pipeline) {
    MemorySink sink = new MemorySink();
    pipeline.to(sink).allocator(allocator).run();
    return sink;
  }

  /** Asserts that the run fails with these words, and that the destination is as it was. */
  public void assertRefused(Pipeline pipeline, ErrorCode code, String... words) {
    String before = Files.exists(out) ? sql(out, ".dump\n") : "no file";
    OutfallException error = pipeline.start().await().error().orElseThrow();
    assertThat(error).hasMessageContainingAll(words);
    assertThat(error.code()).isEqualTo(code);
    assertThat(Files.exists(out) ? sql(out, ".dump\n") : "no file").isEqualTo(before);
  }
}
