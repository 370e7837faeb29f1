package dev.outfall.file;

import java.time.Instant;

/** A file's size and time, which show that it is unchanged without reading it. */
record Stamp(long size, Instant modified) {}
