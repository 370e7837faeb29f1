package dev.outfall.jdbc.log;

import java.io.DataOutputStream;
import java.io.IOException;

/**
 * What gave a table's log its meaning at a checkpoint, such as its columns and its storage. A log
 * says too little of DDL, so a later run compares this with the catalog.
 */
public interface Fingerprint {
  void writeTo(DataOutputStream out) throws IOException;
}
