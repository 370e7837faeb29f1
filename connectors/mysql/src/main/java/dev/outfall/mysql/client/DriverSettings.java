package dev.outfall.mysql.client;

import static dev.outfall.mysql.client.MysqlConnector.PASSWORD_ENV;
import static dev.outfall.mysql.client.MysqlConnector.SERVER_PUBLIC_KEY;
import static dev.outfall.mysql.client.MysqlConnector.SSL_CA;
import static dev.outfall.mysql.client.MysqlConnector.SSL_CERT;
import static dev.outfall.mysql.client.MysqlConnector.SSL_KEY;
import static dev.outfall.mysql.client.MysqlConnector.SSL_MODE;

import dev.outfall.api.ErrorCode;
import dev.outfall.api.Option;
import dev.outfall.api.Options;
import dev.outfall.api.OutfallException;
import dev.outfall.jdbc.WatchedSockets;
import java.nio.file.Files;
import java.nio.file.Path;
import java.sql.Connection;
import java.sql.SQLException;
import java.util.Map;
import java.util.Optional;
import java.util.Properties;
import org.mariadb.jdbc.Configuration;
import org.mariadb.jdbc.NonRegisteringDriver;

/** Turns an address and its options into the driver's settings, and connects with them. */
final class DriverSettings {
  private static final Map<String, String> FIXED =
      Map.ofEntries(
          // A statement may take hours, so it is the probes that find a peer that is gone.
          Map.entry("connectTimeout", "30000"),
          Map.entry("socketTimeout", "0"),
          Map.entry("tcpKeepAlive", "true"),
          Map.entry("tcpKeepIdle", "30"),
          Map.entry("tcpKeepInterval", "10"),
          Map.entry("tcpKeepCount", "6"),
          // A server gets neither to name a file nor to send the password elsewhere.
          Map.entry(MysqlSession.LOCAL_INFILE, "false"),
          Map.entry("permitRedirect", "false"),
          Map.entry("autocommit", "true"),
          Map.entry("jdbcCompliantTruncation", "false"),
          Map.entry("tinyInt1isBit", "false"),
          Map.entry("yearIsDateType", "false"),
          Map.entry("cacheCodecs", "true"),
          Map.entry("connectionAttributes", "program_name:outfall"));

  static {
    // The driver logs each of the server's errors, and those quote rows.
    System.getProperties().putIfAbsent("mariadb.logging.disable", "true");
  }

  private final MysqlAddress address;
  private final Options options;
  private final Properties properties = new Properties();
  private final boolean tlsIsOptional;
  private final Optional<Path> certificate;
  private final Optional<Path> key;
  private volatile boolean serverLacksTls;

  DriverSettings(MysqlAddress address, Options options, Map<String, String> environment) {
    this.address = address;
    this.options = options;
    properties.putAll(FIXED);
    if (driverSeesUs()) {
      properties.put("socketFactory", WatchedSockets.class.getName());
    }
    properties.put("user", address.user());
    properties.put("database", address.database());
    password(environment).ifPresent(password -> properties.put("password", password));
    Optional<Path> authority = file(SSL_CA);
    certificate = file(SSL_CERT);
    key = file(SSL_KEY);
    String mode = find(SSL_MODE).orElse(authority.isPresent() ? "verify-ca" : "preferred");
    if (certificate.isPresent() != key.isPresent()) {
      throw wrong("ssl-cert and ssl-key go together").hint("Give both.");
    } else if (authority.isPresent() && !mode.startsWith("verify")) {
      throw wrong("ssl-ca would do nothing, as ssl-mode is " + mode)
          .hint("Use verify-ca or verify-identity, or leave it out.");
    } else if (certificate.isPresent() && mode.equals("disabled")) {
      throw wrong("ssl-cert would do nothing, as ssl-mode is disabled").hint("Leave one out.");
    }
    tlsIsOptional = mode.equals("preferred");
    properties.put(
        "sslMode",
        switch (mode) {
          case "disabled" -> "disable";
          case "verify-ca" -> "verify-ca";
          case "verify-identity" -> "verify-full";
          default -> "trust";
        });
    if (authority.isPresent()) {
      properties.put("serverSslCert", authority.get().toString());
      properties.put("fallbackToSystemTrustStore", "false");
    }
    if (find(SERVER_PUBLIC_KEY).equals(Optional.of("request"))) {
      properties.put("allowPublicKeyRetrieval", "true");
    } else {
      file(SERVER_PUBLIC_KEY)
          .ifPresent(f -> properties.put("serverRsaPublicKeyFile", f.toString()));
    }
  }

  Connection connect(Map<String, String> extra) throws SQLException {
    Properties all = new Properties();
    all.putAll(properties);
    all.putAll(extra);
    if (!serverLacksTls) {
      try {
        return connectWithCertificate(all);
      } catch (SQLException e) {
        if (!tlsIsOptional || !MysqlErrors.lacksTls(e)) {
          throw e;
        }
        serverLacksTls = true;
      }
    }
    all.put("sslMode", "disable");
    return connect(all);
  }

  private Connection connectWithCertificate(Properties all) throws SQLException {
    if (certificate.isEmpty()) {
      return connect(all);
    }
    try (ClientCertificate client = new ClientCertificate(certificate.get(), key.orElseThrow())) {
      client.addTo(all);
      return connect(all);
    }
  }

  private Connection connect(Properties all) throws SQLException {
    return NonRegisteringDriver.connect(
        Configuration.parse("jdbc:mariadb://" + address.place() + "/", all));
  }

  /** On a cluster the driver may lie in a class loader above Outfall's. */
  private static boolean driverSeesUs() {
    try {
      return Class.forName(
              WatchedSockets.class.getName(), false, Configuration.class.getClassLoader())
          == WatchedSockets.class;
    } catch (ClassNotFoundException e) {
      return false;
    }
  }

  private Optional<String> password(Map<String, String> environment) {
    Optional<String> variable = options.find(PASSWORD_ENV);
    if (variable.isEmpty()) {
      return address.password().or(() -> Optional.ofNullable(environment.get("MYSQL_PWD")));
    }
    // The name is not shown: a slip would put the password itself there.
    return Optional.of(
        variable
            .map(environment::get)
            .orElseThrow(
                () ->
                    wrong("the variable that password-env names is not set")
                        .hint("Give the name of an exported variable, without the $.")));
  }

  private Optional<String> find(Option<String> option) {
    return options.find(option).or(() -> address.parameters().find(option));
  }

  private Optional<Path> file(Option<String> option) {
    Optional<Path> file = find(option).map(name -> Path.of(name).toAbsolutePath());
    if (file.isPresent() && !Files.isRegularFile(file.get())) {
      throw wrong("the file that " + option.name() + " names does not exist")
          .hint("Check its path.");
    }
    return file;
  }

  private static OutfallException wrong(String reason) {
    return new OutfallException(ErrorCode.USAGE, reason);
  }
}
