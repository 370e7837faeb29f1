package dev.outfall.engine.plan;

import static java.util.stream.Collectors.joining;

import dev.outfall.api.OutfallException;
import dev.outfall.api.sink.Capabilities;
import dev.outfall.api.sink.Capabilities.Feature;
import dev.outfall.api.sink.VersionRule;
import dev.outfall.api.sink.WriteMode;
import dev.outfall.api.sink.WritePolicy;
import dev.outfall.engine.error.Errors;
import dev.outfall.engine.job.Destination;
import dev.outfall.engine.job.ReadStrategy;
import dev.outfall.engine.job.TableOptions;
import dev.outfall.engine.job.TableRules;
import dev.outfall.engine.job.WriteSpec;
import dev.outfall.engine.transform.Projection;
import dev.outfall.engine.transform.Transform;
import java.util.List;
import java.util.Optional;

/** Chooses how one destination writes each table, and refuses what its sink has not declared. */
public record PolicyPlanner(ReadStrategy read, Destination destination, WriteSpec.Routing routing) {
  /** Refuses at once what a sink has not declared. */
  public static void check(TableRules rules, WriteSpec output) {
    for (Destination destination : output.destinations()) {
      rules.all().forEach(new PolicyPlanner(rules.mode(), destination, output.routing())::check);
    }
  }

  private void check(TableOptions options) {
    Capabilities sink = destination.capabilities();
    WriteMode mode = read.writeMode(options, sink, true);
    if (!sink.modes().contains(mode)) {
      String usable =
          sink.modes().stream()
              .filter(read::allows)
              .map(m -> "--write " + m)
              .collect(joining(" or "));
      String other =
          sink.modes().contains(WriteMode.REPLACE)
              ? "It can only be written whole, so use --read full."
              : "It cannot take deletes, so use --read full or incremental.";
      throw lacks("write mode " + mode).hint(usable.isEmpty() ? other : "Use " + usable + ".");
    } else if (options.versionColumn().isPresent() && !sink.has(Feature.VERSION_COLUMN)) {
      throw lacks("way to honour --version-column");
    } else if (options.softDelete() && !sink.has(Feature.SOFT_DELETE)) {
      throw lacks("way to honour --soft-delete");
    }
  }

  WritePolicy of(TableOptions options, Transform transform, boolean fromStart) {
    Capabilities sink = destination.capabilities();
    List<String> key = transform.output.key();
    WriteMode mode = read.writeMode(options, sink, !key.isEmpty());
    // A sink that can replace holds tables; one that cannot is a stream or a key-value store.
    boolean onlyIfEmpty =
        options.mode().isEmpty()
            && fromStart
            && sink.modes().contains(WriteMode.REPLACE)
            && read.needsEmptyTable(mode);
    Optional<String> versionColumn = options.versionColumn().map(transform.projection::resolve);
    int versionAt = versionColumn.map(transform.output::indexOf).orElse(-1);
    if (versionAt >= 0
        && transform.projection.outputs.get(versionAt).way() == Projection.Way.MASKED) {
      throw Errors.usage("the version column is masked, and masks have no order")
          .hint("Leave it out of --mask.");
    }
    if (versionAt >= 0) {
      VersionOrder.check(transform.output.fields().get(versionAt));
    }
    VersionRule version =
        versionColumn
            .<VersionRule>map(VersionRule.HighestValue::new)
            .orElse(VersionRule.LAST_TO_ARRIVE);
    WritePolicy policy = new WritePolicy(mode, key, version, onlyIfEmpty, options.softDelete());
    read.validate(
        policy, transform.output, sink, routing.separate() ? List.of() : options.routingColumns());
    return policy;
  }

  private OutfallException lacks(String what) {
    return destination.errors().writing(Errors.usage("it has no " + what));
  }
}
