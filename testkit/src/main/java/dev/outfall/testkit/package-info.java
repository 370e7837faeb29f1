/** Checks any sink against the contract. Start at {@link dev.outfall.testkit.SinkConformance}. */
@NullMarked
package dev.outfall.testkit;

import org.jspecify.annotations.NullMarked;
