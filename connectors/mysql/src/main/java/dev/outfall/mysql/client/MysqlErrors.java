package dev.outfall.mysql.client;

import dev.outfall.api.ErrorCode;
import dev.outfall.api.OutfallException;
import dev.outfall.jdbc.Causes;
import dev.outfall.jdbc.Unreachable;
import java.sql.SQLException;
import java.util.HashMap;
import java.util.Map;
import javax.net.ssl.SSLException;

/** Turns the driver's and the server's errors into ours. */
public final class MysqlErrors {
  private record Meaning(ErrorCode code, String hint) {}

  private static final Map<Integer, Meaning> BY_NUMBER = new HashMap<>();

  /** By the class of the SQLSTATE, for a number that is not listed. */
  private static final Map<String, ErrorCode> BY_CLASS =
      Map.of(
          "08", ErrorCode.UNAVAILABLE,
          "0A", ErrorCode.UNSUPPORTED,
          "22", ErrorCode.BAD_ROW,
          "23", ErrorCode.BAD_ROW,
          "25", ErrorCode.CONFLICT,
          "28", ErrorCode.ACCESS_DENIED,
          "40", ErrorCode.UNAVAILABLE,
          "42", ErrorCode.CONFLICT,
          "70", ErrorCode.UNAVAILABLE);

  static {
    list(
        ErrorCode.ACCESS_DENIED,
        "Check the user and the password, which the option password-env or MYSQL_PWD can give.",
        1045,
        1698);
    list(
        ErrorCode.ACCESS_DENIED,
        "Grant that right, or connect as another user.",
        1044,
        1130,
        1142,
        1143,
        1227,
        1370);
    list(
        ErrorCode.ACCESS_DENIED,
        "Renew the password, or unlock the account.",
        1820,
        1862,
        3118,
        4151);
    list(ErrorCode.ACCESS_DENIED, "Connect with TLS: see the option ssl-mode.", 3159);
    list(ErrorCode.NOT_FOUND, "Check its name, or create it first.", 1049);
    list(ErrorCode.NOT_FOUND, "", 1051, 1146);
    list(ErrorCode.UNAVAILABLE, "Lower --parallelism, or try again later.", 1040, 1203, 1226);
    // A shutdown, a deadlock, a kill, an idle connection, a table changed under a snapshot.
    list(ErrorCode.UNAVAILABLE, "", 1020, 1053, 1213, 1317, 1412, 1927, 3169, 4031);
    list(
        ErrorCode.LOCK_TIMEOUT,
        "End the transaction that holds it, or raise the option lock-timeout.",
        1205);
    list(ErrorCode.CONFLICT, "Connect to the primary, if this is a replica.", 1290, 1792, 1836);
    list(ErrorCode.UNSUPPORTED, "Raise the server's max_allowed_packet.", 1153);
    list(ErrorCode.CONFLICT, "Give that column a default, or let it take NULL.", 1364);
    list(ErrorCode.IO, "Make room on the server.", 1021, 1114, 1197);
    list(
        ErrorCode.BAD_ROW,
        "Write the table that points at it in the same run, as a user with rights on both.",
        1217,
        1451);
    // Values that a column or a constraint refuses, and whatever a trigger signals.
    list(
        ErrorCode.BAD_ROW,
        "",
        1263,
        1265,
        1292,
        1300,
        1301,
        1366,
        1367,
        1416,
        1526,
        1644,
        3140,
        3157,
        3643,
        3819,
        3854,
        3988,
        4025);
  }

  private MysqlErrors() {}

  static OutfallException explain(SQLException e) {
    String state = e.getSQLState() == null || e.getSQLState().length() < 2 ? "HY" : e.getSQLState();
    Meaning meaning =
        BY_NUMBER.getOrDefault(
            e.getErrorCode(),
            new Meaning(BY_CLASS.getOrDefault(state.substring(0, 2), ErrorCode.IO), ""));
    boolean lost = meaning.code == ErrorCode.UNAVAILABLE && !fromServer(e);
    OutfallException error =
        new OutfallException(meaning.code, lost ? "the connection was lost" : message(e), e);
    return meaning.hint.isEmpty() ? error : error.hint(meaning.hint);
  }

  /** Takes a warning about a write for a fault of a row, unless it is known to mean another. */
  public static OutfallException ofWarning(SQLException warning) {
    return BY_NUMBER.containsKey(warning.getErrorCode())
        ? explain(warning)
        : new OutfallException(ErrorCode.BAD_ROW, message(warning), warning);
  }

  static OutfallException connecting(SQLException e, String place) {
    // The driver wraps what the server says after the handshake.
    SQLException said =
        Causes.of(e)
            .filter(SQLException.class::isInstance)
            .map(SQLException.class::cast)
            .filter(MysqlErrors::fromServer)
            .findFirst()
            .orElse(null);
    String message = message(e);
    if (said != null) {
      return explain(said);
    } else if (lacksTls(e)) {
      return denied("the server at " + place + " has no TLS", e)
          .hint("Give it a certificate, or set ssl-mode to preferred.");
    } else if (message.contains("RSA public key")) {
      return denied("the password cannot be sent without TLS or the server's public key", e)
          .hint("Connect with TLS, or set the option server-public-key.");
    } else if (message.contains("hostname verification")) {
      return denied("the TLS certificate of " + place + " is for another host", e)
          .hint("With ssl-mode=verify-identity, connect by the name that the certificate gives.");
    } else if (Causes.include(e, SSLException.class)
        || message.matches(".*(SSL|[Cc]ertificate).*")) {
      return denied("TLS with " + place + " failed (" + Causes.rootMessage(e) + ")", e)
          .hint("Check ssl-mode, and that ssl-ca names the root of the server's certificate.");
    }
    return Unreachable.at(place, e);
  }

  static boolean lacksTls(SQLException e) {
    return Causes.rootMessage(e).contains("ssl not enabled in the server");
  }

  /** Returns the number that the server gave an error, or 0. */
  public static int number(OutfallException error) {
    return error.getCause() instanceof SQLException e && fromServer(e) ? e.getErrorCode() : 0;
  }

  private static boolean fromServer(SQLException e) {
    return e.getErrorCode() >= 1000;
  }

  private static String message(SQLException e) {
    return Causes.shorten(String.valueOf(e.getMessage()).replaceFirst("^(\\(conn=\\d+\\) )+", ""));
  }

  private static OutfallException denied(String reason, SQLException cause) {
    return new OutfallException(ErrorCode.ACCESS_DENIED, reason, cause);
  }

  private static void list(ErrorCode code, String hint, int... numbers) {
    for (int number : numbers) {
      BY_NUMBER.put(number, new Meaning(code, hint));
    }
  }
}
