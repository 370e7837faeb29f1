package dev.outfall.spark;

import dev.outfall.api.ErrorCode;
import dev.outfall.api.OutfallException;
import dev.outfall.api.internal.Internal;
import java.util.Map;
import java.util.ServiceLoader;
import org.apache.spark.sql.connector.catalog.Table;
import org.apache.spark.sql.connector.catalog.TableProvider;
import org.apache.spark.sql.connector.expressions.Transform;
import org.apache.spark.sql.sources.DataSourceRegister;
import org.apache.spark.sql.types.StructType;
import org.apache.spark.sql.util.CaseInsensitiveStringMap;

/**
 * Serves {@code format("outfall")} and {@code USING outfall}. The options are the flags of {@code
 * outfall run} without their dashes, with the address as {@code to} and a connector's option as
 * {@code sink.KEY}.
 */
@Internal
public final class OutfallProvider implements TableProvider, DataSourceRegister {
  /** Spark finds it with {@link ServiceLoader}. */
  public OutfallProvider() {}

  @Override
  public String shortName() {
    return "outfall";
  }

  @Override
  public boolean supportsExternalMetadata() {
    return true;
  }

  @Override
  public StructType inferSchema(CaseInsensitiveStringMap options) {
    throw new OutfallException(ErrorCode.USAGE, "it only writes, and so knows no columns")
        .during("use outfall as a table")
        .hint("List the columns in CREATE TABLE.");
  }

  @Override
  public Table getTable(
      StructType schema, Transform[] partitioning, Map<String, String> properties) {
    if (partitioning.length > 0) {
      throw new OutfallException(ErrorCode.USAGE, "partitions are a connector's matter")
          .during("use partitionBy")
          .hint("Set the option sink.partition-by, or route rows with into.");
    }
    return new OutfallTable(schema, properties);
  }
}
