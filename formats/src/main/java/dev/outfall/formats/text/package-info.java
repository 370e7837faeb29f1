/** What the text formats share: rows of cells, the inference of types, and a parser per type. */
@NullMarked
package dev.outfall.formats.text;

import org.jspecify.annotations.NullMarked;
