package dev.outfall.bigtable;

import dev.outfall.api.sink.EncodedBuffer;
import java.util.Arrays;
import org.jspecify.annotations.Nullable;

/**
 * Checks a row and changes it, in one atomic step. Its cells get the server's time unless they have
 * their own, and its deletes take cells of any time.
 */
public final class ConditionalMutation {
  private final Condition condition;
  private final @Nullable Mutation matched;
  private final @Nullable Mutation unmatched;

  private ConditionalMutation(
      Condition condition, @Nullable Mutation matched, @Nullable Mutation unmatched) {
    this.condition = condition;
    this.matched = matched;
    this.unmatched = unmatched;
  }

  /** Checks the row that the mutations are for. */
  public static ConditionalMutation when(Condition condition) {
    return new ConditionalMutation(condition, null, null);
  }

  public ConditionalMutation then(Mutation mutation) {
    return new ConditionalMutation(condition, mutation, unmatched);
  }

  public ConditionalMutation otherwise(Mutation mutation) {
    return new ConditionalMutation(condition, matched, mutation);
  }

  byte[] encode() {
    byte[] yes = matched == null ? null : matched.encode();
    byte[] no = unmatched == null ? null : unmatched.encode();
    byte[] either = yes == null ? no : yes;
    if (either == null) {
      throw Limits.bad("the conditional mutation has neither then nor otherwise");
    }
    if (no != null && !Arrays.equals(Steps.keyOf(either), Steps.keyOf(no))) {
      throw Limits.bad("then and otherwise are for different rows");
    }
    EncodedBuffer out = new EncodedBuffer();
    out.put(either, 0, Steps.endOfKey(either));
    branch(out, Steps.Kind.CONDITION, condition.filter, yes);
    branch(out, Steps.Kind.OTHERWISE, Steps.NOTHING, no);
    return Steps.copyOf(out);
  }

  private static void branch(
      EncodedBuffer out, Steps.Kind kind, byte[] value, byte @Nullable [] change) {
    int begun = Steps.step(out, kind, "", Steps.NOTHING, Steps.NO_TIME);
    out.put(value, 0, value.length);
    Steps.end(out, begun);
    if (change != null) {
      out.put(change, Steps.endOfKey(change), change.length - Steps.endOfKey(change));
    }
  }
}
