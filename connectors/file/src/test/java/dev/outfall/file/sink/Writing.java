package dev.outfall.file.sink;

import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.outfall.api.ColumnType;
import dev.outfall.api.ErrorCode;
import dev.outfall.api.Resource;
import dev.outfall.api.source.Source;
import dev.outfall.engine.Pipeline;
import dev.outfall.engine.Rows;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.Map;
import java.util.function.IntFunction;
import java.util.stream.Collectors;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.apache.arrow.memory.BufferAllocator;
import org.apache.arrow.memory.RootAllocator;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.io.TempDir;

/** Writes rows into a temporary folder. Options are written as KEY=VALUE. */
abstract class Writing {
  static final Resource NOTES =
      Resource.of("t", ColumnType.INT64.field("id", false), ColumnType.TEXT.field("note", true));

  @TempDir Path folder;
  final BufferAllocator allocator = new RootAllocator();

  @AfterEach
  void noMemoryIsLeft() {
    allocator.close();
  }

  /** Returns rows of {@link #NOTES}, with ids from 0. */
  static Source notes(String... notes) {
    return Rows.of(
        NOTES,
        IntStream.range(0, notes.length)
            .mapToObj(id -> Arrays.asList((long) id, notes[id]))
            .toList());
  }

  static Source rows(Resource resource, int count, IntFunction<List<?>> row) {
    return Rows.of(resource, () -> IntStream.range(0, count).<List<?>>mapToObj(row).iterator());
  }

  static Source all(Source... sources) {
    return context -> Stream.of(sources).flatMap(source -> source.open(context).stream()).toList();
  }

  Pipeline to(Source source, String name, String... options) {
    return to(Pipeline.from(source), name, options);
  }

  Pipeline to(Pipeline pipeline, String name, String... options) {
    pipeline.to(path(name)).allocator(allocator);
    options(options).forEach(pipeline::sinkOption);
    return pipeline;
  }

  static Map<String, String> options(String... options) {
    return Stream.of(options)
        .map(option -> option.split("=", 2))
        .collect(Collectors.toMap(parts -> parts[0], parts -> parts[1]));
  }

  String path(String name) {
    return folder + "/" + name;
  }

  /** Lists the files below a folder, hidden ones too, in order. */
  List<String> files(String below) throws IOException {
    Path top = folder.resolve(below);
    if (!Files.exists(top)) {
      return List.of();
    }
    try (Stream<Path> all = Files.walk(top)) {
      return all.filter(Files::isRegularFile)
          .map(file -> top.relativize(file).toString())
          .sorted()
          .toList();
    }
  }

  /** Returns what a plain reader finds in the text files below a folder. */
  List<String> lines(String below) throws IOException {
    List<String> lines = new ArrayList<>();
    for (String file : files(below)) {
      lines.addAll(Files.readAllLines(folder.resolve(below).resolve(file)));
    }
    return lines;
  }

  static void assertRefused(Pipeline pipeline, ErrorCode code, String... words) {
    assertThatThrownBy(pipeline::run)
        .hasMessageContainingAll(words)
        .hasFieldOrPropertyWithValue("code", code);
  }
}
