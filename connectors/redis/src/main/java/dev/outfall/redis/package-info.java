/**
 * Writes to Redis: rows as hashes, and the records of a dual write through {@link
 * dev.outfall.redis.RedisWriter}.
 */
@NullMarked
package dev.outfall.redis;

import org.jspecify.annotations.NullMarked;
