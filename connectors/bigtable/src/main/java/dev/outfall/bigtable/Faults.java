package dev.outfall.bigtable;

import com.google.api.gax.rpc.ApiException;
import com.google.api.gax.rpc.StatusCode;
import dev.outfall.api.ErrorCode;
import dev.outfall.api.OutfallException;
import dev.outfall.async.Status;
import java.util.Objects;
import java.util.concurrent.CancellationException;
import java.util.concurrent.CompletionException;
import java.util.concurrent.ExecutionException;

/** Reads the errors of Google's client. */
final class Faults {
  private static final int LONGEST_MESSAGE = 300;

  private Faults() {}

  /**
   * Returns what is to become of the entries that met an error, or throws if no other would fare
   * better.
   */
  static Status statusOf(Throwable thrown, TableDestination table) {
    if (unwrap(thrown) instanceof OutfallException own) {
      throw own;
    }
    if (!(unwrap(thrown) instanceof ApiException error)) {
      if (unwrap(thrown) instanceof CancellationException) {
        return Status.retry("the request was cancelled");
      }
      throw new OutfallException(ErrorCode.INTERNAL, unwrap(thrown).toString(), thrown);
    }
    String words = wordsOf(error);
    // The emulator gives a missing family the code of a fault that passes.
    return switch (words.contains("unknown family") ? StatusCode.Code.NOT_FOUND : codeOf(error)) {
      case UNAVAILABLE, DEADLINE_EXCEEDED, ABORTED, CANCELLED, INTERNAL, UNKNOWN ->
          Status.retry(words);
      case RESOURCE_EXHAUSTED -> Status.throttled(words);
      case INVALID_ARGUMENT -> Status.suspected("Bigtable refuses it (" + words + ")");
      case NOT_FOUND ->
          throw new OutfallException(
                  ErrorCode.NOT_FOUND,
                  table + ", or a column family of it, does not exist (" + words + ")",
                  error)
              .hint(
                  "Check the project, the instance and the app profile. The option create=true makes tables and families.");
      case UNAUTHENTICATED ->
          throw new OutfallException(
                  ErrorCode.ACCESS_DENIED,
                  "Bigtable does not accept the credentials (" + words + ")",
                  error)
              .hint(Clients.CREDENTIALS);
      case PERMISSION_DENIED ->
          throw new OutfallException(
                  ErrorCode.ACCESS_DENIED,
                  "access to " + table + " is denied (" + words + ")",
                  error)
              .hint("Grant roles/bigtable.user, and for create=true roles/bigtable.admin.");
      default ->
          throw new OutfallException(
                  ErrorCode.IO,
                  "Bigtable refuses a request for " + table + " (" + words + ")",
                  error)
              .hint(
                  "Check the table and the app profile. Conditional writes need single-cluster routing.");
    };
  }

  /** Returns the error of a request that is not sent again. */
  static OutfallException errorOf(Throwable thrown, TableDestination table) {
    Status status = statusOf(thrown, table);
    return status.kind() == Status.Kind.SUSPECTED
        ? new OutfallException(
            ErrorCode.IO, "a request for " + table + " failed: " + status.reason(), thrown)
        : new OutfallException(
                ErrorCode.UNAVAILABLE,
                "Bigtable is busy or cannot be reached (" + status.reason() + ")",
                thrown)
            .hint("Check the network, and the option emulator or BIGTABLE_EMULATOR_HOST.");
  }

  static StatusCode.Code codeOf(Throwable thrown) {
    return unwrap(thrown) instanceof ApiException error
        ? error.getStatusCode().getCode()
        : StatusCode.Code.UNKNOWN;
  }

  static Throwable unwrap(Throwable thrown) {
    return (thrown instanceof CompletionException || thrown instanceof ExecutionException)
            && thrown.getCause() != null
        ? unwrap(thrown.getCause())
        : thrown;
  }

  private static String wordsOf(ApiException error) {
    Throwable root = error;
    while (root.getCause() != null) {
      root = root.getCause();
    }
    String code = codeOf(error).name();
    String message = Objects.toString(root.getMessage(), "").lines().findFirst().orElse("");
    String words =
        message.isEmpty() ? code : message.startsWith(code) ? message : code + ": " + message;
    return words.substring(0, Math.min(words.length(), LONGEST_MESSAGE));
  }
}
