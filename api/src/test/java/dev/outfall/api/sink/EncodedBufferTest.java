package dev.outfall.api.sink;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.outfall.api.ErrorCode;
import java.io.ByteArrayOutputStream;
import java.nio.ByteBuffer;
import java.util.zip.CRC32C;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

class EncodedBufferTest {
  private final EncodedBuffer buffer = new EncodedBuffer();
  private final ByteArrayOutputStream sent = new ByteArrayOutputStream();

  @Test
  void sendsWhatWasPutWithItsCrcAlsoWhenReused() {
    for (int rows : new int[] {5_000, 3}) {
      ByteBuffer expected = ByteBuffer.allocate(rows * 17);
      for (int i = 0; i < rows; i++) {
        buffer.putByte(i);
        buffer.putShort(i);
        buffer.putInt(-i);
        buffer.putLong(i);
        buffer.put("é");
        buffer.endRow();
        expected.put((byte) i).putShort((short) i).putInt(-i).putLong(i).put("é".getBytes(UTF_8));
      }
      buffer.seal();
      CRC32C crc = new CRC32C();
      crc.update(expected.array());

      assertThat(buffer.sendTo(sent::write)).isEqualTo((int) crc.getValue());
      assertThat(sent.toByteArray()).isEqualTo(expected.array());
      buffer.clear();
      sent.reset();
    }
  }

  @ParameterizedTest
  @ValueSource(booleans = {true, false})
  void bytesAlteredOrAddedAfterTheSealAreNotSent(boolean altered) {
    buffer.put("row");
    buffer.seal();
    buffer.array()[altered ? 0 : buffer.claim(1)] ^= 1;

    assertThatThrownBy(() -> buffer.sendTo(sent::write))
        .hasFieldOrPropertyWithValue("code", ErrorCode.INTEGRITY);
    assertThat(sent.size()).isZero();
  }
}
