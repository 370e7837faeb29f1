package dev.outfall.postgres;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.outfall.api.Address;
import dev.outfall.postgres.client.DriverSettings;
import dev.outfall.postgres.client.Libpq;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.HashMap;
import java.util.Map;
import java.util.Optional;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** Addresses are only resolved here; nothing connects. */
class AddressTest {
  @TempDir Path home;

  @Test
  void theAddressOutranksAServiceWhichOutranksVariables() throws IOException {
    Files.writeString(
        home.resolve(".pg_service.conf"),
        "[other]\nport=1\n[shop]\r\nport = 6000\nuser=svc\n[z]\ndbname=z");
    DriverSettings settings =
        resolve(
            "postgres://me%40corp:p%2Fw+d@?service=shop",
            "PGHOST", "db.example", "PGPORT", "7000", "PGDATABASE", "a b", "PGUSER", "env");
    assertThat(settings.url()).isEqualTo("jdbc:postgresql://db.example:6000/a+b");
    assertThat(settings.properties())
        .containsEntry("user", "me@corp")
        .containsEntry("password", "p/w+d");
  }

  @Test
  void severalHostsAndIpv6AreUnderstood() {
    DriverSettings settings =
        resolve("postgresql://u@[::1]:6000,b.example/db?target_session_attrs=standby");
    assertThat(settings.url()).isEqualTo("jdbc:postgresql://[::1]:6000,b.example:5432/db");
    assertThat(settings.properties()).containsEntry("targetServerType", "secondary");
  }

  @Test
  void thePasswordFilesFirstMatchingLineCounts() throws IOException {
    Files.writeString(
        home.resolve(".pgpass"),
        "#h:*:*:u:comment\nh:1:*:u:other-port\r\nh:*:db:u:a\\:b\\\\\r\n*:*:*:*:later\n");
    assertThat(resolve("postgresql://u@h/db").properties()).containsEntry("password", "a:b\\");
    assertThat(resolve("postgresql://u@h/db", "PGPASSWORD", "first").properties())
        .containsEntry("password", "first");
  }

  @Test
  void passwordEnvNamesAVariable() {
    Libpq libpq = new Libpq(new Address("postgresql://u@h/db"), Map.of("SECRET", "x"));
    assertThat(new DriverSettings(libpq, Optional.of("SECRET")).properties())
        .containsEntry("password", "x");
    assertThatThrownBy(() -> new DriverSettings(libpq, Optional.of("hunter2")))
        .hasMessageContaining("password-env")
        .hasMessageNotContaining("hunter2");
  }

  @ParameterizedTest
  @ValueSource(
      strings = {
        "postgresql://u:hunter2/x@h/db",
        "postgresql://u:123/hunter2@h/db",
        "postgresql://u:hunter2?x@h/db",
        "postgresql://u:123?hunter2=x@h/db",
        "postgresql://u:a@b/hunter2@h/db",
        "postgresql://u:hunter2%zz@h/db",
        "postgresql:hunter2"
      })
  void aMalformedAddressIsRefusedWithoutQuotingIt(String address) {
    assertThatThrownBy(() -> resolve(address))
        .hasMessageContaining("Percent-encode")
        .hasMessageNotContaining("hunter2")
        .hasNoCause();
  }

  @Test
  void aSettingThatWouldBeIgnoredIsRefused() {
    assertThatThrownBy(() -> resolve("postgresql://h/db?sslmod=require"))
        .hasMessageContaining("Did you mean sslmode?");
    assertThatThrownBy(() -> resolve("postgresql://h/db", "PGSSLCRL", "revoked.pem"))
        .hasMessageContaining("PGSSLCRL");
  }

  private DriverSettings resolve(String address, String... variables) {
    Map<String, String> environment = new HashMap<>(Map.of("HOME", home.toString()));
    for (int i = 0; i < variables.length; i += 2) {
      environment.put(variables[i], variables[i + 1]);
    }
    return new DriverSettings(new Libpq(new Address(address), environment), Optional.empty());
  }
}
