package dev.outfall.file.options;

import java.util.Locale;
import java.util.regex.Matcher;
import java.util.regex.Pattern;

/** The names that rotation gives a log: app.log.1, app.log-20240131.gz or app-2024-01-31.log. */
public final class RotatedNames {
  private static final String NUMBER = "[._-]\\d[\\dT:]*+";
  private static final String PACKED = "(\\.(gz|zst|bz2|xz))?";
  private static final Pattern SUFFIX =
      Pattern.compile("(\\.[a-zA-Z]\\w*?)(?:" + NUMBER + "){1,8}" + PACKED + "$");
  private static final Pattern NUMBERS = Pattern.compile(NUMBER + "(?=[._-]|$)");

  private RotatedNames() {}

  /** Returns a path without the number that follows its ending. */
  public static String original(String path) {
    return SUFFIX.matcher(path).replaceFirst("$1");
  }

  public static boolean isLog(String path) {
    return original(path).toLowerCase(Locale.ROOT).endsWith(".log");
  }

  public static boolean isPacked(String path) {
    return !path.replaceFirst(PACKED + "$", "").equals(path);
  }

  /** Returns the start that the paths of all generations of a file share. */
  public static String prefix(String path) {
    int name = path.lastIndexOf('/') + 1;
    Matcher mark = Pattern.compile("[._-]").matcher(path);
    return name < path.length() && mark.find(name + 1) ? path.substring(0, mark.start()) : path;
  }

  /** Whether two paths differ only in numbers, and in being compressed. */
  public static boolean areKin(String one, String other) {
    return withoutNumbers(one).equals(withoutNumbers(other));
  }

  /** Whether a path is another with a number added, so that it cannot be a log in its own right. */
  public static boolean isRotationOf(String path, String live) {
    int dot = live.lastIndexOf('.');
    int cut = dot > live.lastIndexOf('/') ? dot : live.length();
    String added = "(?:" + NUMBER + "){1,8}";
    return path.matches(Pattern.quote(live) + added + PACKED)
        || path.matches(
            Pattern.quote(live.substring(0, cut))
                + added
                + Pattern.quote(live.substring(cut))
                + PACKED);
  }

  /** Returns what the paths of all generations of a file have in common. */
  public static String withoutNumbers(String path) {
    int name = path.lastIndexOf('/') + 1;
    return path.substring(0, name)
        + NUMBERS.matcher(path.substring(name).replaceFirst(PACKED + "$", "")).replaceAll("");
  }
}
