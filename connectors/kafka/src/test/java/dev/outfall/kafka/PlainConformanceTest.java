package dev.outfall.kafka;

class PlainConformanceTest extends ConformanceTest {
  @Override
  boolean transactions() {
    return false;
  }
}
