package dev.outfall.api;

import java.io.Serializable;

/** Names a destination. Two that are equal name the same one. */
public interface TableRef extends Serializable {
  /** Returns the name under which a sink gets the destination's rows. */
  TableName tableName();
}
