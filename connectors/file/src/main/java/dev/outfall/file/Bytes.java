package dev.outfall.file;

import java.io.IOException;
import java.io.InputStream;

/** The bytes of one input. */
sealed interface Bytes permits StoredFile, Pipe {
  /** Reads from the start. */
  InputStream open() throws IOException;
}
