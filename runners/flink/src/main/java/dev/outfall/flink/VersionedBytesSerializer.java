package dev.outfall.flink;

import dev.outfall.api.VersionedBytes;
import org.apache.flink.core.io.SimpleVersionedSerializer;

/** Lets Flink store Outfall's state under the version that the state itself carries. */
final class VersionedBytesSerializer implements SimpleVersionedSerializer<VersionedBytes> {
  private static final int VERSION = 1;

  @Override
  public int getVersion() {
    return VERSION;
  }

  @Override
  public byte[] serialize(VersionedBytes state) {
    return state.toStored();
  }

  @Override
  public VersionedBytes deserialize(int version, byte[] bytes) {
    return new VersionedBytes(version, bytes).read(VERSION, VersionedBytes::readFrom);
  }
}
