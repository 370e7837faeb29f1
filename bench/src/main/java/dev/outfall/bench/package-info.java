/** Benchmarks that run Outfall beside its peers and check what each wrote. */
@NullMarked
package dev.outfall.bench;

import org.jspecify.annotations.NullMarked;
