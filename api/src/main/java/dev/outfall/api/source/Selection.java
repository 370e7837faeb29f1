package dev.outfall.api.source;

import static java.util.stream.Collectors.joining;

import dev.outfall.api.ErrorCode;
import dev.outfall.api.OutfallException;
import dev.outfall.api.Spelling;
import dev.outfall.api.TableName;
import dev.outfall.api.internal.Wildcards;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Optional;
import java.util.Set;
import java.util.function.Predicate;
import java.util.regex.Pattern;
import java.util.stream.Stream;

/**
 * What the user asked to read.
 *
 * @param tables names, in which {@code *} is a wildcard; empty for all tables
 * @param query SQL whose one result is read instead, under the name {@link #QUERY}
 * @param except tables that are left out, whatever matches them
 * @param lenient whether a name may match nothing
 */
public record Selection(
    List<String> tables, Optional<String> query, Set<TableName> except, boolean lenient) {
  public static final Selection ALL = new Selection(List.of(), Optional.empty());
  public static final TableName QUERY = TableName.of("query");

  private static final int MOST_LISTED = 10;
  private static final int ANY_CASE = Pattern.CASE_INSENSITIVE | Pattern.UNICODE_CASE;

  public Selection {
    tables = List.copyOf(tables);
    except = Set.copyOf(except);
    if (query.isPresent() && !tables.isEmpty()) {
      throw new OutfallException(ErrorCode.USAGE, "--query and --table both say what to read")
          .hint("Give one of them. To name the query's destination, use --into.");
    }
  }

  public Selection(List<String> tables, Optional<String> query) {
    this(tables, query, Set.of(), false);
  }

  /**
   * Picks from what a source holds, and refuses a name that matches nothing. Case matters only
   * where it tells names apart. Outfall's own tables are never picked, and the work tables of tools
   * such as gh-ost and pg_repack only by name.
   *
   * @param onlyByName views and the like, which a wildcard does not match
   */
  public List<TableName> pick(List<TableName> all, List<TableName> onlyByName) {
    List<TableName> data =
        all.stream().filter(table -> isData(table) && !WorkTables.includes(table, all)).toList();
    if (tables.isEmpty()) {
      return data.stream().filter(table -> !except.contains(table)).toList();
    }
    List<TableName> named =
        Stream.concat(all.stream(), onlyByName.stream()).filter(Selection::isData).toList();
    Set<TableName> picked = new LinkedHashSet<>();
    for (String pattern : tables) {
      List<TableName> candidates = pattern.contains("*") ? data : named;
      List<TableName> found = matching(pattern, candidates, 0);
      if (found.isEmpty()) {
        found = matching(pattern, candidates, ANY_CASE);
      }
      if (found.isEmpty() && !lenient) {
        throw noMatch(pattern, named);
      }
      picked.addAll(found);
    }
    picked.removeAll(except);
    return List.copyOf(picked);
  }

  /** Whether a table of this name would be read, if the source had it. */
  public boolean covers(TableName table) {
    if (query.isPresent()) {
      return table.equals(QUERY);
    }
    return !except.contains(table)
        && (tables.isEmpty()
            || tables.stream()
                .anyMatch(name -> !matching(name, List.of(table), ANY_CASE).isEmpty()));
  }

  /** Whether a table is asked for by its name, and not only by a wildcard. */
  public boolean names(TableName table) {
    List<String> exact = tables.stream().filter(name -> !name.contains("*")).toList();
    return !exact.isEmpty() && new Selection(exact, Optional.empty()).covers(table);
  }

  /** Picks the one table of a source that takes no SQL. */
  public void requireOnly(TableName table) {
    if (query.isPresent()) {
      throw new OutfallException(ErrorCode.USAGE, "--query needs a database as the source")
          .hint("Leave it out.");
    }
    if (!tables.isEmpty()) {
      pick(List.of(table), List.of());
    }
  }

  /** Whether a table is the user's, not one that Outfall keeps for itself. */
  public static boolean isData(TableName table) {
    return !table.name().startsWith("_outfall") && !"_outfall".equals(table.schema());
  }

  private static List<TableName> matching(String wildcard, List<TableName> candidates, int flags) {
    List<String> pieces = Stream.of(wildcard.split("\\*", -1)).map(Pattern::quote).toList();
    Predicate<String> matches = Wildcards.between(pieces, flags).asMatchPredicate();
    boolean withSchema = wildcard.contains(".");
    return candidates.stream()
        .filter(t -> matches.test(t.toString()) || (withSchema && matches.test(t.qualified())))
        .toList();
  }

  private static OutfallException noMatch(String pattern, List<TableName> all) {
    OutfallException error =
        new OutfallException(ErrorCode.NOT_FOUND, "no table matches \"" + pattern + "\"");
    List<TableName> skipped = matching(pattern, all, ANY_CASE);
    if (!skipped.isEmpty()) {
      return error.hint(
          "A wildcard skips views, and the work tables of schema tools. Name each one that you want, as in --table "
              + skipped.get(0)
              + ".");
    }
    List<String> names = all.stream().map(TableName::toString).toList();
    String listed = names.stream().limit(MOST_LISTED).collect(joining(", "));
    return error.hint(
        names.isEmpty()
            ? "The source has no tables."
            : Spelling.suggest(pattern, names)
                + "The source has: "
                + listed
                + (names.size() > MOST_LISTED ? ", and more." : "."));
  }
}
