package dev.outfall.mysql.client;

import dev.outfall.api.ErrorCode;
import dev.outfall.api.OutfallException;
import java.io.IOException;
import java.io.InputStream;
import java.io.OutputStream;
import java.io.UncheckedIOException;
import java.nio.ByteBuffer;
import java.nio.file.Files;
import java.nio.file.Path;
import java.security.GeneralSecurityException;
import java.security.KeyFactory;
import java.security.KeyStore;
import java.security.PrivateKey;
import java.security.cert.Certificate;
import java.security.cert.CertificateFactory;
import java.security.spec.InvalidKeySpecException;
import java.security.spec.PKCS8EncodedKeySpec;
import java.util.Base64;
import java.util.HexFormat;
import java.util.Properties;
import java.util.UUID;
import java.util.regex.Matcher;
import java.util.regex.Pattern;

/**
 * A certificate and its key from PEM files. The driver reads only a key store from a file, so one
 * exists for the length of a handshake, under a password that never leaves memory.
 */
final class ClientCertificate implements AutoCloseable {
  private static final Pattern KEY =
      Pattern.compile("-----BEGIN (RSA )?PRIVATE KEY-----([A-Za-z0-9+/=\\s]+)-----END");
  // The version and the algorithm that PKCS #8 puts before a key of PKCS #1.
  private static final byte[] RSA_HEADER =
      HexFormat.of().parseHex("020100300d06092a864886f70d0101010500");

  private final String password = UUID.randomUUID().toString();
  private final Path store;

  ClientCertificate(Path certificate, Path key) {
    try (InputStream in = Files.newInputStream(certificate)) {
      Certificate[] chain =
          CertificateFactory.getInstance("X.509")
              .generateCertificates(in)
              .toArray(Certificate[]::new);
      if (chain.length == 0) {
        throw new InvalidKeySpecException("there is no certificate");
      }
      KeyStore keys = KeyStore.getInstance("PKCS12");
      keys.load(null, null);
      keys.setKeyEntry(
          "client",
          read(key, chain[0].getPublicKey().getAlgorithm()),
          password.toCharArray(),
          chain);
      store = Files.createTempFile("outfall-", ".p12");
      try (OutputStream out = Files.newOutputStream(store)) {
        keys.store(out, password.toCharArray());
      }
    } catch (IOException | GeneralSecurityException | IllegalArgumentException e) {
      throw new OutfallException(
              ErrorCode.USAGE,
              "the certificate %s and the key %s cannot be used (%s)"
                  .formatted(certificate, key, e.getMessage()),
              e)
          .hint(
              "Both are PEM, the key without a passphrase: openssl pkcs8 -topk8 -nocrypt makes one.");
    }
  }

  void addTo(Properties properties) {
    properties.put("keyStore", store.toUri().toString());
    properties.put("keyStoreType", "PKCS12");
    properties.put("keyStorePassword", password);
    // The driver would remember each of these files for good.
    properties.put("disableSslContextCache", "true");
  }

  @Override
  public void close() {
    try {
      Files.deleteIfExists(store);
    } catch (IOException e) {
      throw new UncheckedIOException(e);
    }
  }

  private static PrivateKey read(Path file, String algorithm)
      throws IOException, GeneralSecurityException {
    Matcher pem = KEY.matcher(Files.readString(file));
    if (!pem.find()) {
      throw new InvalidKeySpecException("there is no plain private key");
    }
    byte[] der = Base64.getMimeDecoder().decode(pem.group(2));
    if (pem.group(1) != null) {
      ByteBuffer wrapped = ByteBuffer.allocate(8 + RSA_HEADER.length + der.length);
      wrapped.putShort((short) 0x3082).putShort((short) (wrapped.capacity() - 4)).put(RSA_HEADER);
      der = wrapped.putShort((short) 0x0482).putShort((short) der.length).put(der).array();
    }
    return KeyFactory.getInstance(algorithm).generatePrivate(new PKCS8EncodedKeySpec(der));
  }
}
