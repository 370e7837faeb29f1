package com.example.journal;

import com.fasterxml.jackson.core.JsonFactory;
import com.fasterxml.jackson.core.JsonGenerator;
import dev.outfall.api.Batch;
import dev.outfall.api.Column;
import dev.outfall.api.ErrorCode;
import dev.outfall.api.OutfallException;
import dev.outfall.api.sink.Capabilities;
import dev.outfall.api.sink.Receipt;
import dev.outfall.api.sink.Sink;
import dev.outfall.api.sink.WriteMode;
import dev.outfall.api.sink.WritePolicy;
import java.io.ByteArrayOutputStream;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.StandardOpenOption;

/** Writes a line per row: its table, and then its values. A batch lasts once it is applied. */
final class JournalSink implements Sink {
  private static final JsonFactory JSON = new JsonFactory().setRootValueSeparator(null);

  private final Path file;

  JournalSink(Path file) {
    this.file = file;
  }

  @Override
  public Capabilities capabilities() {
    return Capabilities.of(Capabilities.Durability.AFTER_APPLY, WriteMode.APPEND);
  }

  @Override
  public synchronized Receipt apply(Batch batch, WritePolicy policy) {
    ByteArrayOutputStream lines = new ByteArrayOutputStream();
    try {
      try (JsonGenerator out = JSON.createGenerator(lines)) {
        for (int row = 0; row < batch.rowCount(); row++) {
          out.writeStartArray();
          out.writeString(batch.resource().name().toString());
          for (Column column : batch.columns()) {
            out.writeString(column.text(row));
          }
          out.writeEndArray();
          out.writeRaw('\n');
        }
      }
      Files.write(
          file,
          lines.toByteArray(),
          StandardOpenOption.CREATE,
          StandardOpenOption.APPEND,
          StandardOpenOption.DSYNC);
    } catch (IOException e) {
      throw new OutfallException(ErrorCode.IO, e.toString(), e)
          .hint("Check the path and its rights.");
    }
    return Receipt.of(batch, lines.size());
  }
}
