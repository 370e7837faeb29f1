package dev.outfall.engine.transform;

import dev.outfall.api.Batch;
import dev.outfall.api.Column;
import dev.outfall.api.ColumnType;
import dev.outfall.api.OutfallException;
import dev.outfall.api.Resource;
import dev.outfall.engine.error.Errors;
import java.util.BitSet;
import java.util.List;
import java.util.Map;
import java.util.function.Supplier;
import java.util.regex.Pattern;

/**
 * A column of the key that is cast from text to a UUID, where rows are shuffled by that text. Only
 * one spelling keeps all rows of a key together.
 */
record UuidKey(int index, String name) {
  private static final Pattern USUAL = Pattern.compile("[0-9a-f]{8}-[-0-9a-f]{27}");

  static List<UuidKey> allOf(Resource source, Projection projection, List<String> key) {
    return projection.outputs.stream()
        .filter(each -> key.contains(each.field().getName()) && each.expression().isEmpty())
        .filter(each -> ColumnType.of(each.field()) == ColumnType.UUID)
        .filter(each -> ColumnType.of(source.fields().get(each.index())) == ColumnType.TEXT)
        .map(each -> new UuidKey(each.index(), each.field().getName()))
        .toList();
  }

  /** Adds the rows with another spelling to the bad ones. */
  void check(Batch input, BitSet rows, Map<Integer, Supplier<OutfallException>> bad) {
    Column texts = input.columns().get(index);
    rows.stream()
        .filter(row -> !texts.isNull(row) && !USUAL.matcher(texts.getString(row)).matches())
        .forEach(row -> bad.putIfAbsent(row, this::refusal));
  }

  private OutfallException refusal() {
    return Errors.badRow(
        "two spellings of the key \"%s\" could go to different writers. In the job, spell each UUID in lower case and with hyphens"
            .formatted(name));
  }
}
