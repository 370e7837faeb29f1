package dev.outfall.bigtable;

import com.google.api.gax.rpc.StatusCode;
import dev.outfall.api.ErrorCode;
import dev.outfall.api.OutfallException;
import java.util.Optional;
import java.util.Set;
import java.util.TreeSet;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.ExecutionException;
import java.util.concurrent.Future;
import java.util.function.Function;

/** Sees to it that one table and its column families exist before anything is sent to them. */
final class Families {
  private final Clients clients;
  private final TableDestination table;
  private final boolean create;
  // With the empty name once the table itself is known.
  private final Set<String> known = ConcurrentHashMap.newKeySet();

  Families(Clients clients, TableDestination table, boolean create) {
    this.clients = clients;
    this.table = table;
    this.create = create;
  }

  void requireAll(Steps steps) {
    while (steps.next()) {
      require(steps.family, !steps.kind.aggregates());
    }
  }

  /**
   * Takes the empty name for the table alone.
   *
   * @param plain false for an aggregate family, which cannot be made without knowing its type
   */
  void require(String family, boolean plain) {
    if (!known.contains(family)) {
      look(family, create && plain);
    }
  }

  /** Refuses to empty a table that also holds what others wrote. */
  void requireOnly(String family) {
    Set<String> others = new TreeSet<>(await(Call::families, Set.of()).orElseThrow());
    others.remove(family);
    if (!others.isEmpty()) {
      throw new OutfallException(
              ErrorCode.CONFLICT,
              "a truncate would also empty the column families " + others + " of " + table)
          .hint("Give these rows a table of their own, with --into.");
    }
  }

  private synchronized void look(String family, boolean mayCreate) {
    if (known.contains(family)) {
      return;
    }
    Optional<Set<String>> found;
    try {
      found = await(Call::families, Set.of(StatusCode.Code.NOT_FOUND));
    } catch (OutfallException e) {
      if (e.code() != ErrorCode.ACCESS_DENIED) {
        throw e;
      }
      // A writer need not have the right to look. If it has none at all, its first write says so.
      known.add(family);
      return;
    }
    if (found.isEmpty() && !mayCreate) {
      throw new OutfallException(ErrorCode.NOT_FOUND, "the table " + table + " does not exist")
          .hint("Create it, or set the option create=true.");
    }
    Set<String> families = found.orElseGet(() -> make(call -> call.createTable(family)));
    if (!family.isEmpty() && !families.contains(family)) {
      if (!mayCreate) {
        throw new OutfallException(
                ErrorCode.NOT_FOUND,
                table
                    + " has no column family \""
                    + family
                    + "\"; it has "
                    + new TreeSet<>(families))
            .hint(
                "Choose another, or create it. The option create=true makes any but an aggregate family.");
      }
      families = make(call -> call.createFamily(family));
    }
    known.addAll(families);
    known.add("");
  }

  /** Another writer may be making the same. */
  private Set<String> make(Function<Call, CompletableFuture<Set<String>>> request) {
    return await(request, Set.of(StatusCode.Code.ALREADY_EXISTS))
        .or(() -> await(Call::families, Set.of()))
        .orElseThrow();
  }

  /** Returns nothing after an error that is expected. */
  private Optional<Set<String>> await(
      Function<Call, CompletableFuture<Set<String>>> request, Set<StatusCode.Code> expected) {
    Future<Optional<Set<String>>> answer =
        clients.call(
            table,
            call -> request.apply(call).thenApply(Optional::of),
            thrown -> {
              if (expected.contains(Faults.codeOf(thrown))) {
                return Optional.empty();
              }
              throw Faults.errorOf(thrown, table);
            });
    try {
      return answer.get();
    } catch (ExecutionException e) {
      throw Faults.errorOf(e, table);
    } catch (InterruptedException e) {
      answer.cancel(true);
      Thread.currentThread().interrupt();
      throw OutfallException.stopped(e);
    }
  }
}
