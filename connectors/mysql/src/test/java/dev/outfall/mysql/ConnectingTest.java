package dev.outfall.mysql;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.outfall.api.Address;
import dev.outfall.api.ErrorCode;
import dev.outfall.api.Options;
import dev.outfall.api.OutfallException;
import dev.outfall.fixtures.MysqlServer;
import dev.outfall.fixtures.MysqlServer.Database;
import dev.outfall.fixtures.MysqlServer.Flavour;
import dev.outfall.fixtures.Programs;
import dev.outfall.fixtures.User;
import dev.outfall.jdbc.Sql;
import dev.outfall.mysql.client.MysqlAddress;
import dev.outfall.mysql.client.MysqlConnector;
import dev.outfall.mysql.client.MysqlSession;
import dev.outfall.mysql.client.Server;
import java.nio.file.Path;
import java.util.Map;
import java.util.Optional;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.EnumSource;
import org.junit.jupiter.params.provider.ValueSource;

class ConnectingTest {
  @Test
  void anAddressHasOneSpellingWithoutSecrets() {
    MysqlAddress address =
        MysqlAddress.parse(
            new Address("mariadb://a%20b:p@s+s%2F@DB.invalid/sh%20op?ssl-mode=required"));
    assertThat(address).hasToString("mysql://db.invalid:3306/sh op");
    assertThat(address.user()).isEqualTo("a b");
    assertThat(address.password()).contains("p@s+s/");
    assertThat(MysqlAddress.parse(new Address("mysql://[::1]:7/x")))
        .hasToString("mysql://[::1]:7/x");
  }

  @ParameterizedTest
  @ValueSource(
      strings = {
        "mysql://u:se/cret@h.invalid/db",
        "mysql://u:1/cret@h.invalid/db",
        "mysql://u:%cret@h.invalid/db",
        "mysql://u:secret@h.invalid",
        "mysql://h.invalid/db?password=secret",
        "mysql://h.invalid/db?ssl-mode=sometimes",
        "mysql://h.invalid/db?ssl-mode=verify-ca&ssl-ca=/no/such/file"
      })
  void aWrongAddressIsRefusedWithoutItsPassword(String address) {
    assertThatThrownBy(() -> server(address, Map.of()))
        .isInstanceOfSatisfying(
            OutfallException.class, e -> assertThat(e.code()).isEqualTo(ErrorCode.USAGE))
        .hasMessageNotContaining("cret")
        .hasNoSuppressedExceptions();
  }

  @ParameterizedTest
  @EnumSource
  void aSessionSpeaksStandardSqlAndKnowsItsServer(Flavour flavour) {
    Database database = MysqlServer.shared(flavour).newDatabase();
    try (Server server = server(database.address(), Map.of());
        Server byName = server(database.address().replace("127.0.0.1", "localhost"), Map.of())) {
      MysqlSession session = server.connect();
      assertThat(session.mariadb()).isEqualTo(flavour == Flavour.MARIADB);
      assertThat(session.first("SELECT CONCAT(" + Sql.literal("a\\'😀") + ", ?) AS \"x\\\"", "\\'"))
          .contains("a\\'😀\\'");
      assertThat(session.first("SELECT @@time_zone")).contains("+00:00");
      MysqlSession other = byName.connect();
      assertThat(other.identity()).isEqualTo(session.identity()).endsWith(database.name());
      assertThat(other.location("t")).isEqualTo(session.location("t"));
    }
  }

  @ParameterizedTest
  @EnumSource
  void aFailureSaysWhatToDo(Flavour flavour) {
    MysqlServer server = MysqlServer.shared(flavour);
    refused(server.address("missing"), ErrorCode.NOT_FOUND, "create it first");
    refused(server.address("mysql?ssl-mode=required"), ErrorCode.ACCESS_DENIED, "has no TLS");
    refused(
        server.address("mysql?server-public-key=request").replace("root", "root:secret"),
        ErrorCode.ACCESS_DENIED,
        "password-env");
  }

  @Test
  void aPasswordTravelsWithoutTlsOnlyUnderTheServersKey() {
    Database database = MysqlServer.shared(Flavour.MYSQL).newDatabase();
    database.sql("create user keyed identified by 'secret'; grant all on * to keyed");
    String address = database.as(User.ADMIN).address().replace("root", "keyed");
    refused(address.replace("keyed", "keyed:secret"), ErrorCode.ACCESS_DENIED, "server-public-key");
    String key = database.server().data().resolve("public_key.pem").toString();
    assertThat(user(address, Map.of("password-env", "PW", "server-public-key", key)))
        .contains("keyed@%");
  }

  @Test
  void eachTlsModeChecksWhatItPromises(@TempDir Path folder) {
    for (String name : new String[] {"server", "client"}) {
      String key = folder.resolve(name + ".key").toString();
      Programs.run("openssl", "genrsa", "-traditional", "-out", key, "2048");
      Programs.run(
          "openssl",
          "req",
          "-x509",
          "-key",
          key,
          "-subj",
          "/CN=" + name,
          "-addext",
          "subjectAltName=DNS:localhost",
          "-out",
          folder.resolve(name + ".pem").toString());
    }
    try (MysqlServer server =
        MysqlServer.start(
            Flavour.MARIADB,
            "--ssl",
            "--ssl-cert=" + folder.resolve("server.pem"),
            "--ssl-key=" + folder.resolve("server.key"),
            "--ssl-ca=" + folder.resolve("client.pem"))) {
      server.sql(
          "create user tls identified by 'secret' require ssl; create user cert require x509;"
              + " grant select on *.* to tls, cert");
      String address = server.address("mysql").replace("root", "tls:secret");
      String trusting = address + "?ssl-ca=" + folder.resolve("server.pem");
      assertThat(user(address, Map.of())).contains("tls@%");
      assertThat(user(trusting, Map.of())).contains("tls@%");
      assertThat(
              user(
                  trusting.replace("127.0.0.1", "localhost"),
                  Map.of("ssl-mode", "verify-identity")))
          .contains("tls@%");
      refused(address + "?ssl-mode=disabled", ErrorCode.ACCESS_DENIED, "Access denied");
      refused(address + "?ssl-mode=verify-ca", ErrorCode.ACCESS_DENIED, "ssl-ca");
      refused(trusting.replace("server.pem", "client.pem"), ErrorCode.ACCESS_DENIED, "ssl-ca");
      refused(trusting + "&ssl-mode=verify-identity", ErrorCode.ACCESS_DENIED, "another host");
      String certified = server.address("mysql").replace("root", "cert");
      refused(certified, ErrorCode.ACCESS_DENIED, "Access denied");
      assertThat(
              user(
                  certified,
                  Map.of("ssl-cert", folder + "/client.pem", "ssl-key", folder + "/client.key")))
          .contains("cert@%");
    }
  }

  private static void refused(String address, ErrorCode code, String words) {
    assertThatThrownBy(() -> user(address, Map.of()))
        .hasMessageContaining(words)
        .hasMessageNotContaining("secret")
        .isInstanceOfSatisfying(OutfallException.class, e -> assertThat(e.code()).isEqualTo(code));
  }

  private static Optional<String> user(String address, Map<String, String> options) {
    try (Server server = server(address, options)) {
      return server.connect().first("SELECT CURRENT_USER()");
    }
  }

  private static Server server(String address, Map<String, String> options) {
    return new Server(
        new Address(address),
        Options.of(MysqlConnector.CONNECTION_OPTIONS, options),
        Map.of("PW", "secret"));
  }
}
