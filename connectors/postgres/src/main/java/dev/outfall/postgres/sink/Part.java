package dev.outfall.postgres.sink;

import dev.outfall.api.Stored;
import dev.outfall.api.VersionedBytes;
import dev.outfall.api.sink.WritePolicy;
import dev.outfall.postgres.stage.Load;
import dev.outfall.postgres.stage.Stage;
import dev.outfall.postgres.stage.Target;
import java.io.DataInputStream;
import java.io.DataOutputStream;
import java.io.IOException;
import java.util.List;
import java.util.Optional;

/** The stored form of what a writer has prepared: all that a committer knows of it. */
public final class Part {
  private static final int VERSION = 1;

  private Part() {}

  static VersionedBytes toBytes(List<Load> loads) {
    return VersionedBytes.write(VERSION, out -> Stored.writeList(out, loads, Part::write));
  }

  public static List<Load> fromBytes(VersionedBytes bytes) {
    return bytes.read(VERSION, in -> Stored.readList(in, Part::read));
  }

  private static void write(DataOutputStream out, Load load) throws IOException {
    Target target = load.target();
    Stored.writeResource(out, target.resource());
    target.policy().writeTo(out);
    out.writeUTF(target.schema());
    out.writeBoolean(target.expected());
    Stored.writeList(
        out,
        load.stage().tables(),
        (to, table) -> {
          to.writeUTF(table.schema());
          to.writeUTF(table.name());
        });
    Stored.writeList(out, load.stage().types(), Stored::writeText);
    out.writeLong(load.rows());
    if (load.keyed().isPresent()) {
      load.keyed().get().writeTo(out);
    }
  }

  private static Load read(DataInputStream in) throws IOException {
    Target target =
        new Target(
            Stored.readResource(in),
            WritePolicy.readFrom(in),
            in.readUTF(),
            List.of(),
            in.readBoolean());
    List<Stage.Table> tables =
        Stored.readList(in, from -> new Stage.Table(from.readUTF(), from.readUTF()));
    List<String> types = Stored.readList(in, Stored::readText);
    Stage stage =
        tables.isEmpty() ? Stage.none(target) : Stage.of(tables.get(0), types, Stage.Fate.KEPT);
    Load load = Load.empty(target, stage, Optional.empty());
    load.count().add(in.readLong());
    if (load.keyed().isPresent()) {
      load.keyed().get().readFrom(in);
    }
    return load;
  }
}
