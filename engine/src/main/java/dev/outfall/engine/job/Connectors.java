package dev.outfall.engine.job;

import static java.util.stream.Collectors.joining;

import dev.outfall.api.Address;
import dev.outfall.api.Connector;
import dev.outfall.api.Spelling;
import dev.outfall.api.sink.SinkFactory;
import dev.outfall.api.source.SourceFactory;
import dev.outfall.engine.error.Errors;
import java.util.Comparator;
import java.util.Iterator;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.ServiceConfigurationError;
import java.util.ServiceLoader;

/** The connectors that {@link ServiceLoader} finds through the thread's context class loader. */
public final class Connectors {
  private Connectors() {}

  public static List<SourceFactory> sources() {
    return load(SourceFactory.class);
  }

  public static List<SinkFactory> sinks() {
    return load(SinkFactory.class);
  }

  public static SourceFactory sourceFactory(Address address) {
    return find(SourceFactory.class, address, "reads");
  }

  public static SinkFactory sinkFactory(Address address) {
    return find(SinkFactory.class, address, "writes");
  }

  /** Whether an address is of the destination with this normal form. */
  static boolean isSame(Address address, String normalized) {
    return sinks().stream()
        .filter(each -> each.schemes().contains(address.scheme()))
        .anyMatch(each -> each.normalize(address).equals(normalized));
  }

  /**
   * A job's jar and its cluster may each hold a copy of Outfall. The connectors of the other copy
   * are passed over, and may hide those of this one from the thread's class loader.
   */
  private static <F extends Connector> List<F> load(Class<F> kind) {
    Map<String, F> found = new LinkedHashMap<>();
    if (!collect(ServiceLoader.load(kind), found)) {
      collect(ServiceLoader.load(kind, kind.getClassLoader()), found);
    }
    return found.values().stream().sorted(Comparator.comparing(Connector::name)).toList();
  }

  /** Returns false if some connectors were of another copy. */
  private static <F extends Connector> boolean collect(
      ServiceLoader<F> loader, Map<String, F> found) {
    boolean all = true;
    for (Iterator<F> each = loader.iterator(); ; ) {
      try {
        if (!each.hasNext()) {
          return all;
        }
        F factory = each.next();
        found.putIfAbsent(factory.getClass().getName(), factory);
      } catch (ServiceConfigurationError e) {
        // Only its text tells this from a provider that is missing: neither has a cause.
        if (!String.valueOf(e.getMessage()).endsWith("not a subtype")) {
          throw e;
        }
        all = false;
      }
    }
  }

  private static <F extends Connector> F find(Class<F> kind, Address address, String verb) {
    List<F> factories = load(kind);
    String scheme = address.scheme();
    if (scheme.equals("file") && address.hasStrayPassword()) {
      // As a path, the password would be in messages, and in the name of a new folder.
      throw Errors.usage("the address seems to hold a password, but does not begin with a scheme")
          .hint(
              "Write it as in postgresql://user:password@host/db. If it is a path, put file: before it.");
    }
    List<F> found = factories.stream().filter(f -> f.schemes().contains(scheme)).toList();
    if (found.size() > 1) {
      throw Errors.usage("several connectors claim \"" + scheme + ":\"")
          .hint("Keep one of " + found.stream().map(f -> f.getClass().getName()).toList() + ".");
    }
    if (found.isEmpty()) {
      List<String> schemes =
          factories.stream()
              .flatMap(f -> f.schemes().stream())
              .filter(s -> s.length() > 1)
              .toList();
      String examples = factories.stream().map(Connector::example).collect(joining("  "));
      String what = scheme.equals("file") ? "files" : "\"" + scheme + ":\" addresses";
      ShadedJars.refuseUnlisted(kind, scheme, verb + " " + what);
      throw Errors.usage("no connector " + verb + " " + what)
          .hint(
              factories.isEmpty()
                  ? "Put a connector on the class path."
                  : Spelling.suggest(scheme, schemes)
                      + "To add a connector, pass its jar with --plugin. The known addresses look like:  "
                      + examples);
    }
    return found.get(0);
  }
}
