package dev.outfall.iceberg;

import java.io.IOException;
import java.io.UncheckedIOException;
import java.util.ArrayList;
import java.util.Collections;
import java.util.List;
import java.util.UUID;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.apache.iceberg.DataFile;
import org.apache.iceberg.RewriteFiles;
import org.apache.iceberg.Schema;
import org.apache.iceberg.Table;
import org.apache.iceberg.data.GenericFileWriterFactory;
import org.apache.iceberg.data.GenericRecord;
import org.apache.iceberg.data.IcebergGenerics;
import org.apache.iceberg.data.Record;
import org.apache.iceberg.deletes.EqualityDeleteWriter;
import org.apache.iceberg.encryption.EncryptedFiles;
import org.apache.iceberg.encryption.EncryptedOutputFile;
import org.apache.iceberg.io.DataWriter;

/** Another writer of a table, which uses Iceberg's library alone. */
record Foreign(Table table) {
  DataFile file(List<Record> rows) {
    DataWriter<Record> writer =
        new GenericFileWriterFactory.Builder(table)
            .build()
            .newDataWriter(newFile(), table.spec(), null);
    try (writer) {
      rows.forEach(writer::write);
    } catch (IOException e) {
      throw new UncheckedIOException(e);
    }
    return writer.toDataFile();
  }

  DataFile append(List<?>... rows) {
    DataFile file = file(Stream.of(rows).map(values -> record(table.schema(), values)).toList());
    table.newAppend().appendFile(file).commit();
    return file;
  }

  void deleteEqual(String column, Object value) {
    Schema key = table.schema().select(column);
    EqualityDeleteWriter<Record> writer =
        new GenericFileWriterFactory.Builder(table)
            .equalityFieldIds(new int[] {key.columns().get(0).fieldId()})
            .equalityDeleteRowSchema(key)
            .build()
            .newEqualityDeleteWriter(newFile(), table.spec(), null);
    try (writer) {
      writer.write(record(key, Collections.singletonList(value)));
    } catch (IOException e) {
      throw new UncheckedIOException(e);
    }
    table.newRowDelta().addDeletes(writer.toDeleteFile()).commit();
  }

  /** Rewrites all files into one, with the rows in reverse, so that no position stays true. */
  void compact() {
    List<Record> rows = new ArrayList<>();
    IcebergGenerics.read(table).build().forEach(row -> rows.add(0, row));
    RewriteFiles rewrite =
        table.newRewrite().validateFromSnapshot(table.currentSnapshot().snapshotId());
    table.newScan().planFiles().forEach(task -> rewrite.deleteFile(task.file()));
    rewrite.addFile(file(rows)).commit();
  }

  static Record record(Schema schema, List<?> values) {
    Record row = GenericRecord.create(schema);
    IntStream.range(0, values.size()).forEach(i -> row.set(i, values.get(i)));
    return row;
  }

  private EncryptedOutputFile newFile() {
    return EncryptedFiles.plainAsEncryptedOutput(
        table.io().newOutputFile(table.location() + "/data/" + UUID.randomUUID() + ".parquet"));
  }
}
