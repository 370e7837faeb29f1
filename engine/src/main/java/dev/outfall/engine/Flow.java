package dev.outfall.engine;

import dev.outfall.api.TableName;
import java.util.List;
import java.util.Optional;
import java.util.function.Consumer;

/** One source table's routes, one for each destination. They differ only in policy and tally. */
record Flow(List<Route> routes) {
  Flow {
    routes = List.copyOf(routes);
  }

  /** Returns a route for what they all share. */
  Route lead() {
    return routes.get(0);
  }

  TableName name() {
    return lead().name();
  }

  Optional<Route> to(Outlet outlet) {
    return routes.stream().filter(route -> route.place == outlet.job.target().place()).findFirst();
  }

  void count(Consumer<Tally> event) {
    routes.forEach(route -> event.accept(route.tally));
  }
}
