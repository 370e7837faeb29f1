package dev.outfall.mysql.catalog;

import dev.outfall.jdbc.Sql;
import java.util.ArrayList;
import java.util.List;
import java.util.Locale;
import java.util.function.IntPredicate;
import java.util.function.Predicate;
import java.util.stream.IntStream;

/** Reads the words of a statement in the log, or of a definition in the catalog. */
public final class Tokens {
  private static final String ESCAPED = "0bnrtZ";
  private static final String MEANT = "\0\b\n\r\t\u001a";

  private final List<Token> tokens;
  private int at;

  enum Sort {
    WORD,
    QUOTED_NAME,
    TEXT,
    SYMBOL
  }

  /** Has its place in the statement. */
  public record Token(Sort sort, String text, int start, int end) {
    static final Token END = new Token(Sort.SYMBOL, "", 0, 0);

    /** Whether it is one of some keywords or symbols, which are given in upper case. */
    public boolean is(String... words) {
      return (sort == Sort.WORD || sort == Sort.SYMBOL)
          && List.of(words).contains(text.toUpperCase(Locale.ROOT));
    }
  }

  private Tokens(List<Token> tokens) {
    this.tokens = tokens;
  }

  static Tokens of(String sql) {
    return of(sql, false, true);
  }

  /** Takes the two parts of sql_mode that change how SQL is read. */
  public static Tokens of(String sql, boolean ansiQuotes, boolean backslashEscapes) {
    List<Token> found = new ArrayList<>();
    for (int i = 0; i < sql.length(); ) {
      char c = sql.charAt(i);
      int start = i++;
      if (sql.startsWith("/*!", start) || sql.startsWith("/*M!", start)) {
        // The server runs what such a comment holds, and logs it as a plain one if it did not.
        i = skipWhile(sql, sql.indexOf('!', start) + 1, Character::isDigit);
      } else if (sql.startsWith("/*", start)) {
        int end = sql.indexOf("*/", start + 2);
        i = end < 0 ? sql.length() : end + 2;
      } else if (sql.startsWith("*/", start)) {
        i++;
      } else if (c == '#' || startsDashes(sql, start)) {
        i = skipWhile(sql, i, next -> next != '\n');
      } else if (c == '`' || c == '"' || c == '\'') {
        boolean name = c == '`' || (c == '"' && ansiQuotes);
        StringBuilder text = new StringBuilder();
        i = unquote(sql, start, backslashEscapes && !name, text);
        found.add(new Token(name ? Sort.QUOTED_NAME : Sort.TEXT, text.toString(), start, i));
      } else if (isOfWord(c)) {
        i = skipWhile(sql, i, Tokens::isOfWord);
        found.add(new Token(Sort.WORD, sql.substring(start, i), start, i));
      } else if (c > ' ') {
        found.add(new Token(Sort.SYMBOL, String.valueOf(c), start, i));
      }
    }
    return new Tokens(found);
  }

  /** Returns the statement that these were read from, with its texts spelled as in standard SQL. */
  public String withStandardTexts(String sql) {
    StringBuilder standard = new StringBuilder();
    int copied = 0;
    for (Token token : tokens) {
      if (token.sort == Sort.TEXT) {
        standard.append(sql, copied, token.start).append(Sql.literal(token.text));
        copied = token.end;
      }
    }
    return standard.append(sql, copied, sql.length()).toString();
  }

  public boolean hasMore() {
    return at < tokens.size();
  }

  public Token peek() {
    return hasMore() ? tokens.get(at) : Token.END;
  }

  public Token next() {
    return hasMore() ? tokens.get(at++) : Token.END;
  }

  /** Passes these words if they come next, in this order. */
  public boolean take(String... words) {
    boolean found = standAt(at, words);
    at += found ? words.length : 0;
    return found;
  }

  /** Passes any of these words that come next. */
  void skip(String... words) {
    while (peek().is(words)) {
      at++;
    }
  }

  /** Whether these words stand in a row anywhere further on. */
  public boolean holds(String... words) {
    return IntStream.range(at, tokens.size()).anyMatch(i -> standAt(i, words));
  }

  public boolean mentions(Predicate<String> name) {
    return tokens.stream().anyMatch(token -> token.sort != Sort.TEXT && name.test(token.text));
  }

  /** Passes what stands in the brackets that come next, and returns it. It may be nothing. */
  public Tokens bracketed() {
    if (!take("(")) {
      return new Tokens(List.of());
    }
    Tokens inner = upTo(")");
    take(")");
    return inner;
  }

  /** Passes the rest, and returns it cut at the commas outside of brackets. */
  public List<Tokens> list() {
    List<Tokens> items = new ArrayList<>();
    while (hasMore()) {
      items.add(upTo(","));
      take(",");
    }
    return items;
  }

  private Tokens upTo(String end) {
    int start = at;
    for (int depth = 0; hasMore() && (depth > 0 || !peek().is(end)); at++) {
      depth += peek().is("(") ? 1 : peek().is(")") ? -1 : 0;
    }
    return new Tokens(tokens.subList(start, at));
  }

  private boolean standAt(int start, String[] words) {
    return start + words.length <= tokens.size()
        && IntStream.range(0, words.length).allMatch(i -> tokens.get(start + i).is(words[i]));
  }

  private static int unquote(String sql, int start, boolean escapes, StringBuilder text) {
    char quote = sql.charAt(start);
    int i = start + 1;
    while (i < sql.length()) {
      char c = sql.charAt(i++);
      boolean more = i < sql.length();
      if (c == '\\' && escapes && more) {
        char next = sql.charAt(i++);
        int known = ESCAPED.indexOf(next);
        text.append(next == '%' || next == '_' ? "\\" : "");
        text.append(known < 0 ? next : MEANT.charAt(known));
      } else if (c != quote) {
        text.append(c);
      } else if (more && sql.charAt(i) == quote) {
        text.append(sql.charAt(i++));
      } else {
        break;
      }
    }
    return i;
  }

  private static boolean startsDashes(String sql, int at) {
    return sql.startsWith("--", at) && (at + 2 == sql.length() || sql.charAt(at + 2) <= ' ');
  }

  private static int skipWhile(String sql, int from, IntPredicate test) {
    int i = from;
    while (i < sql.length() && test.test(sql.charAt(i))) {
      i++;
    }
    return i;
  }

  private static boolean isOfWord(int c) {
    return c > 0x7f || c == '_' || c == '$' || Character.isLetterOrDigit(c);
  }
}
