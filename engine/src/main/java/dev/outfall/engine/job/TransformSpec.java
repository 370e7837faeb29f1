package dev.outfall.engine.job;

import dev.outfall.api.FieldNote;
import dev.outfall.api.Option;
import dev.outfall.api.Resource;
import dev.outfall.api.Spelling;
import dev.outfall.api.TableName;
import dev.outfall.api.internal.TypeNames;
import dev.outfall.engine.error.Errors;
import dev.outfall.engine.value.ColumnNames;
import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.Objects;
import java.util.Optional;
import java.util.OptionalInt;
import java.util.Set;
import java.util.TreeMap;
import java.util.TreeSet;
import java.util.function.Function;
import java.util.function.Predicate;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import org.apache.arrow.vector.types.pojo.Field;

/**
 * The transforms that the user asked for. Each names columns as the source does.
 *
 * @param cast the new types
 * @param where conditions by their text, all of which a row must meet
 * @param castType the new types, by the source's names for the old ones in lower case
 */
public record TransformSpec(
    List<String> select,
    List<String> exclude,
    Map<String, String> rename,
    Map<String, Field> cast,
    List<String> mask,
    Map<String, Condition> where,
    Map<String, Field> castType,
    Names names) {
  public static final TransformSpec NONE =
      new TransformSpec(List.of(), List.of(), Map.of(), Map.of(), List.of(), Map.of());

  private TransformSpec(
      List<String> select,
      List<String> exclude,
      Map<String, String> rename,
      Map<String, Field> cast,
      List<String> mask,
      Map<String, Condition> where) {
    this(select, exclude, rename, cast, mask, where, Map.of(), Names.KEEP);
  }

  public static TransformSpec naming(Names names) {
    return new TransformSpec(
        List.of(), List.of(), Map.of(), Map.of(), List.of(), Map.of(), Map.of(), names);
  }

  public static TransformSpec castingType(String from, String to) {
    return new TransformSpec(
        List.of(),
        List.of(),
        Map.of(),
        Map.of(),
        List.of(),
        Map.of(),
        Map.of(plain(from), typeOf("--cast-type", to)),
        Names.KEEP);
  }

  public static TransformSpec selecting(String... columns) {
    return new TransformSpec(List.of(columns), List.of(), Map.of(), Map.of(), List.of(), Map.of());
  }

  public static TransformSpec excluding(String... columns) {
    return new TransformSpec(List.of(), List.of(columns), Map.of(), Map.of(), List.of(), Map.of());
  }

  public static TransformSpec renaming(String column, String to) {
    Errors.require(!to.isBlank(), "rename", "OLD=NEW");
    return new TransformSpec(
        List.of(), List.of(), Map.of(column, to.strip()), Map.of(), List.of(), Map.of());
  }

  public static TransformSpec casting(String column, String type) {
    Field field = typeOf("--cast", type);
    return new TransformSpec(
        List.of(), List.of(), Map.of(), Map.of(column, field), List.of(), Map.of());
  }

  /**
   * Returns the type that --cast-type gives a column. The name with a size goes before one without.
   */
  public Optional<Field> castOf(Field column) {
    return typeNames(column).map(castType::get).filter(Objects::nonNull).findFirst();
  }

  private static Stream<String> typeNames(Field column) {
    String own =
        plain(
            FieldNote.anyType(column)
                .orElseGet(() -> TypeNames.of(column))
                .replaceFirst(" CHARACTER SET .*", ""));
    return Stream.of(own, own.replaceFirst("\\(.*\\)", ""));
  }

  private static String plain(String type) {
    return type.strip().toLowerCase(Locale.ROOT).replaceAll(" *([(,]) *| +(?=\\))", "$1");
  }

  private static Field typeOf(String flag, String type) {
    Function<String, Field> parser =
        text -> TypeNames.parse("c:" + text.strip()).values().iterator().next();
    return Option.of(flag, "one of " + TypeNames.ALL, "", parser).parse(type);
  }

  public static TransformSpec masking(String... columns) {
    return new TransformSpec(List.of(), List.of(), Map.of(), Map.of(), List.of(columns), Map.of());
  }

  public static TransformSpec keeping(String condition) {
    Map<String, Condition> where = Map.of(condition, ConditionParser.parse(condition));
    return new TransformSpec(List.of(), List.of(), Map.of(), Map.of(), List.of(), where);
  }

  /** Returns this with further transforms. */
  public TransformSpec and(TransformSpec more) {
    return new TransformSpec(
        join(select, more.select),
        join(exclude, more.exclude),
        join(rename, more.rename),
        join(cast, more.cast),
        join(mask, more.mask),
        join(where, more.where),
        join(castType, more.castType),
        more.names == Names.KEEP ? names : more.names);
  }

  public TransformSpec namesAndTypes() {
    return new TransformSpec(
        List.of(), List.of(), rename, cast, List.of(), Map.of(), castType, names);
  }

  TransformSpec masksAndExclusions() {
    return new TransformSpec(List.of(), exclude, Map.of(), Map.of(), mask, Map.of());
  }

  /** Whether some values must not be shown. */
  public boolean hides() {
    return !(select.isEmpty() && exclude.isEmpty() && mask.isEmpty());
  }

  /** Returns the conditions that are about a table. One that fits it only in part is refused. */
  public Map<String, Condition> conditionsOf(TableName table, List<String> columns) {
    Map<String, Condition> own = new TreeMap<>();
    where.forEach(
        (text, condition) -> {
          Predicate<String> lacks = name -> ColumnNames.find(table, columns, name).isEmpty();
          List<String> lacking = condition.columns().filter(lacks).toList();
          if (lacking.isEmpty()) {
            own.put(text, condition);
          } else if (lacking.size() < condition.columns().count()) {
            throw Errors.usage(
                    table + " has some of its columns, but not \"" + lacking.get(0) + "\"")
                .during("use --where")
                .hint(
                    Spelling.suggest(lacking.get(0), columns)
                        + "Put text in single quotes. For some tables only, write TABLE.COLUMN, and give --where once for each.");
          }
        });
    return own;
  }

  /** Refuses a name that no table has, since a slip in one could let a secret through. */
  public void requireUsed(List<Resource> tables) {
    select.forEach(name -> requireUsed("select", name, tables));
    exclude.forEach(name -> requireUsed("exclude", name, tables));
    rename.keySet().forEach(name -> requireUsed("rename", name, tables));
    cast.keySet().forEach(name -> requireUsed("cast", name, tables));
    mask.forEach(name -> requireUsed("mask", name, tables));
    where.values().stream()
        .flatMap(Condition::columns)
        .forEach(name -> requireUsed("where", name, tables));
    Set<String> known =
        tables.stream()
            .flatMap(table -> table.fields().stream())
            .flatMap(TransformSpec::typeNames)
            .collect(Collectors.toCollection(TreeSet::new));
    for (String type : castType.keySet()) {
      if (!known.contains(type)) {
        throw Errors.usage("no column has the type " + type)
            .during("use --cast-type")
            .hint(Errors.among(type, known, "The source's types are: "));
      }
    }
  }

  private void requireUsed(String flag, String name, List<Resource> tables) {
    if (tables.stream().allMatch(table -> ColumnNames.find(table, name).isEmpty())) {
      List<String> known = new ArrayList<>();
      for (Resource table : tables) {
        String prefix = name.contains(".") ? table.name() + "." : "";
        ColumnNames.of(table).forEach(column -> known.add(prefix + column));
      }
      Optional<String> old =
          rename.keySet().stream().filter(key -> name.equals(rename.get(key))).findFirst();
      throw Errors.usage("no table has a column \"" + name + "\"")
          .during("use --" + flag)
          .hint(
              old.map(key -> "Write its old name, " + key + ". ")
                      .orElseGet(() -> Spelling.suggest(name, known))
                  + (flag.equals("where") ? "Put text in single quotes. " : "")
                  + "Name a column as the source does; outfall discover lists them.");
    }
  }

  /** Returns the source's name for a column that may be given by its new one. */
  public String sourceName(TableName table, List<String> columns, String name) {
    for (Map.Entry<String, String> renamed : rename.entrySet()) {
      OptionalInt index = ColumnNames.find(table, columns, renamed.getKey());
      if (index.isPresent() && renamed.getValue().equals(name)) {
        return columns.get(index.getAsInt());
      }
    }
    return name;
  }

  private static List<String> join(List<String> a, List<String> b) {
    return Stream.concat(a.stream(), b.stream()).toList();
  }

  private static <V> Map<String, V> join(Map<String, V> a, Map<String, V> b) {
    Map<String, V> both = new LinkedHashMap<>(a);
    both.putAll(b);
    return both;
  }
}
