package dev.outfall.postgres.stage;

import static org.assertj.core.api.Assertions.assertThat;

import dev.outfall.api.ErrorCode;
import dev.outfall.api.OutfallException;
import dev.outfall.postgres.WithDatabases;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

/** Writing into an existing table whose types differ from the source's. */
class ConversionTest extends WithDatabases {
  @ParameterizedTest
  @CsvSource(
      delimiter = '|',
      quoteCharacter = '`',
      textBlock =
          """
          7::bigint                         | smallint      | 7
          7.00::numeric(5,2)                | integer       | 7
          1e15::float8                      | bigint        | 1000000000000000
          19.9::float8                      | numeric(6,2)  | 19.90
          0.5::float8                       | real          | 0.5
          'NaN'::float8                     | numeric       | NaN
          0.1::float8 + 0.2                 | text          | 0.30000000000000004
          1::bigint                         | boolean       | t
          12.5::numeric                     | money         | $12.50
          '2024-01-02'::timestamp           | date          | 2024-01-02
          '2024-01-02'::date                | timestamptz   | 2024-01-02 00:00:00+00
          '2024-01-02T03:04:05Z'::text      | timestamp     | 2024-01-02 03:04:05
          '12:30'::text                     | time          | 12:30:00
          '2001:DB8::1'::text               | inet          | 2001:db8::1
          '{1.5}'::text                     | numeric(4,2)[]| {1.50}
          'ab'::text                        | varchar(2)    | ab
          '{"b":1,"a":2}'::json             | jsonb         | {"a": 2, "b": 1}
          '{1,2}'::int[]                    | bigint[]      | {1,2}
          '{0.1,NULL,NaN}'::text            | real[]        | {0.1,NULL,NaN}
          '{2024-01-02,NULL}'::text         | date[]        | {2024-01-02,NULL}
          '1.000001 seconds'::text          | interval      | 00:00:01.000001
          '1.5 hours'::text                 | interval      | 01:30:00
          '{{2024-01-02},{infinity}}'::text | date[]        | {{2024-01-02},{infinity}}
          '{12:30}'::text                   | time[]        | {12:30:00}
          """)
  void aValueThatFitsTakesTheTablesType(String value, String type, String expected) {
    to.sql("create table query (v " + type + ")");
    copy().query("select " + value + " as v").run();
    assertThat(to.sql("table query")).isEqualTo(expected);
  }

  @ParameterizedTest
  @CsvSource(
      delimiter = '|',
      quoteCharacter = '`',
      textBlock =
          """
          70000::bigint                        | smallint
          1.5::numeric                         | integer
          1.234::numeric(6,3)                  | numeric(6,2)
          1.234::float8                        | money
          0.123456789012::float8               | real
          9007199254740993::bigint             | float8
          'Infinity'::float8                   | numeric(6,2)
          'abc'::text                          | integer
          'abc'::text                          | varchar(2)
          'ab  '::text                         | varchar(2)
          'abc'::text                          | char(2)
          repeat('n', 70)                      | name
          '2024-01-02 03:04'::timestamp        | date
          '2024-01-02 03:04:05.6'::timestamp   | timestamp(0)
          '03:04:05.6'::time                   | time(0)
          '2024-01-02 03:04+02'::text          | timestamp
          '2024-01-02 03:04:05.123456789'::text| timestamp
          '03/04/2024'::text                   | date
          'today'::text                        | date
          '2024-01-02 03:04'::timestamp        | time
          B'1011'::varbit                      | bit(3)
          '{abc}'::text                        | varchar(2)[]
          '{0.123456789012}'::float8[]         | real[]
          '{16777217}'::text                   | real[]
          '{2024-01-02 03:04}'::text           | date[]
          '{2024-01-02 03:04+02}'::text        | timestamp[]
          '{03:04+02}'::text                   | time[]
          '{2024-01-02,03/04/2024}'::text      | date[]
          '{today}'::text                      | timestamp[]
          '00:00:01.1234567'::text             | interval
          '1.5 microseconds'::text             | interval
          '1.0005 ms'::text                    | interval
          '{00:00:01.1234567}'::text           | interval[]
          '1.5 seconds'::interval              | interval(0)
          """)
  void aValueThatWouldChangeIsRefusedByRowAndColumn(String value, String type) {
    to.sql("create table query (id int, v " + type + ")");
    String rows =
        "select id, case when id = 777 then %s end as v from generate_series(1, 2000) id"
            .formatted(value);
    OutfallException error = refused(copy().query(rows));
    assertThat(error)
        .hasMessageFindingMatch("(id=|in row )777,")
        .hasMessageContainingAll("column \"v\"");
    assertThat(error.code()).isEqualTo(ErrorCode.BAD_ROW);
  }
}
