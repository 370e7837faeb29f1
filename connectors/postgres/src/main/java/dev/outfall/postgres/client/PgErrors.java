package dev.outfall.postgres.client;

import dev.outfall.api.ErrorCode;
import dev.outfall.api.OutfallException;
import dev.outfall.jdbc.Causes;
import dev.outfall.jdbc.Unreachable;
import java.sql.SQLException;
import java.util.Map;
import java.util.Optional;
import java.util.stream.Stream;
import javax.net.ssl.SSLException;
import org.postgresql.util.PSQLException;
import org.postgresql.util.ServerErrorMessage;

/** Turns the driver's and the server's errors into ours. */
public final class PgErrors {
  private static final String PASSWORD_HINT =
      "Give the password in PGPASSWORD, in ~/.pgpass, or with the option password-env.";

  /** By SQLSTATE, else by its class. */
  private static final Map<String, ErrorCode> CODES =
      Map.ofEntries(
          Map.entry("08", ErrorCode.UNAVAILABLE),
          Map.entry("0A", ErrorCode.UNSUPPORTED),
          Map.entry("22", ErrorCode.BAD_ROW),
          Map.entry("23", ErrorCode.BAD_ROW),
          Map.entry("25", ErrorCode.CONFLICT),
          Map.entry("28", ErrorCode.ACCESS_DENIED),
          Map.entry("3D", ErrorCode.NOT_FOUND),
          Map.entry("3F", ErrorCode.NOT_FOUND),
          Map.entry("40", ErrorCode.UNAVAILABLE),
          Map.entry("42", ErrorCode.CONFLICT),
          Map.entry("42501", ErrorCode.ACCESS_DENIED),
          Map.entry("42P01", ErrorCode.NOT_FOUND),
          Map.entry("53300", ErrorCode.UNAVAILABLE),
          Map.entry("54", ErrorCode.UNSUPPORTED),
          Map.entry("55006", ErrorCode.UNAVAILABLE),
          Map.entry("55P03", ErrorCode.LOCK_TIMEOUT),
          Map.entry("57", ErrorCode.UNAVAILABLE),
          Map.entry("P0", ErrorCode.CONFLICT));

  private PgErrors() {}

  public static OutfallException explain(SQLException e) {
    String state = String.valueOf(e.getSQLState());
    ErrorCode code =
        CODES.getOrDefault(state, CODES.getOrDefault(state.substring(0, 2), ErrorCode.IO));
    ServerErrorMessage server = serverMessage(e).orElse(null);
    if (server == null) {
      String reason = code == ErrorCode.UNAVAILABLE ? "the connection was lost" : e.getMessage();
      return new OutfallException(code, String.valueOf(reason), e);
    }
    String message = Causes.shorten(String.valueOf(server.getMessage()));
    // PgBouncer gives all of its own errors the state 08P01, so only their text tells them apart.
    if (message.contains("statement pooling")) {
      return new OutfallException(
              ErrorCode.UNSUPPORTED, "PgBouncer is in statement mode, which has no transactions", e)
          .hint("Set its pool_mode to transaction or session, or connect to the server itself.");
    }
    if (message.equals("query_wait_timeout")) {
      return poolExhausted(e);
    }
    String detail = server.getDetail();
    OutfallException error =
        new OutfallException(
            code, detail == null ? message : message + " (" + Causes.shorten(detail) + ")", e);
    hint(state, server).or(() -> Optional.ofNullable(server.getHint())).ifPresent(error::hint);
    return error;
  }

  static OutfallException connecting(SQLException e, String place) {
    String message = String.valueOf(e.getMessage());
    // Only a wrong password has a state of its own. The server's other failed logins share 28000
    // with
    // a missing role, PgBouncer's share 08P01, and the driver's own refusals share 08004 and 08006.
    if (state(e).equals("28P01")
        || (message.contains("authentication failed") && serverMessage(e).isPresent())) {
      return new OutfallException(ErrorCode.ACCESS_DENIED, explain(e).reason(), e)
          .hint("Check the user and the password. " + PASSWORD_HINT);
    } else if (serverMessage(e).isPresent()) {
      return explain(e);
    } else if (message.contains("password") && message.contains("requested")) {
      return new OutfallException(ErrorCode.ACCESS_DENIED, "the server wants a password", e)
          .hint(PASSWORD_HINT);
    } else if (message.contains("hostnameverifier")) {
      return new OutfallException(
              ErrorCode.ACCESS_DENIED,
              "the TLS certificate of " + place + " is for another host",
              e)
          .hint("With sslmode=verify-full, connect by the name that the certificate gives.");
    } else if (Causes.include(e, SSLException.class) || message.contains("SSL")) {
      return new OutfallException(
              ErrorCode.ACCESS_DENIED,
              "TLS with " + place + " failed (" + Causes.rootMessage(e) + ")",
              e)
          .hint("Check sslmode, and that sslrootcert names the root of the server's certificate.");
    }
    return Unreachable.at(place, e);
  }

  static OutfallException poolExhausted(Throwable cause) {
    return new OutfallException(
            ErrorCode.UNAVAILABLE, "the server did not begin a transaction in time", cause)
        .hint(
            "If PgBouncer is in between, its pool is too small: a run needs --parallelism"
                + " connections to read, and one more than that to write.");
  }

  /** Returns what the server said, if that is what caused an error. */
  public static Optional<ServerErrorMessage> serverMessage(Throwable error) {
    return Causes.of(error)
        .filter(PSQLException.class::isInstance)
        .flatMap(cause -> Stream.ofNullable(((PSQLException) cause).getServerErrorMessage()))
        .findFirst();
  }

  /** Returns an error that a row's values can have caused, and throws any other. */
  public static OutfallException requireBadRow(OutfallException error) {
    // Beside those, a value that is too large for an index, and whatever a trigger raises.
    boolean raised =
        serverMessage(error)
            .map(ServerErrorMessage::getRoutine)
            .equals(Optional.of("exec_stmt_raise"));
    if (error.code() == ErrorCode.BAD_ROW || raised || state(error).matches("(P0|27)...|54000")) {
      return error;
    }
    throw error;
  }

  /** Returns the SQLSTATE that the server gave, or nothing. */
  public static String state(Throwable error) {
    return serverMessage(error).map(ServerErrorMessage::getSQLState).orElse("");
  }

  private static Optional<String> hint(String state, ServerErrorMessage server) {
    // Both of these share their state with other errors, but not the routine that raises them.
    String routine = String.valueOf(server.getRoutine());
    if (routine.contains("RecoveryConflict")
        || (routine.equals("ProcessInterrupts") && state.matches("40001|40P01|57P04"))) {
      return Optional.of(
          "The hot standby cut the read short. Turn on its hot_standby_feedback, raise its"
              + " max_standby_streaming_delay, or read from the primary.");
    } else if (routine.equals("check_enable_rls")) {
      return Optional.of(
          "Connect as a user who sees all rows, or accept the policy with the option"
              + " row-security=true.");
    }
    return Optional.ofNullable(
        switch (state) {
          case "3D000" -> "Check its name, or create it first.";
          case "42501" -> "Grant that right, or connect as another user.";
          // Only the text tells a full lock table from any other lack of memory.
          case "53200" ->
              String.valueOf(server.getMessage()).contains("shared memory")
                  ? "Each table of a commit takes some of the server's locks. Raise max_locks_per_transaction."
                  : null;
          case "53300" -> "Lower --parallelism, or try again later.";
          default -> null;
        });
  }
}
