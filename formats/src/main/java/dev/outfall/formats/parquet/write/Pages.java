package dev.outfall.formats.parquet.write;

import dev.outfall.api.sink.EncodedBuffer;
import dev.outfall.formats.Codec;
import java.io.ByteArrayOutputStream;
import java.io.IOException;
import java.util.zip.CRC32;
import org.apache.parquet.format.PageHeader;
import org.apache.parquet.format.Util;

/** Finished pages that wait for their row group to end. */
final class Pages {
  final EncodedBuffer bytes = new EncodedBuffer();
  private final Codec codec;
  private long uncompressed;

  Pages(Codec codec) {
    this.codec = codec;
  }

  /** Returns the size that the pages would have without compression. */
  long uncompressed() {
    return uncompressed;
  }

  /** Compresses a body, and completes its header with the sizes and a CRC for readers to check. */
  void add(PageHeader header, EncodedBuffer body) throws IOException {
    header.setUncompressed_page_size(body.size());
    body.sendTo(
        (plain, from, size) ->
            codec.compress(
                plain,
                from,
                size,
                (block, offset, length) -> append(header, block, offset, length)));
  }

  private void append(PageHeader header, byte[] block, int offset, int length) throws IOException {
    CRC32 crc = new CRC32();
    crc.update(block, offset, length);
    ByteArrayOutputStream thrift = new ByteArrayOutputStream();
    Util.writePageHeader(
        header.setCompressed_page_size(length).setCrc((int) crc.getValue()), thrift);
    bytes.put(thrift.toByteArray(), 0, thrift.size());
    bytes.put(block, offset, length);
    bytes.seal();
    uncompressed += thrift.size() + header.getUncompressed_page_size();
  }

  void clear() {
    bytes.clear();
    uncompressed = 0;
  }
}
