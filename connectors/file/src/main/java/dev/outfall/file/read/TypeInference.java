package dev.outfall.file.read;

import dev.outfall.api.ColumnType;
import dev.outfall.api.ErrorCode;
import dev.outfall.api.Options;
import dev.outfall.api.OutfallException;
import dev.outfall.api.Spelling;
import dev.outfall.file.io.Pipe;
import dev.outfall.file.options.FileOptions;
import dev.outfall.file.read.TypedColumn.Origin;
import dev.outfall.formats.notation.Notation;
import dev.outfall.formats.notation.ValueConventions;
import dev.outfall.formats.text.Row;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Set;
import org.apache.arrow.vector.types.pojo.Field;

/** Settles a table's columns from what was seen, and from the option {@code types}. */
public final class TypeInference {
  private TypeInference() {}

  /** Whether later rows could settle a column that the sample leaves as text. */
  static boolean isInDoubt(TypeSurvey survey, Options options) {
    Set<String> declared = FileOptions.declaredTypes(options).keySet();
    if (survey.profiles().isEmpty() || !survey.profiles().keySet().containsAll(declared)) {
      return true;
    }
    boolean decimalCommas = survey.suggestsDecimalCommas();
    return survey.profiles().entrySet().stream()
        .filter(column -> !declared.contains(column.getKey()) && !column.getValue().isEmpty())
        .map(Map.Entry::getValue)
        .anyMatch(
            profile -> profile.isUndecided() || (decimalCommas && profile.mayGroupThousands()));
  }

  static List<TypedColumn> columns(TypeSurvey survey, ReadSettings reading) {
    Options options = reading.options();
    Map<String, Field> declared = FileOptions.declaredTypes(options);
    ShapeWarnings.ofWrappedRows(survey, reading);
    Set<String> explained = ShapeWarnings.ofOddRows(survey, options);
    List<TypedColumn> columns = new ArrayList<>();
    boolean decimalCommas = survey.suggestsDecimalCommas();
    survey
        .profiles()
        .forEach(
            (name, profile) -> {
              Field field = declared.get(name);
              if (field != null) {
                columns.add(TypedColumn.chosen(field, Origin.OPTION, profile.notation(), survey));
              } else if (profile.isBlank() && survey.placeholders().contains(name)) {
                return;
              } else if (decimalCommas && profile.mayGroupThousands()) {
                columns.add(TypedColumn.ambiguous(name));
                reading
                    .warnings()
                    .accept(
                        ("Column %s is kept as text, since its points may be thousands separators, as in"
                                + " 1.200. Set the option decimal=comma if they are, else decimal=point.")
                            .formatted(Row.show(name)));
              } else {
                Origin origin =
                    !survey.isSample()
                        ? Origin.INFERRED
                        : profile.isEmpty() ? Origin.UNSEEN : Origin.SAMPLED;
                columns.add(
                    new TypedColumn(profile.type().field(name, true), origin, profile.notation()));
                profile
                    .remark(name)
                    .filter(unused -> !explained.contains(name))
                    .ifPresent(reading.warnings());
              }
            });
    RowInput first = survey.inputs().get(0).input();
    // A key may come after a pipe's sample, so there a name that was not seen is no slip.
    boolean open = columns.isEmpty() || (first.isJson() && first.bytes() instanceof Pipe);
    for (Field field : declared.values()) {
      if (!survey.profiles().containsKey(field.getName())) {
        if (open) {
          columns.add(new TypedColumn(field, Origin.OPTION, Notation.PLAIN));
        } else if (!reading.mayLack(field.getName())) {
          throw unknown("types", field.getName(), survey.profiles().keySet());
        }
      }
    }
    if (columns.isEmpty()) {
      throw new OutfallException(ErrorCode.BAD_INPUT, "it is empty, so it has no columns")
          .hint("To load it as a table without rows, name the columns in the option types.");
    }
    if (!first.isJson() && options.get(FileOptions.HEADER)) {
      reportHeader(first, columns, survey.placeholders());
    }
    return columns;
  }

  private static void reportHeader(RowInput first, List<TypedColumn> columns, Set<String> unnamed) {
    if (namesLookLikeValues(columns)) {
      first.warn("the header looks like a row of values. If it is, set the option header=false.");
    }
    List<String> made = columns.stream().map(TypedColumn::name).filter(unnamed::contains).toList();
    if (!made.isEmpty()) {
      first.warn(
          "column %s has no name, so it is called %s%s.%s"
              .formatted(
                  made.get(0).replaceAll("\\D", ""),
                  Row.show(made.get(0)),
                  made.size() > 1 ? "; and so on for " + (made.size() - 1) + " more" : "",
                  made.size() == columns.size() - 1
                      ? " If the header is a title, set the option skip-lines."
                      : ""));
    }
  }

  private static boolean namesLookLikeValues(List<TypedColumn> columns) {
    List<TypedColumn> typed =
        columns.stream().filter(c -> ColumnType.of(c.field()) != ColumnType.TEXT).toList();
    return !typed.isEmpty() && typed.stream().allMatch(TypeInference::holdsItsOwnName);
  }

  private static boolean holdsItsOwnName(TypedColumn column) {
    // Equal values in a first row were given distinct names.
    Row name = Row.of(column.name().replaceFirst("_\\d+$", ""));
    return column.parser(ValueConventions.USUAL).parse(name, 0);
  }

  public static OutfallException unknown(String option, String name, Set<String> columns) {
    return new OutfallException(
            ErrorCode.USAGE,
            "the option " + option + " names " + Row.show(name) + ", which is no column")
        .hint(Spelling.suggest(name, columns) + "Write it as the input does.");
  }
}
