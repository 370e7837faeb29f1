package dev.outfall.api;

import dev.outfall.api.internal.Internal;
import java.io.Serializable;
import java.util.Locale;
import java.util.regex.Matcher;
import java.util.regex.Pattern;

/**
 * Where a source or a destination is, as the user wrote it.
 *
 * @param text may hold a password, so messages use {@link #toString()} instead
 */
public record Address(String text) implements Serializable {
  // Two letters at least, so that a Windows drive is a path.
  private static final Pattern SCHEME = Pattern.compile("([A-Za-z][A-Za-z0-9+-]+):");
  private static final String SECRET = "(?is)((?:password|passwd|pwd|secret|token)\\s*=)";
  private static final Pattern IN_QUERY = Pattern.compile(SECRET + ".*?(?=&[a-z_]+=|$)");
  // Among keywords, as in "host=h password=p", an "&" ends nothing.
  private static final Pattern AMONG_KEYWORDS = Pattern.compile(SECRET + ".*");
  private static final Pattern PORT = Pattern.compile("(?s):[0-9]+[/?,].*");

  // A user and a password where "://" is missing or misspelt. A drive and a path have none.
  private static final Pattern MALFORMED =
      Pattern.compile(
          "(?is)(?!(?:sqlite|duckdb|iceberg|file):|[a-z]:[/\\\\])((?:[^:]*//)?[^:/]*:|[^:]*:(?=[^/]*@))(?!/).*(@[^@]*)");

  /** Returns the scheme in lower case: "-" for the standard streams, "file" for a path. */
  public String scheme() {
    if (text.equals("-")) {
      return text;
    }
    Matcher scheme = SCHEME.matcher(text);
    return scheme.lookingAt() ? scheme.group(1).toLowerCase(Locale.ROOT) : "file";
  }

  /** Returns what follows the scheme and its colon, or all of a plain path. */
  public String rest() {
    Matcher scheme = SCHEME.matcher(text);
    return scheme.lookingAt() ? text.substring(scheme.end()) : text;
  }

  /** Returns the address without its secrets. */
  @Override
  public String toString() {
    String shown = withoutSecrets();
    Matcher malformed = MALFORMED.matcher(shown);
    return hasStrayPassword() && malformed.matches() ? malformed.replaceFirst("$1***$2") : shown;
  }

  /** Whether it seems to hold a user and a password, though not after "://". */
  @Internal
  public boolean hasStrayPassword() {
    int authority = text.indexOf(":/");
    return (authority < 0 || text.lastIndexOf('@', authority) >= 0)
        && MALFORMED.matcher(text).matches();
  }

  /** Hides those of an address that is well formed. Pipelines are named after this. */
  String withoutSecrets() {
    String shown = hideParameters(text);
    int colon = passwordColon(shown);
    if (colon >= 0
        && shown.indexOf('@', colon) < 0
        && !PORT.matcher(shown.substring(colon)).matches()) {
      // What looked like a parameter lies inside the password, and took its "@" along.
      return hideParameters(hidePassword(text));
    }
    return hidePassword(shown);
  }

  private static String hideParameters(String address) {
    return (address.contains("://") ? IN_QUERY : AMONG_KEYWORDS)
        .matcher(address)
        .replaceAll("$1***");
  }

  /** Hides up to the last "@", because people leave "@" and "/" in passwords unescaped. */
  private static String hidePassword(String address) {
    int colon = passwordColon(address);
    int at = address.lastIndexOf('@');
    return colon >= 0 && colon < at
        ? address.substring(0, colon) + ":***" + address.substring(at)
        : address;
  }

  private static int passwordColon(String address) {
    int authority = address.indexOf(":/");
    return authority < 0 ? -1 : address.indexOf(':', authority + 1);
  }
}
