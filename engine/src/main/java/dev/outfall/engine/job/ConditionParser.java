package dev.outfall.engine.job;

import static java.util.Objects.requireNonNull;

import dev.outfall.api.OutfallException;
import dev.outfall.api.internal.Wildcards;
import dev.outfall.api.source.Bound;
import dev.outfall.engine.error.Errors;
import java.math.BigDecimal;
import java.util.ArrayList;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.regex.Matcher;
import java.util.regex.Pattern;

/** Reads the SQL of {@code --where}. */
final class ConditionParser {
  private static final int LONGEST = 100_000;
  private static final int DEEPEST = 100;
  private static final String NAME = "(?:\"(?:[^\"]++|\"\")++\"|[\\p{L}_][\\p{L}\\p{N}_$]*+)";
  private static final Pattern TOKEN =
      Pattern.compile(
          "[\\s\\h]*+('(?:[^']++|'')*+'|-?(?:[0-9]++\\.?[0-9]*+|\\.[0-9]++)(?:[eE][-+]?[0-9]{1,3})?|"
              + NAME
              + "(?:\\."
              + NAME
              + "){0,2}|<=|>=|<>|!=|==|[=<>(),])");
  private static final Pattern QUOTED = Pattern.compile("\"((?:[^\"]++|\"\")++)\"");
  private static final Set<String> WORDS =
      Set.of("AND", "OR", "NOT", "IN", "LIKE", "IS", "NULL", "BETWEEN", "TRUE", "FALSE", "ESCAPE");
  private static final Map<String, Bound.Test> TESTS =
      Map.of(
          "=", Bound.Test.IN,
          "==", Bound.Test.IN,
          "<>", Bound.Test.IN,
          "!=", Bound.Test.IN,
          "<", Bound.Test.BELOW,
          "<=", Bound.Test.AT_MOST,
          ">", Bound.Test.ABOVE,
          ">=", Bound.Test.AT_LEAST);

  private final String text;
  private final Matcher tokens;
  // Empty at the end.
  private String token = "";
  private int start;
  private int end;
  private int depth;

  private ConditionParser(String text) {
    this.text = text;
    tokens = TOKEN.matcher(text);
    advance();
  }

  static Condition parse(String text) {
    Errors.require(text.length() <= LONGEST, "where", "at most 100,000 characters");
    ConditionParser parser = new ConditionParser(text);
    Condition condition = parser.junction(false);
    if (!parser.token.isEmpty()) {
      throw parser.expected("AND, OR or the end");
    }
    return condition;
  }

  private Condition junction(boolean all) {
    List<Condition> parts = new ArrayList<>();
    do {
      parts.add(all ? factor() : junction(true));
    } while (take(all ? "AND" : "OR"));
    return parts.size() == 1 ? parts.get(0) : new Condition.Junction(all, parts);
  }

  private Condition factor() {
    Errors.require(++depth <= DEEPEST, "where", "at most " + DEEPEST + " levels of nesting");
    Condition factor;
    if (take("NOT")) {
      factor = new Condition.Not(factor());
    } else if (take("(")) {
      factor = junction(false);
      require(")");
    } else {
      factor = predicate();
    }
    depth--;
    return factor;
  }

  private Condition predicate() {
    int first = start;
    Condition.Operand left = operand();
    if (TESTS.containsKey(token)) {
      String sign = token;
      advance();
      Condition.Operand right = operand();
      if (left.isColumn() || right.isColumn()) {
        String seen =
            left.isColumn() || sign.equals("<>")
                ? sign
                : sign.replace('<', '?').replace('>', '<').replace('?', '>');
        Condition compared =
            compare(
                left.isColumn() ? left : right,
                requireNonNull(TESTS.get(seen)),
                List.of(left.isColumn() ? right : left));
        return sign.equals("<>") || sign.equals("!=") ? new Condition.Not(compared) : compared;
      }
    }
    if (!left.isColumn()) {
      start = first;
      throw expected("a column");
    } else if (take("IS")) {
      Bound.Test test = take("NOT") ? Bound.Test.IS_NOT_NULL : Bound.Test.IS_NULL;
      require("NULL");
      return compare(left, test, List.of());
    }
    return take("NOT")
        ? new Condition.Not(membership(left).orElseThrow(() -> expected("IN, LIKE or BETWEEN")))
        : membership(left)
            .orElseGet(
                () -> compare(left, Bound.Test.IN, List.of(new Condition.Operand(true, false))));
  }

