package dev.outfall.cli;

import static com.tngtech.archunit.lang.syntax.ArchRuleDefinition.classes;
import static com.tngtech.archunit.lang.syntax.ArchRuleDefinition.noClasses;
import static org.assertj.core.api.Assertions.assertThat;

import com.tngtech.archunit.core.domain.JavaClasses;
import com.tngtech.archunit.core.importer.ClassFileImporter;
import com.tngtech.archunit.core.importer.ImportOption;
import java.util.List;
import java.util.Map;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

class ArchitectureTest {
  private static final JavaClasses PRODUCT =
      new ClassFileImporter()
          .withImportOption(new ImportOption.DoNotIncludeTests())
          .importPackages("dev.outfall");
  private static final Map<String, List<String>> MAY_USE =
      Map.ofEntries(
          Map.entry("api", List.of()),
          Map.entry("engine", List.of("api")),
          Map.entry("formats", List.of("api")),
          Map.entry("async", List.of("api")),
          Map.entry("kinesis", List.of("api", "async", "formats")),
          Map.entry("bigtable", List.of("api", "async", "formats")),
          Map.entry("external", List.of("api", "async", "formats")),
          Map.entry("redis", List.of("api", "async", "formats", "external")),
          Map.entry("kafka", List.of("api", "formats")),
          Map.entry("jdbc", List.of("api", "formats")),
          Map.entry("stdout", List.of("api", "formats")),
          Map.entry("storage", List.of("api", "formats")),
          Map.entry("file", List.of("api", "formats", "storage")),
          Map.entry("iceberg", List.of("api", "formats", "storage")),
          Map.entry("sqlite", List.of("api", "formats", "jdbc")),
          Map.entry("postgres", List.of("api", "formats", "jdbc")),
          Map.entry("mysql", List.of("api", "formats", "jdbc")),
          Map.entry("cli", List.of("api", "engine")),
          Map.entry("testkit", List.of("api", "engine")),
          Map.entry("fixtures", List.of("api")));

  @Test
  void everyModuleHasClassesAndEveryClassAModule() {
    assertThat(PRODUCT.stream().map(type -> type.getPackageName().split("\\.", -1)[2]).distinct())
        .containsExactlyInAnyOrderElementsOf(MAY_USE.keySet());
  }

  @Test
  void aModuleUsesOnlyTheModulesBelowIt() {
    MAY_USE.forEach(
        (module, allowed) -> {
          String[] others =
              MAY_USE.keySet().stream()
                  .filter(other -> !other.equals(module) && !allowed.contains(other))
                  .map(ArchitectureTest::packagesOf)
                  .toArray(String[]::new);
          noClasses()
              .that()
              .resideInAPackage(packagesOf(module))
              .should()
              .dependOnClassesThat()
              .resideInAnyPackage(others)
              .check(PRODUCT);
        });
  }

  @Test
  void theApiNeedsNoLibraryButArrow() {
    classes()
        .that()
        .resideInAPackage(packagesOf("api"))
        .should()
        .onlyDependOnClassesThat()
        .resideInAnyPackage(packagesOf("api"), "java..", "org.apache.arrow..", "org.jspecify..")
        .check(PRODUCT);
  }

  @ParameterizedTest
  @ValueSource(strings = {"sqlite", "postgres", "mysql"})
  void sqlConnectorsBuildOnTheSharedCode(String module) {
    assertThat(
            PRODUCT.getPackage("dev.outfall." + module).getPackageDependenciesFromThisPackageTree())
        .anyMatch(used -> used.getName().equals("dev.outfall.jdbc"));
  }

  private static String packagesOf(String module) {
    return "dev.outfall." + module + "..";
  }
}
