package dev.outfall.file.read;

import dev.outfall.api.ErrorCode;
import dev.outfall.api.Options;
import dev.outfall.api.OutfallException;
import dev.outfall.file.io.StoredFile;
import dev.outfall.file.options.FileOptions;
import dev.outfall.formats.inference.ColumnProfile;
import dev.outfall.formats.table.TableLayout;
import dev.outfall.formats.text.Row;
import java.util.Comparator;
import java.util.HashMap;
import java.util.HashSet;
import java.util.Map;
import java.util.Set;

/** Reports rows that may be no data, and data that may hide in one row. */
final class ShapeWarnings {
  private ShapeWarnings() {}

  /** Warns of a row of units or totals, and returns the columns that units have made text. */
  static Set<String> ofOddRows(TypeSurvey survey, Options options) {
    RowInput first = survey.inputs().get(0).input();
    Set<String> explained = new HashSet<>();
    if (first.isJson()) {
      return explained;
    }
    TableLayout layout = FileOptions.layout(options, false);
    if (layout.header() && explained.addAll(survey.units().columns())) {
      first.warn(layout.warnOfUnits(survey.units().line()));
    }
    Map<String, TypeSurvey.Seen> inputs = new HashMap<>();
    survey.inputs().forEach(seen -> inputs.put(seen.input().name(), seen));
    survey
        .profiles()
        .forEach(
            (name, profile) -> {
              ColumnProfile.FirstText text = profile.firstText().orElse(null);
              TypeSurvey.Seen seen = text == null ? null : inputs.get(text.input());
              if (text != null
                  && seen != null
                  && text.afterValues()
                  && survey.isComplete()
                  && text.line() == seen.lastLine()) {
                seen.input().warn(layout.warnOfTotals(text.line()));
              }
            });
    return explained;
  }

  /** Refuses a lone JSON document that wraps a list of objects, and warns of several such. */
  static void ofWrappedRows(TypeSurvey survey, ReadSettings reading) {
    TypeSurvey.Seen first = survey.inputs().get(0);
    Set<String> declared = FileOptions.declaredTypes(reading.options()).keySet();
    if (first.innerRecords().isEmpty()
        || reading.readsBack()
        || survey.inputs().stream().anyMatch(seen -> seen.rows() > 1)) {
      return;
    }
    String path = first.innerRecords().get();
    String inner =
        path.substring(
            reading.options().find(FileOptions.RECORDS).map(outer -> outer.length() + 1).orElse(0));
    String column =
        survey.profiles().keySet().stream()
            .filter(
                name -> (inner.replace('.', '_') + "_").startsWith(name.replace('.', '_') + "_"))
            .max(Comparator.comparingInt(String::length))
            .orElse(inner);
    if (declared.contains(column) || reading.history().containsKey(column)) {
      return;
    }
    String finding = "the JSON is one object, with a list of objects at " + Row.show(path);
    String advice =
        "If those are the rows, set the option records=%s. To keep it as one row, set types=%s:json."
            .formatted(path, column);
    if (survey.inputs().size() == 1
        && first.input().bytes() instanceof StoredFile file
        && file.name().matches("(?is).*\\.json(\\.\\w+)?")) {
      throw new OutfallException(ErrorCode.BAD_INPUT, finding)
          .hint(advice)
          .during("read " + file.path());
    }
    first.input().warn(finding + ". " + advice);
  }
}