  private Optional<Condition> membership(Condition.Operand column) {
    if (take("IN")) {
      require("(");
      List<Condition.Operand> values = new ArrayList<>();
      do {
        values.add(operand());
      } while (take(","));
      require(")");
      return Optional.of(compare(column, Bound.Test.IN, values));
    } else if (take("BETWEEN")) {
      Condition low = compare(column, Bound.Test.AT_LEAST, List.of(operand()));
      require("AND");
      return Optional.of(
          new Condition.Junction(
              true, List.of(low, compare(column, Bound.Test.AT_MOST, List.of(operand())))));
    } else if (take("LIKE")) {
      String pattern = string();
      return Optional.of(
          new Condition.Like(
              column.value().toString(), regex(pattern, take("ESCAPE") ? string() : "\\")));
    }
    return Optional.empty();
  }

  private static Condition compare(
      Condition.Operand column, Bound.Test test, List<Condition.Operand> operands) {
    return new Condition.Comparison(column.value().toString(), test, operands);
  }

  private Condition.Operand operand() {
    String word = token.toUpperCase(Locale.ROOT);
    if (word.equals("NULL")) {
      throw expected("a value").hint("Nothing equals NULL. Write IS NULL or IS NOT NULL.");
    } else if (word.startsWith("'")) {
      return new Condition.Operand(string(), false);
    }
    Condition.Operand operand;
    if (word.equals("TRUE") || word.equals("FALSE")) {
      operand = new Condition.Operand(word.equals("TRUE"), false);
    } else if (word.matches("[-.0-9].*")) {
      operand = new Condition.Operand(new BigDecimal(word), false);
    } else if (word.matches("(?s)[\\p{L}_\"].*") && !WORDS.contains(word)) {
      String name =
          QUOTED
              .matcher(token)
              .replaceAll(found -> Matcher.quoteReplacement(found.group(1).replace("\"\"", "\"")));
      operand = new Condition.Operand(name, true);
    } else {
      throw expected("a column or a value");
    }
    advance();
    boolean typed = word.matches("DATE|TIME|TIMESTAMP|TIMESTAMPTZ") && token.startsWith("'");
    return typed ? new Condition.Operand(string(), false) : operand;
  }

  private String string() {
    if (!token.startsWith("'")) {
      throw expected("text in single quotes");
    }
    String value = token.substring(1, token.length() - 1).replace("''", "'");
    advance();
    return value;
  }

  private static Pattern regex(String like, String escape) {
    List<StringBuilder> pieces = new ArrayList<>(List.of(new StringBuilder()));
    boolean escaped = false;
    for (String character : like.codePoints().mapToObj(Character::toString).toList()) {
      if (!escaped && character.equals("%")) {
        pieces.add(new StringBuilder());
      } else if (escaped || !character.equals(escape)) {
        pieces
            .get(pieces.size() - 1)
            .append(!escaped && character.equals("_") ? "." : Pattern.quote(character));
      }
      escaped = !escaped && character.equals(escape);
    }
    Errors.require(!escaped, "where", "no LIKE pattern that ends in its escape character");
    return Wildcards.between(pieces, 0);
  }

  private boolean take(String word) {
    boolean found = token.equalsIgnoreCase(word);
    if (found) {
      advance();
    }
    return found;
  }

  private void require(String word) {
    if (!take(word)) {
      throw expected(word);
    }
  }

  private void advance() {
    if (tokens.region(end, text.length()).lookingAt()) {
      token = tokens.group(1);
      start = tokens.start(1);
      end = tokens.end();
      return;
    }
    String rest = text.substring(end).replaceFirst("^[\\s\\h]+", "");
    token = "";
    start = text.length() - rest.length();
    if (!rest.isEmpty()) {
      throw rest.matches("(?s)[‘’“”].*")
          ? expected("a straight quote, not a curly one,")
          : expected(
              rest.matches("(?s)['\"].*")
                  ? "a quote that is closed"
                  : "a column, a value or a comparison");
    }
  }

  private OutfallException expected(String what) {
    return Errors.usage(what + " belongs at character " + (start + 1))
        .during("use --where")
        .hint(
            "It takes comparisons, AND, OR, NOT, IN, BETWEEN, LIKE and IS NULL, with text in single quotes.");
  }
}
