/** Files on disk and in S3. It is not part of Outfall's public API. */
@NullMarked
package dev.outfall.storage;

import org.jspecify.annotations.NullMarked;
