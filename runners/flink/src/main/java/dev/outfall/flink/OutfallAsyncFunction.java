package dev.outfall.flink;

import static java.util.Objects.requireNonNull;

import dev.outfall.api.sink.AsyncCall;
import java.util.List;
import java.util.concurrent.Future;
import org.apache.flink.api.common.functions.OpenContext;
import org.apache.flink.api.common.typeinfo.TypeInformation;
import org.apache.flink.api.java.typeutils.ResultTypeQueryable;
import org.apache.flink.streaming.api.functions.async.ResultFuture;
import org.apache.flink.streaming.api.functions.async.RichAsyncFunction;
import org.jspecify.annotations.Nullable;

/**
 * Runs a connector's {@link AsyncCall} in {@code AsyncDataStream}. A call that fails, fails the
 * task.
 */
public final class OutfallAsyncFunction<T, R> extends RichAsyncFunction<T, R>
    implements ResultTypeQueryable<R> {
  private static final long serialVersionUID = 1L;

  private final AsyncCall<T, R> call;
  private final TypeInformation<R> answers;
  private transient AsyncCall.@Nullable Caller<T, R> caller;

  public OutfallAsyncFunction(AsyncCall<T, R> call, TypeInformation<R> answers) {
    this.call = call;
    this.answers = answers;
  }

  @Override
  public TypeInformation<R> getProducedType() {
    return answers;
  }

  @Override
  public void open(OpenContext context) {
    caller = call.open();
  }

  @Override
  public void asyncInvoke(T element, ResultFuture<R> result) {
    Future<?> unused =
        requireNonNull(caller)
            .call(element)
            .whenComplete(
                (answer, thrown) -> {
                  if (thrown == null) {
                    result.complete(List.of(answer));
                  } else {
                    result.completeExceptionally(thrown);
                  }
                });
  }

  @Override
  public void close() {
    if (caller != null) {
      caller.close();
    }
  }
}
