package dev.outfall.formats;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import java.io.ByteArrayOutputStream;
import java.io.IOException;
import java.util.List;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.EnumSource;

class CodecTest {
  @ParameterizedTest
  @EnumSource(Codec.class)
  void aBlockUnpacksOnlyWholeAndToItsOwnSize(Codec codec) throws IOException {
    byte[] plain = "some words, ".repeat(500).getBytes(UTF_8);
    ByteArrayOutputStream packed = new ByteArrayOutputStream();
    codec.compress(plain, 0, plain.length, packed::write);
    byte[] block = packed.toByteArray();
    byte[] target = new byte[plain.length + 1];

    codec.decompress(block, 0, block.length, target, plain.length);
    assertThat(target).startsWith(plain);

    for (int size : List.of(plain.length - 1, plain.length + 1)) {
      assertThatThrownBy(() -> codec.decompress(block, 0, block.length, target, size))
          .isInstanceOf(IOException.class);
    }
    assertThatThrownBy(() -> codec.decompress(block, 0, block.length - 2, target, plain.length))
        .isInstanceOf(IOException.class);
  }
}
