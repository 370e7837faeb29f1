package dev.outfall.engine;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.outfall.engine.job.Endpoint;
import dev.outfall.engine.job.PipelineId;
import dev.outfall.fixtures.MemorySink;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import org.junit.jupiter.api.Test;

class IdentityTest {
  @Test
  void theDerivedNameNeverChanges() {
    assertThat(PipelineId.derive(at("a://x"), List.of(at("b://y")), ReadMode.INCREMENTAL, null))
        .isEqualTo("auto-f9be5e76326ef712");
  }

  @Test
  void anIncrementalRunWithoutAddressesNeedsAName() {
    assertThatThrownBy(
            Pipeline.from(new Counter(2)).to(new MemorySink()).read(ReadMode.INCREMENTAL)::run)
        .hasMessageContaining("name(...)");
  }

  private static Endpoint<String> at(String address) {
    return new Endpoint<>(
        address,
        options -> address,
        true,
        Optional.empty(),
        () -> Optional.of(address),
        List::of,
        Map.of());
  }
}
