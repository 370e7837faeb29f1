package dev.outfall.file.io;

import java.time.Instant;

/**
 * A file's size and times, which show that it is unchanged without reading it.
 *
 * @param changed a hash of its ctime, which no program can set back; 0 where that is not known
 */
public record FileStamp(long size, Instant modified, int changed) {}
