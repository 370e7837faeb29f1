package dev.outfall.postgres.catalog;

import dev.outfall.api.FieldNote;
import dev.outfall.postgres.client.PgSession;
import java.math.BigDecimal;
import java.math.BigInteger;

/**
 * The type {@code money} holds a count of the smallest unit, and the server's {@code lc_monetary}
 * says what that is. So a value travels as its amount in plain digits, such as 1234 or 12.34.
 */
public final class Money {
  public static final String TYPE = "money";

  /** The digits after the point under the source's locale. */
  public static final FieldNote SCALE = new FieldNote("postgresql.money-scale");

  private Money() {}

  static String scale(PgSession session) {
    return session.first("SELECT scale(0::money::numeric)").orElseThrow();
  }

  /** Returns SQL for a value's amount, as text. */
  public static String amount(String value) {
    return value + "::numeric::text";
  }

  /** Reads a value as any locale prints it: with every digit, and a sign or brackets. */
  public static String amount(String printed, int scale) {
    BigDecimal amount = new BigDecimal(new BigInteger(printed.replaceAll("[^0-9]", "")), scale);
    return (printed.matches(".*[-(\u2212].*") ? amount.negate() : amount).toPlainString();
  }

  /** Returns SQL for the number that some text spells. */
  public static String number(String text) {
    return "translate(" + text + ", '$,', '')::numeric";
  }

  /** Returns SQL for whether some text is a plain amount, or dollars for a column of dollars. */
  public static String isAmount(String text) {
    return ("(%1$s ~ '^-?(0|[1-9]\\d*)(\\.\\d+)?([eE][-+]?\\d+)?$' OR (0::money::text = '$0.00'"
            + " AND %1$s ~ '^-?\\$(\\d+|\\d{1,3}(,\\d{3})+)(\\.\\d+)?$'))")
        .formatted(text);
  }
}
