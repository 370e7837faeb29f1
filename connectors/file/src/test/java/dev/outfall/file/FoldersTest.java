package dev.outfall.file;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;

import dev.outfall.engine.Pipeline;
import dev.outfall.engine.ReadMode;
import dev.outfall.engine.Report;
import dev.outfall.fixtures.DuckDb;
import dev.outfall.fixtures.MemorySink;
import dev.outfall.fixtures.Programs;
import dev.outfall.fixtures.S3Server;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** Folders that other programs wrote, on disk and in S3. */
class FoldersTest extends Loading {
  private static final Map<String, String> FILES =
      Map.of(
          "lake/orders/year=2023/region=a%2Fb/part-0.csv", "id\n1\n",
          "lake/orders/year=2024/region=__HIVE_DEFAULT_PARTITION__/part-0.csv", "id\n2\n",
          "lake/orders/_SUCCESS", "",
          "lake/orders/_temporary/part-1.csv", "id\n3\n",
          "lake/orders/.part-0.csv.crc", "x",
          "lake/people.ndjson", "{\"name\":\"é\"}",
          "lake/README.md", "About");
  private static final List<List<Object>> ORDERS =
      List.of(row(1L, 2023L, "a/b"), row(2L, 2024L, null));

  private final Map<String, String> options = new HashMap<>();

  @ParameterizedTest
  @ValueSource(booleans = {false, true})
  void eachSubfolderOrFileIsATableAndPartitionsAreColumns(boolean inS3) {
    String root = store(inS3);
    MemorySink sink = new MemorySink();
    Report report = at(root + "lake/").to(sink).run();
    assertThat(sink.tables()).containsExactly("orders", "people");
    assertThat(sink.rows("orders")).isEqualTo(ORDERS);
    assertThat(report.warnings()).singleElement().asString().contains("README.md is passed over");

    for (String address : List.of("lake/orders/", "lake/orders/year=*/**/*.csv")) {
      Loaded loaded = run(at(root + address), new MemorySink());
      assertThat(loaded.table()).isEqualTo("orders");
      assertThat(loaded.rows()).isEqualTo(ORDERS);
    }
    assertThat(run(at(root + "lake/").table("peo*"), new MemorySink()).rows())
        .isEqualTo(run(at(root + "lake/people.ndjson"), new MemorySink()).rows())
        .containsExactly(row("é"));
    assertThat(refusal(() -> run(at(root + "lake/").table("order"), new MemorySink())))
        .contains("Did you mean orders?");
    assertThat(refusal(() -> run(at(root + "none/"), new MemorySink()))).contains("no folder");
    assertThat(refusal(() -> run(at(root + "none.csv"), new MemorySink()))).contains("not exist");
  }

  @Test
  void aPartitionsColumnTakesTheOptionTypes() {
    String root = store(false);
    assertThat(load(root + "lake/orders/", "types=year:text").column(1))
        .containsExactly("2023", "2024");
    assertThat(refusal(() -> load(root + "lake/orders/", "types=year:date")))
        .contains("its path holds \"2023\" for column \"year\"");
  }

  @Test
  void newObjectsOfParquetAreReadOnceAndAChangedOneIsRefused() throws IOException {
    S3Server.Bucket bucket = S3Server.shared().newBucket();
    options.putAll(bucket.options());
    Path database = folder.resolve("t.db");
    Runnable poll =
        () -> at(bucket.url() + "in/").read(ReadMode.INCREMENTAL).to("sqlite:" + database).run();
    bucket.put("in/t/day=1/a.parquet", parquet("select range as n from range(3)"));
    poll.run();
    bucket.put("in/t/day=2/a.parquet", parquet("select 3 as n, 'x' as extra"));
    poll.run();
    poll.run();
    assertThat(Programs.run("sqlite3", database.toString(), "select * from t"))
        .isEqualTo("0|1|\n1|1|\n2|1|\n3|2|x");
    bucket.put("in/t/day=2/a.parquet", parquet("select 4 as n, 'x' as extra"));
    assertThat(refusal(poll)).contains("day=2/a.parquet has changed");
  }

  private byte[] parquet(String query) throws IOException {
    Path path = folder.resolve("made.parquet");
    DuckDb.sql("copy (" + query + ") to '" + path + "'");
    return Files.readAllBytes(path);
  }

  private String store(boolean inS3) {
    if (!inS3) {
      FILES.forEach(this::file);
      return folder + "/";
    }
    S3Server.Bucket bucket = S3Server.shared().newBucket();
    FILES.forEach((key, text) -> bucket.put(key, text.getBytes(UTF_8)));
    options.putAll(bucket.options());
    return bucket.url();
  }

  private Pipeline at(String address) {
    Pipeline pipeline = from(address);
    options.forEach(pipeline::sourceOption);
    return pipeline;
  }
}
