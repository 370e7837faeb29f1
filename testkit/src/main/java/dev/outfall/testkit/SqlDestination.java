package dev.outfall.testkit;

/** A SQL database. {@link SinkConformance} then also checks tables that its users have made. */
public interface SqlDestination extends Destination {
  /** Runs standard SQL, in which each statement ends in a semicolon, without the sink. */
  void execute(String script);
}
