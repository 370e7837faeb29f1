package dev.outfall.sqlite.client;

import java.util.List;
import java.util.regex.MatchResult;
import java.util.regex.Pattern;

/** Cuts SQL into words, quoted pieces and single signs. */
public final class SqlTokens {
  private static final Pattern TOKEN =
      Pattern.compile(
          "(\\s++|--[^\\n]*+|/\\*.*?(?:\\*/|\\z))|(?:'[^']*+')++|(?:\"[^\"]*+\")++|(?:`[^`]*+`)++"
              + "|\\[[^]]*+]|[\\w$\\P{ASCII}]++|.",
          Pattern.DOTALL);

  private SqlTokens() {}

  /** Leaves out spaces and comments. */
  public static List<MatchResult> of(String sql) {
    return TOKEN.matcher(sql).results().filter(token -> token.start(1) < 0).toList();
  }
}
