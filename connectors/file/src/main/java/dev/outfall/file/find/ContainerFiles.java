package dev.outfall.file.find;

import dev.outfall.api.TableName;
import dev.outfall.file.io.Cancellation;
import dev.outfall.file.io.StoredFile;
import dev.outfall.file.io.ZipStorage;
import dev.outfall.file.options.Format;
import dev.outfall.file.read.DataFile;
import dev.outfall.file.read.FileSet;
import dev.outfall.file.read.ReadSettings;
import dev.outfall.file.workbook.Workbook;
import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.function.Function;
import org.jspecify.annotations.Nullable;

/**
 * Opens the files that hold other files or several tables: zips and workbooks.
 *
 * @param whenStill returns a file once it is no longer written, or nothing if it is left for later
 */
public record ContainerFiles(
    ReadSettings reading, Function<StoredFile, Optional<StoredFile>> whenStill) {
  Optional<ZipStorage> zip(StoredFile file) {
    return whenStill.apply(file).map(still -> new ZipStorage(still, reading.options()));
  }

  /** Puts the files in each zip in its place. */
  List<DataFile> unzip(List<DataFile> files, Cancellation cancellation) {
    List<DataFile> all = new ArrayList<>();
    for (DataFile file : files) {
      if (!ZipStorage.isNamed(file.path())) {
        all.add(file);
        continue;
      }
      for (ZipStorage zip : zip(file.bytes()).stream().toList()) {
        for (DataFile inner : PlainFolder.files(zip, zip.top(), reading, cancellation)) {
          Map<String, @Nullable String> partition = new LinkedHashMap<>(file.partition());
          partition.putAll(inner.partition());
          all.add(new DataFile(inner.bytes(), partition));
        }
      }
    }
    return all;
  }

  boolean isWorkbook(DataFile file) {
    return Format.of(file.bytes().name(), reading.options()).equals(Optional.of(Format.XLSX));
  }

  /** Returns a table for each name that a sheet has in some of the workbooks. */
  List<FileSet> sheets(String origin, List<DataFile> workbooks) {
    Map<String, List<DataFile>> tables = new LinkedHashMap<>();
    for (DataFile file : workbooks) {
      for (StoredFile still : whenStill.apply(file.bytes()).stream().toList()) {
        Workbook workbook = new Workbook(still, reading.options());
        for (String sheet : workbook.sheets()) {
          tables
              .computeIfAbsent(sheet, unused -> new ArrayList<>())
              .add(file.withBytes(still).inSheet(workbook, sheet));
        }
      }
    }
    return tables.entrySet().stream()
        .map(t -> new FileSet(TableName.of(t.getKey()), origin, t.getValue(), Optional.empty()))
        .toList();
  }

  /** In a folder, a sheet's table has its workbook's name too, however many sheets there are. */
  List<FileSet> inFolder(FileSet table) {
    List<DataFile> others = table.files().stream().filter(file -> !isWorkbook(file)).toList();
    if (!others.isEmpty()) {
      table.files().stream()
          .filter(this::isWorkbook)
          .findFirst()
          .ifPresent(
              book ->
                  reading
                      .warnings()
                      .accept(
                          "%s is passed over, as %s has files of another format."
                              .formatted(book.path(), table.name())));
      return List.of(new FileSet(table.name(), table.origin(), others, table.known()));
    }
    return sheets(table.origin(), table.files()).stream()
        .map(
            sheet ->
                new FileSet(
                    TableName.of(table.name().name() + "_" + sheet.name().name()),
                    sheet.origin(),
                    sheet.files(),
                    Optional.empty()))
        .toList();
  }
}
