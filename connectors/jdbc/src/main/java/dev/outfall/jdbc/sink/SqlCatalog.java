package dev.outfall.jdbc.sink;

import dev.outfall.api.Resource;
import dev.outfall.api.TableName;
import dev.outfall.api.sink.Preview;
import dev.outfall.api.sink.WritePolicy;
import dev.outfall.jdbc.Session;
import java.util.List;
import java.util.Optional;
import java.util.function.Function;
import org.apache.arrow.vector.types.pojo.Field;

/** A look at a database outside a run, on a connection of its own. */
public interface SqlCatalog extends AutoCloseable {
  Session session();

  /** Finds a table, and refuses a name that none can have. */
  Optional<? extends SinkTable<?>> find(TableName name);

  /** Says what table a run would make. */
  Preview.Outline outline(Resource resource, WritePolicy policy);

  /** Returns the tables of checkpoints that exist. */
  List<CheckpointTable> checkpoints();

  /** Returns the one that would have this pipeline. */
  default Optional<CheckpointTable> checkpointsOf(String pipeline) {
    return checkpoints().stream().findFirst();
  }

  /** Lists the tables in which many writers have staged rows. */
  default List<PartNote> parts() {
    return List.of();
  }

  /** Drops such tables, and passes over one that is in use. */
  default void drop(List<String> parts) {}

  @Override
  default void close() {
    session().close();
  }

  /** Makes the outline of a table that does not exist yet. */
  static Preview.Outline outlineOf(
      Resource resource, Function<Field, Preview.Form> form, List<String> statements) {
    return new Preview.Outline(
        false, resource.fields().stream().map(form).map(Optional::of).toList(), statements);
  }
}
