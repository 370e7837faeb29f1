package dev.outfall.formats.text;

import static java.nio.charset.StandardCharsets.UTF_8;

import dev.outfall.api.ColumnType;

/** A column as it reads under a notation that has fitted all of its values so far. */
final class Reading {
  final Notation notation;
  final Kinds kinds = new Kinds();
  private final Respelling respelling;
  private final int family;
  private String example = "";

  Reading(Notation notation) {
    this.notation = notation;
    respelling = notation.respelling();
    family =
        switch (notation.family) {
          case NUMBERS -> Classifier.NUMBERS;
          case DATES -> Classifier.MOMENTS;
          case BOOLEANS, ANY -> Classifier.BOOLEANS;
        };
  }

  /** Whether a value of this kind in plain notation is the same value in this one. */
  boolean takesAsItIs(int kind, byte[] bytes, int start, int end) {
    return (kind & family) != 0
        && (kind == Classifier.INTEGER || notation.agreesWithPlain(bytes, start, end));
  }

  /** Adds a value that must be respelled, and says whether the notation still fits. */
  boolean add(byte[] bytes, int start, int end, JsonText scratch, Classifier classifier) {
    if (!respelling.apply(bytes, start, end, scratch)) {
      return false;
    }
    kinds.add(classifier.classify(scratch.bytes(), 0, scratch.size()), classifier);
    if (example.isEmpty()) {
      example = new String(bytes, start, end - start, UTF_8);
    }
    return kinds.only(family);
  }

  void merge(Reading later) {
    kinds.merge(later.kinds);
    example = example.isEmpty() ? later.example : example;
  }

  /** Returns the first value that was respelled, or nothing. */
  String example() {
    return example;
  }

  /** Whether it makes a type of some respelled values. A column of N alone is not of booleans. */
  boolean isConvincing() {
    return !example.isEmpty()
        && kinds.type(false) != ColumnType.TEXT
        && (family != Classifier.BOOLEANS || kinds.all(Classifier.BOOLEANS));
  }
}
