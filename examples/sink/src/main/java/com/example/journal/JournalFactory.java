package com.example.journal;

import com.fasterxml.jackson.core.json.PackageVersion;
import dev.outfall.api.Address;
import dev.outfall.api.Options;
import dev.outfall.api.sink.Sink;
import dev.outfall.api.sink.SinkFactory;
import java.nio.file.Path;

/** Serves {@code journal:FILE}. */
public final class JournalFactory implements SinkFactory {
  private static final long serialVersionUID = 1L;

  @Override
  public String name() {
    return "journal";
  }

  @Override
  public String help() {
    return "Appends each row to a file as a JSON array of texts, with Jackson "
        + PackageVersion.VERSION
        + ".";
  }

  @Override
  public String example() {
    return "journal:rows.log";
  }

  @Override
  public Sink create(Address address, Options options) {
    return new JournalSink(Path.of(address.rest()));
  }
}
