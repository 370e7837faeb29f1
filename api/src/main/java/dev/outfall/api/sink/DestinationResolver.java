package dev.outfall.api.sink;

import dev.outfall.api.TableName;
import dev.outfall.api.TableRef;
import java.io.Serializable;
import org.jspecify.annotations.Nullable;

/**
 * Chooses the destination of each element. It is called once per element, before the converter, so
 * that an element which is then rejected is reported against the table that it was headed for.
 *
 * <p>It must be cheap, and deterministic: a replayed element has to go where it went before.
 */
@FunctionalInterface
public interface DestinationResolver<T> extends Serializable {
  /**
   * Returns the destination, such as a {@link TableName}. A null result fails the run.
   *
   * @param context null where there is no writer, as in a connector's async helper
   */
  @Nullable TableRef resolve(T element, @Nullable ElementContext context);

  /** Sends every element to one destination. Runners know it, and so do not call it per element. */
  record Fixed<T>(TableRef destination) implements DestinationResolver<T> {
    @Override
    public TableRef resolve(T element, @Nullable ElementContext context) {
      return destination;
    }
  }
}
