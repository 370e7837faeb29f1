/** What Outfall's own modules share. It is not public API, and changes in any release. */
@NullMarked
package dev.outfall.api.internal;

import org.jspecify.annotations.NullMarked;
