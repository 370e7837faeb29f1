package dev.outfall.testkit;

import dev.outfall.api.ColumnType;
import dev.outfall.api.Resource;
import dev.outfall.api.TableName;
import dev.outfall.api.sink.VersionRule;
import dev.outfall.api.sink.WriteMode;
import dev.outfall.api.sink.WritePolicy;
import java.util.ArrayList;
import java.util.List;
import java.util.stream.Stream;
import org.apache.arrow.vector.types.pojo.Field;

/** A resource, and how it is written. */
record Table(Resource resource, WritePolicy policy) {
  static Table of(WriteMode mode, String... key) {
    return new Table(
        new Resource(TableName.of("items"), Row.FIELDS, List.of(key)),
        WritePolicy.of(mode, List.of(key)));
  }

  TableName name() {
    return resource.name();
  }

  Table named(String name) {
    return new Table(resource.withName(TableName.of(name)), policy);
  }

  /** Gives the table other columns after its id. */
  Table holding(Field... others) {
    List<Field> fields = Stream.concat(Stream.of(Row.FIELDS.get(0)), Stream.of(others)).toList();
    return new Table(new Resource(name(), fields, resource.key()), policy);
  }

  Table under(WriteMode mode) {
    return with(mode, policy.version(), policy.onlyIfEmpty(), policy.softDelete());
  }

  Table ruledBy(String column) {
    VersionRule rule = new VersionRule.HighestValue(column);
    return with(policy.mode(), rule, policy.onlyIfEmpty(), policy.softDelete());
  }

  Table onlyIfEmpty() {
    return with(policy.mode(), policy.version(), true, policy.softDelete());
  }

  Table deletingSoftly() {
    return with(policy.mode(), policy.version(), policy.onlyIfEmpty(), true);
  }

  /** Returns the columns that the destination has for it. */
  List<Field> storedFields() {
    List<Field> fields = new ArrayList<>(resource.fields());
    if (policy.softDelete()) {
      fields.add(ColumnType.INSTANT.field(WritePolicy.DELETED_AT, true));
    }
    return fields;
  }

  private Table with(WriteMode mode, VersionRule rule, boolean onlyIfEmpty, boolean softDelete) {
    return new Table(resource, new WritePolicy(mode, policy.key(), rule, onlyIfEmpty, softDelete));
  }
}
