/** What sinks and sources share: rows, their types, options and errors. */
@NullMarked
package dev.outfall.api;

import org.jspecify.annotations.NullMarked;
