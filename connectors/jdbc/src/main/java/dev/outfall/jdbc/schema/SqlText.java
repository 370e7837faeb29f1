package dev.outfall.jdbc.schema;

import dev.outfall.jdbc.Sql;
import java.util.ArrayList;
import java.util.Collections;
import java.util.List;
import java.util.regex.MatchResult;
import java.util.regex.Pattern;
import java.util.stream.IntStream;
import java.util.stream.Stream;

/** SQL as a row of tokens, which a parser takes one by one. A backslash is no escape. */
public final class SqlText {
  private static final Pattern TOKEN =
      Pattern.compile(
          "(\\s++|--[^\\n]*+|/\\*M?!\\d*+|\\*/|/\\*.*?(?:\\*/|\\z))|(?:'[^']*+')++|(?:\"[^\"]*+\")++|(?:`[^`]*+`)++"
              + "|(?:\\d++\\.?\\d*+|\\.\\d++)(?:[eE][-+]?\\d++)?(?!\\w)|[\\w$\\P{ASCII}]++|::|<>|!=|==|<=>|<=|>=|\\|\\||!?~~\\*?|.",
          Pattern.DOTALL);
  // SQLite also quotes names in square brackets.
  private static final Pattern WITH_BRACKETS =
      Pattern.compile("\\[[^]]*+]|" + TOKEN.pattern(), Pattern.DOTALL);

  private final String sql;
  private final List<MatchResult> tokens;
  private final int from;
  private final int to;
  private int at;

  private SqlText(String sql, List<MatchResult> tokens, int from, int to) {
    this.sql = sql;
    this.tokens = tokens;
    this.from = from;
    this.to = to;
  }

  public static SqlText of(String sql, boolean bracketsQuote) {
    List<MatchResult> tokens =
        (bracketsQuote ? WITH_BRACKETS : TOKEN)
            .matcher(sql)
            .results()
            .filter(token -> token.start(1) < 0)
            .toList();
    return new SqlText(sql, tokens, 0, sql.length());
  }

  /** Returns all of it as it was written, wherever the parser stands. */
  public String text() {
    return sql.substring(from, to).strip();
  }

  /** Returns what follows the last token that was taken, as it was written. */
  public String rest() {
    return sql.substring(at == 0 ? from : tokens.get(at - 1).end(), to).strip();
  }

  /** Returns its tokens with names in standard quotes, so that no one needs to know its dialect. */
  public String standard() {
    StringBuilder text = new StringBuilder();
    for (int i = 0; i < tokens.size(); i++) {
      String token = tokens.get(i).group();
      text.append(i > 0 && tokens.get(i - 1).end() < tokens.get(i).start() ? " " : "");
      text.append(
          token.length() > 1 && "`[".indexOf(token.charAt(0)) >= 0
              ? Sql.quote(unquote(token))
              : token);
    }
    return text.toString();
  }

  public boolean hasMore() {
    return at < tokens.size();
  }

  /** Returns the next token, or an empty one at the end. */
  public String peek() {
    return hasMore() ? tokens.get(at).group() : "";
  }

  public String next() {
    String token = peek();
    at += hasMore() ? 1 : 0;
    return token;
  }

  /** Whether one of some keywords or signs comes next. */
  public boolean sees(String... words) {
    return Stream.of(words).anyMatch(peek()::equalsIgnoreCase);
  }

  /** Passes these keywords or signs if they come next, in this order. */
  public boolean take(String... words) {
    boolean found =
        at + words.length <= tokens.size()
            && IntStream.range(0, words.length)
                .allMatch(i -> tokens.get(at + i).group().equalsIgnoreCase(words[i]));
    at += found ? words.length : 0;
    return found;
  }

  /** Takes a name or a text, and returns it without its quotes. */
  public String name() {
    return unquote(next());
  }

  /** Takes a name with dots in it. */
  public List<String> path() {
    List<String> parts = new ArrayList<>();
    do {
      parts.add(name());
    } while (take("."));
    return parts;
  }

  /** Takes what stands in the brackets that come next. It is empty if none do. */
  public SqlText bracketed() {
    if (!take("(")) {
      return new SqlText(sql, List.of(), 0, 0);
    }
    SqlText inner = upTo(")");
    take(")");
    return inner;
  }

  /** Takes the rest, cut at the commas outside of brackets. */
  public List<SqlText> list() {
    List<SqlText> items = new ArrayList<>();
    while (hasMore()) {
      items.add(upTo(","));
      take(",");
    }
    return items;
  }

  /** Takes all before the first of some keywords or signs outside of brackets. */
  public SqlText upTo(String... ends) {
    int start = at;
    for (int depth = 0; hasMore() && (depth > 0 || !sees(ends)); at++) {
      depth += sees("(", "[") ? 1 : sees(")", "]") ? -1 : 0;
    }
    return new SqlText(
        sql,
        tokens.subList(start, at),
        start == 0 ? from : tokens.get(start - 1).end(),
        hasMore() ? tokens.get(at).start() : to);
  }

  /** Whether it has these names or signs in a row. */
  public boolean mentions(String... names) {
    return Collections.indexOfSubList(
            tokens.stream()
                .map(MatchResult::group)
                .map(token -> token.startsWith("'") ? token : unquote(token))
                .toList(),
            List.of(names))
        >= 0;
  }

  static String unquote(String token) {
    if (token.length() < 2 || "'\"`[".indexOf(token.charAt(0)) < 0) {
      return token;
    }
    String quote = token.substring(0, 1);
    String inner = token.substring(1, token.length() - 1);
    return quote.equals("[") ? inner : inner.replace(quote + quote, quote);
  }
}
