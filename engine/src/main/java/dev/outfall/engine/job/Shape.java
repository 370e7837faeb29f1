package dev.outfall.engine.job;

import dev.outfall.api.ColumnType;
import dev.outfall.api.Resource;
import dev.outfall.api.TableName;
import dev.outfall.api.internal.TypeNames;
import dev.outfall.api.source.Selection;
import dev.outfall.engine.error.Errors;
import dev.outfall.engine.value.ColumnNames;
import dev.outfall.engine.value.Digest;
import dev.outfall.engine.value.Mask;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Optional;
import java.util.Set;
import java.util.TreeMap;
import java.util.TreeSet;
import java.util.function.BiConsumer;
import java.util.function.Function;
import java.util.function.Predicate;
import java.util.stream.Stream;
import org.apache.arrow.vector.types.pojo.Field;

/**
 * The flags that decide which rows and values of one table arrive. A run records them, and a repair
 * is held to them. They are stored, so how they are spelled must never change.
 *
 * @param flags each with its column, such as {@code --mask email}, and a digest of the rest
 */
public record Shape(Map<String, String> flags) {
  private static final String VERSION_COLUMN = "--version-column";
  private static final String SOFT_DELETE = "--soft-delete";

  /** Takes the table with all of its columns. A flag that does not apply to it does not count. */
  public static Shape of(Job job, Resource table) {
    TableName name = table.name();
    TableOptions options = job.rules().of(name);
    TransformSpec own = options.transforms();
    List<String> source = ColumnNames.of(table);
    List<Addition> additions = own.additionsOf(name, source);
    List<String> columns =
        Stream.concat(source.stream(), additions.stream().map(Addition::name)).distinct().toList();
    Map<String, Set<String>> parts = new TreeMap<>();
    BiConsumer<String, String> add =
        (flag, part) -> parts.computeIfAbsent(flag, unused -> new TreeSet<>()).add(spaced(part));
    Function<String, BiConsumer<String, String>> ofColumn =
        flag ->
            (written, part) ->
                ColumnNames.find(name, columns, written)
                    .ifPresent(index -> add.accept(flag + " " + columns.get(index), part));
    own.select().forEach(column -> ofColumn.apply("--select").accept(column, ""));
    own.exclude().forEach(column -> ofColumn.apply("--exclude").accept(column, ""));
    own.rename()
        .forEach(
            (written, to) ->
                ColumnNames.find(name, columns, written).stream()
                    .mapToObj(columns::get)
                    .filter(column -> !to.equals(own.names().of(column)))
                    .forEach(column -> add.accept("--rename " + column, to)));
    own.cast().forEach((column, to) -> ofColumn.apply("--cast").accept(column, TypeNames.of(to)));
    own.maskKinds()
        .forEach(
            (column, kind) ->
                ofColumn.apply("--mask").accept(column, kind.name() + job.rules().secretNote()));
    options
        .deletedColumn()
        .map(column -> own.sourceName(name, columns, column))
        .ifPresent(column -> ofColumn.apply("--deleted-column").accept(column, ""));
    options
        .versionColumn()
        .map(column -> own.sourceName(name, columns, column))
        .ifPresent(column -> ofColumn.apply(VERSION_COLUMN).accept(column, ""));
    if (options.softDelete()) {
      add.accept(SOFT_DELETE, "");
    }
    additions.forEach(each -> add.accept("--add " + each.name(), each.expression().text()));
    for (Field field : table.fields()) {
      own.castOf(field)
          .ifPresent(to -> add.accept("--cast-type", ColumnType.of(field) + TypeNames.of(to)));
    }
    if (own.names() != Names.KEEP) {
      add.accept("--names", own.names().name());
    }
    own.conditionsOf(name, source).keySet().forEach(text -> add.accept("--where", text));
    own.limit().ifPresent(rows -> add.accept("--limit", Long.toString(rows)));
    if (own.subset()) {
      // The conditions and limits of other tables choose this one's rows too.
      for (TransformSpec each : job.rules().all().map(TableOptions::transforms).toList()) {
        add.accept("--subset", new TreeSet<>(each.where().keySet()) + " " + each.limit().orElse(0));
      }
    }
    Selection selection = job.input().selection();
    selection
        .query()
        .or(() -> Optional.ofNullable(selection.pickedQueries().get(name)))
        .ifPresent(sql -> add.accept("--query", sql));
    job.scripts().changingRows().forEach(sql -> add.accept("--after", sql));
    Map<String, String> flags = new TreeMap<>();
    parts.forEach((flag, all) -> flags.put(flag, digestOf(String.join("\0", all))));
    return new Shape(flags);
  }

  /** Refuses to mend, under another shape, a table that was written under this one. */
  public void require(Shape asked, TableName table) {
    Set<String> all = new TreeSet<>(flags.keySet());
    // A version column that the run lacked only keeps more of the copy's rows.
    asked.flags.keySet().stream()
        .filter(flag -> !flag.startsWith(VERSION_COLUMN))
        .forEach(all::add);
    for (String flag : all) {
      String was = flags.get(flag);
      String now = asked.flags.get(flag);
      if (was == null || !was.equals(now)) {
        boolean secret = was != null && now != null && flag.startsWith("--mask");
        throw Errors.conflict(
                "its last run had "
                    + described(flag, asked)
                    + (secret ? ", or another " + Mask.VARIABLE : ""))
            .during("mend " + table)
            .about(table)
            .hint(
                flag.equals("--after")
                    ? "That SQL may have changed its rows, so run the pipeline again."
                    : "Pass the flags of that run. To change them, copy the table again with outfall run.");
      }
    }
  }

  /**
   * Names a change of flag after which new rows would not fit the earlier ones. A flag may come or
   * go together with its column.
   *
   * @param written says whether the earlier rows have a column of some name
   * @param met says whether the source had a column then, as far as that is known otherwise
   */
  public Optional<String> misfit(
      Shape now, List<String> columns, Predicate<String> written, Predicate<String> met) {
    List<String> watched = new ArrayList<>(List.of("--names"));
    // Without it, a marked row would stay marked when it is written again.
    if (flags.containsKey(SOFT_DELETE)) {
      watched.add(SOFT_DELETE);
    }
    for (String column : columns) {
      if (flags.containsKey("--deleted-column " + column)
          || flags.containsKey("--rename " + column)
          || met.test(column)
          || (written.test(column) && !flags.containsValue(digestOf(column)))) {
        watched.addAll(List.of("--rename " + column, "--deleted-column " + column));
      }
    }
    return watched.stream()
        .filter(flag -> !Objects.equals(flags.get(flag), now.flags.get(flag)))
        .findFirst()
        .map(flag -> "its earlier rows were written with " + described(flag, now));
  }

  private String described(String flag, Shape other) {
    return (!flags.containsKey(flag) ? "no " : other.flags.containsKey(flag) ? "another " : "")
        + flag;
  }

  private static String digestOf(String text) {
    return Digest.sha256(text).substring(0, 16);
  }

  private static String spaced(String text) {
    return text.replaceAll("\\s+", " ").strip();
  }
}
