package dev.outfall.file;

import dev.outfall.api.OutfallException;

/** Tells whatever is reading that the run has been asked to stop. */
final class Cancellation {
  private volatile boolean requested;

  void request() {
    requested = true;
  }

  void check() {
    if (requested || Thread.currentThread().isInterrupted()) {
      throw error();
    }
  }

  static OutfallException error() {
    return OutfallException.stopped(null);
  }
}
