package dev.outfall.bigtable;

import dev.outfall.api.ErrorCode;
import dev.outfall.api.OutfallException;
import dev.outfall.api.TableName;
import dev.outfall.api.TableRef;
import java.util.Optional;
import java.util.regex.Matcher;
import java.util.regex.Pattern;

/** One Bigtable table, as a resolver returns it. */
public record TableDestination(String project, String instance, String table) implements TableRef {
  // No template makes a name with a default schema, so no row's value can choose the instance.
  private static final String MARK = "bigtable";
  private static final Pattern PATH =
      Pattern.compile("projects/([^/]+)/instances/([^/]+)/tables/(.*)", Pattern.DOTALL);
  private static final Pattern TABLE = Pattern.compile("\\w[\\w.-]{0,49}");

  @Override
  public TableName tableName() {
    return new TableName(MARK, toString(), true);
  }

  /** Returns the table's resource name. */
  @Override
  public String toString() {
    return "projects/" + project + "/instances/" + instance + "/tables/" + table;
  }

  /**
   * Returns the table that a name means, which lies in the address's instance unless it names its
   * own.
   */
  static TableDestination of(TableName name, Optional<Instance> addressed) {
    if (name.inDefaultSchema() && MARK.equals(name.schema())) {
      return parse(name.name());
    }
    Instance home =
        addressed.orElseThrow(
            () ->
                new OutfallException(ErrorCode.USAGE, "the table " + name + " has no instance")
                    .hint("Make the resolver return a TableDestination."));
    return new TableDestination(home.project(), home.name(), name.toString())
        .checked(ErrorCode.BAD_ROW);
  }

  static TableDestination parse(String path) {
    Matcher parts = PATH.matcher(path);
    if (!parts.matches()) {
      throw new OutfallException(ErrorCode.BAD_ROW, path + " is not the name of a table");
    }
    return new TableDestination(parts.group(1), parts.group(2), parts.group(3))
        .checked(ErrorCode.BAD_ROW);
  }

  TableDestination checked(ErrorCode refusal) {
    if (!home().isValid()) {
      throw new OutfallException(refusal, home() + " is not the name of an instance");
    }
    if (!TABLE.matcher(table).matches()) {
      throw new OutfallException(
              refusal, "\"" + table + "\" cannot be the name of a Bigtable table")
          .hint(
              "One has up to 50 letters, digits, underscores, hyphens and dots. Choose it with --into.");
    }
    return this;
  }

  Instance home() {
    return new Instance(project, instance);
  }
}
