package dev.outfall.async;

import org.jspecify.annotations.Nullable;

/**
 * One item of a request.
 *
 * @param key entries of one key and target take effect in order; null where order does not matter
 * @param data belongs to the entry from now on, and must not change
 */
@SuppressWarnings("ArrayRecordComponent") // A copy would double the cost of every row.
public record Entry(@Nullable String key, byte[] data) {}
