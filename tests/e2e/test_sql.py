"""Athena's SQL: statements, functions and the forms of values."""

import gzip
import io
import json

import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from botocore.exceptions import ClientError

from support.athena import JSON_SERDE, Lake, QueryError, values
from support.readers import rest_catalog


@pytest.fixture(scope="module")
def lake(server):
    return Lake(server)


def answers(lake, cases):
    """Evaluates all the expressions in one query."""
    (row,) = lake.rows("SELECT " + ", ".join(cases))
    return dict(zip(cases, row, strict=True))


def test_values_have_athenas_forms(lake):
    cases = {
        "1e20": "1.0E20",
        "-12345678.9": "-1.23456789E7",
        "0.00012": "1.2E-4",
        "1.5e-9": "1.5E-9",
        "100.0": "100.0",
        "nan()": "NaN",
        "-infinity()": "-Infinity",
        "CAST(0.1 AS real)": "0.1",
        "DECIMAL '1.50'": "1.50",
        "X'01ff'": "01 ff",
        "ARRAY[1, NULL]": "[1, null]",
        "CAST(ARRAY[] AS array(int))": "[]",
        "MAP(ARRAY['k'], ARRAY[ARRAY[1e20]])": "{k=[1.0E20]}",
        "CAST(ROW(1, 'x, y') AS ROW(id int, name varchar))": "{id=1, name=x, y}",
        "CAST(NULL AS ROW(id int))": None,
        "TIMESTAMP '2020-01-01 10:00:00'": "2020-01-01 10:00:00.000",
        "TIMESTAMP '2020-01-01 10:00:00.000001'": "2020-01-01 10:00:00.000001",
        "TIMESTAMP '2020-01-01 12:00:00+02:00'": "2020-01-01 10:00:00.000 UTC",
        "TIME '01:02:03'": "01:02:03.000",
        "INTERVAL '26' HOUR": "1 02:00:00.000",
        "'a\"b''\n.print c\\n é'": "a\"b'\n.print c\\n é",
        "''": "",
        "NULL": None,
    }
    assert answers(lake, cases) == cases


def test_functions_give_athenas_answers(lake):
    noon = "TIMESTAMP '2024-01-31 12:05:09.250'"
    cases = {
        "7 / 2": "3",
        "-7 / 2": "-3",
        "7.0 / 2": "3.5",
        "-7 % 2": "-1",
        "concat('a', NULL)": None,
        "concat('a', 'b', 'c')": "abc",
        "greatest(1, NULL)": None,
        "least(3, 1, 2)": "1",
        "regexp_replace('a1b22', '(\\d+)', '<$1>')": "a<1>b<22>",
        "regexp_extract('abc', '\\d')": None,
        "regexp_like('abc', 'b')": "true",
        "split_part('a,b', ',', 3)": None,
        "cardinality(ARRAY[4, 5])": "2",
        "cardinality(MAP(ARRAY[1], ARRAY[2]))": "1",
        "element_at(MAP(ARRAY['k'], ARRAY[2]), 'k')": "2",
        "array_join(transform(sequence(1, 3), x -> x * 2), '-')": "2-4-6",
        "date_add('month', 1, DATE '2024-01-31')": "2024-02-29",
        f"date_add('hour', -13, {noon})": "2024-01-30 23:05:09.250",
        f"date_diff('day', {noon}, TIMESTAMP '2024-02-01 01:00:00')": "0",
        "date_trunc('month', DATE '2024-01-31')": "2024-01-01",
        f"date_format({noon}, '%Y/%c/%e %H:%i:%s %M')": "2024/1/31 12:05:09 January",
        "date_parse('31.01.2024 07', '%d.%m.%Y %i')": "2024-01-31 00:07:00.000",
        f"format_datetime({noon}, 'yyyy-MM-dd''T''HH:mm')": "2024-01-31T12:05",
        "parse_datetime('2024/02', 'yyyy/MM')": "2024-02-01 00:00:00.000 UTC",
        "from_unixtime(86400.5)": "1970-01-02 00:00:00.500",
        "to_unixtime(TIMESTAMP '1970-01-02 00:00:00')": "86400.0",
        "to_iso8601(from_iso8601_timestamp('2024-01-31T12:00:00+01:00'))": (
            "2024-01-31T11:00:00.000Z"
        ),
        "day_of_week(DATE '2024-01-28')": "7",
        f"millisecond({noon})": "250",
        f"extract(year FROM {noon})": "2024",
        "1 IS DISTINCT FROM NULL": "true",
        """json_extract_scalar('{"a": [{"b": "x"}]}', '$.a[0].b')""": "x",
        """json_extract_scalar('{"a": [1]}', '$.a')""": None,
        "json_extract_scalar('not JSON', '$.a')": None,
        """json_format(json_extract('{"a": [1, 2]}', '$.a'))""": "[1,2]",
        """json_size('{"a": {"b": 1, "c": 2}}', '$.a')""": "2",
        "json_array_length('[1, 2]')": "2",
        "json_array_contains('[1, 2]', 2)": "true",
    }
    assert answers(lake, cases) == cases


def test_names_types_and_null_order(lake):
    execution = lake.run(
        "WITH t(a, unique) AS (VALUES (1, 'x'), (NULL, 'y'), (2, 'z'))"
        " SELECT t.*, a + 1, a b, CASE WHEN a > 1 THEN 1.5 END, sum(a) OVER () AS Total, t.a"
        " FROM t ORDER BY 1 DESC"
    )
    page = lake.results(execution)
    assert [row[0] for row in values(page)] == ["a", "2", "1", None]
    columns = page["ResultSet"]["ResultSetMetadata"]["ColumnInfo"]
    assert [(c["Name"], c["Type"], c["Precision"]) for c in columns] == [
        ("a", "integer", 10),
        ("unique", "varchar", 2147483647),
        ("_col2", "integer", 10),
        ("b", "integer", 10),
        ("_col4", "double", 17),
        ("Total", "bigint", 19),
        ("a", "integer", 10),
    ]


def test_changes_to_rows_as_another_engine_sees_them(lake):
    lake.run(
        "CREATE TABLE `orders` (id bigint, day date, tags array<string>, at struct<x:int>)"
        " PARTITIONED BY (month(day), bucket(2, id)) TBLPROPERTIES ('table_type'='ICEBERG')"
    )
    rows = ", ".join(f"({n}, DATE '2024-0{n}-01', ARRAY['t{n}'], ROW({n}))" for n in (1, 2, 3))
    assert lake.change(f"INSERT INTO orders VALUES {rows}") == 3
    assert lake.change("UPDATE orders SET tags = ARRAY['new'] WHERE id = 2") == 1
    assert lake.change("DELETE FROM orders WHERE id IN (SELECT min(id) FROM orders)") == 1
    merge = (
        "MERGE INTO orders o USING (VALUES (3), (4)) s(id) ON o.id = s.id"
        " WHEN MATCHED THEN UPDATE SET tags = NULL, at = NULL"
        " WHEN NOT MATCHED THEN INSERT (id, day) VALUES (s.id, DATE '2025-01-01')"
    )
    assert lake.change(merge) == 2
    lake.run("ALTER TABLE orders ADD COLUMNS (note string COMMENT 'why')")
    table = rest_catalog(lake.server, lake.arn).load_table("app.orders")
    assert [str(field.transform) for field in table.spec().fields] == ["month", "bucket[2]"]
    found = table.scan(selected_fields=("id", "tags", "note")).to_arrow().sort_by("id")
    assert found.to_pydict() == {"id": [2, 3, 4], "tags": [["new"], None, None], "note": [None] * 3}
    assert lake.rows("DESCRIBE orders")[2:] == [
        ["tags", "array<string>", ""],
        ["at", "struct<x:int>", ""],
        ["note", "string", "why"],
    ]
    assert lake.rows(
        f'SELECT a.id, tag FROM {lake.name}.app.orders a JOIN "{lake.catalog}"."app"."orders" b'
        " USING (id) CROSS JOIN UNNEST(b.tags) AS t(tag)"
    ) == [["2", "new"]]


def test_deletes_that_other_engines_would_pass_over_are_refused(lake):
    lake.run("CREATE TABLE regrouped AS SELECT 1 AS id, 'a' AS kind")
    table = rest_catalog(lake.server, lake.arn).load_table("app.regrouped")
    with table.update_spec() as spec:
        spec.add_identity("kind")
    assert lake.change("INSERT INTO regrouped VALUES (2, 'b'), (3, 'b')") == 2
    for sql in (
        "DELETE FROM regrouped WHERE id = 1",
        "UPDATE regrouped SET kind = 'c'",
        "MERGE INTO regrouped t USING (SELECT 1 AS id) s ON t.id = s.id WHEN MATCHED THEN DELETE",
    ):
        with pytest.raises(QueryError, match="earlier partitioning"):
            lake.run(sql)
    table.refresh().delete("id = 1")
    assert lake.change("DELETE FROM regrouped WHERE id = 2") == 1
    assert table.refresh().scan().to_arrow().to_pylist() == [{"id": 3, "kind": "b"}]


def test_time_travel_and_metadata_tables(lake):
    assert lake.change("CREATE TABLE past WITH (format = 'PARQUET') AS SELECT 1 AS n") == 1
    lake.run("INSERT INTO past SELECT n + 1 FROM past")
    table = rest_catalog(lake.server, lake.arn).load_table("app.past")
    first, second = (str(snapshot.snapshot_id) for snapshot in table.snapshots())
    snapshots = lake.rows(
        "SELECT snapshot_id, parent_id, operation, summary['total-records'], committed_at"
        ' FROM "past$snapshots" ORDER BY committed_at'
    )
    assert [row[:4] for row in snapshots] == [
        [first, None, "append", "1"],
        [second, first, "append", "2"],
    ]
    assert lake.rows(
        f"SELECT p.n, q.n FROM past FOR VERSION AS OF {first} p,"
        f" past FOR TIMESTAMP AS OF TIMESTAMP '{snapshots[0][4]}' AS q"
    ) == [["1", "1"]]
    assert lake.rows(
        'SELECT snapshot_id, is_current_ancestor, name FROM "past$history"'
        ' LEFT JOIN "past$refs" USING (snapshot_id) ORDER BY made_current_at'
    ) == [[first, "true", None], [second, "true", "main"]]
    files = lake.rows('SELECT file_path, record_count, file_size_in_bytes FROM "past$files"')
    planned = [task.file for task in table.scan().plan_files()]
    assert sorted(files) == sorted([f.file_path, "1", str(f.file_size_in_bytes)] for f in planned)


def test_databases_tables_and_properties(lake):
    lake.run("CREATE DATABASE scratch")
    lake.run("CREATE DATABASE IF NOT EXISTS scratch")
    lake.run("CREATE TABLE scratch.one (n int)")
    lake.run("CREATE TABLE IF NOT EXISTS scratch.one (other int)")
    lake.run(
        "CREATE TABLE scratch.two WITH (partitioning = ARRAY['bucket(n, 4)'])"
        " AS SELECT 1 n WITH NO DATA"
    )
    with pytest.raises(QueryError, match="boom"):
        lake.run("CREATE TABLE scratch.bad AS SELECT CAST('boom' AS int) AS n")
    assert lake.rows("SHOW DATABASES LIKE 's*'") == [["scratch"]]
    assert lake.rows("SHOW TABLES IN scratch") == [["one"], ["two"]]
    assert lake.rows("SHOW COLUMNS FROM one IN scratch") == [["n"]]
    lake.run("ALTER TABLE scratch.one SET TBLPROPERTIES ('vacuum_max_snapshot_age_seconds'='6')")
    key = "history.expire.max-snapshot-age-ms"
    assert lake.rows(f"SHOW TBLPROPERTIES scratch.one('{key}')") == [[key, "6000"]]
    lake.run(f"ALTER TABLE scratch.one UNSET TBLPROPERTIES ('{key}')")
    assert key not in dict(lake.rows("SHOW TBLPROPERTIES scratch.one"))
    with pytest.raises(QueryError, match="CASCADE"):
        lake.run("DROP DATABASE scratch")
    lake.run("DROP TABLE scratch.one")
    lake.run("DROP TABLE IF EXISTS scratch.one")
    lake.run("DROP DATABASE scratch CASCADE")
    assert lake.rows("SHOW DATABASES") == [["app"]]


def test_external_json(lake):
    files = {
        "logs/a.json": b'{"ID": 1, "Geo": {"Lat": 1.5}, "tags": ["x"], "ms": "bad"}\n',
        "logs/2024/b [1]?*.gz": gzip.compress(b'{"id": 2, "at": "2024-01-01 10:00:00"}\n'),
        "logs/c.zst": pa.compress(b'{"id": 3, "geo": null, "tags": null}\n', "zstd", asbytes=True),
    }
    columns = "id int, geo struct<lat:double>, tags array<string>, ms int, at timestamp"
    table = lake.external("logs", columns)
    assert lake.rows(f"SELECT * FROM {table}") == []
    for key, body in (files | {"logs/_SUCCESS": b"x", "logs2/other": b"x"}).items():
        lake.put(key, body)
    execution = lake.run(f"SELECT id, geo, tags, at FROM {table} ORDER BY id")
    assert values(lake.results(execution))[1:] == [
        ["1", "{lat=1.5}", "[x]", None],
        ["2", None, None, "2024-01-01 10:00:00.000"],
        ["3", None, None, None],
    ]
    assert execution["Statistics"]["DataScannedInBytes"] == sum(map(len, files.values()))
    with pytest.raises(QueryError, match="bad"):
        lake.run(f"SELECT ms FROM {table}")


def test_external_json_options(lake):
    lake.put("odd/a", b'{"a/b": 1, "n": "x"}\nnot JSON\n')
    options = (
        "'mapping.m'='a/b', 'ignore.malformed.json'='true', 'use.null.for.invalid.data'='true'"
    )
    table = lake.external("odd", "m int, n int", f"{JSON_SERDE} WITH SERDEPROPERTIES ({options})")
    assert lake.rows(f"SELECT * FROM {table} ORDER BY m") == [["1", None], [None, None]]


def test_external_parquet_reads_only_the_columns_needed(lake):
    body = io.BytesIO()
    text = [f"{n * 7919:x}" * 8 for n in range(50_000)]
    pq.write_table(pa.table({"N": [1] * len(text), "text": text}), body, compression="none")
    lake.put("wide/part", body.getvalue())
    table = lake.external("wide", "n int, text string", "STORED AS PARQUET")
    lake.run(f"ALTER TABLE {table} ADD COLUMNS (later int)")
    execution = lake.run(f"SELECT sum(n), count(later) FROM {table}")
    assert values(lake.results(execution))[1] == ["50000", "0"]
    assert 0 < execution["Statistics"]["DataScannedInBytes"] < len(body.getvalue()) / 10


def test_parameters_stay_values(lake):
    assert lake.rows("SELECT ? * 2, ?, '?'", ExecutionParameters=["1 + 2", "'a''b'"]) == [
        ["6", "a'b", "?"]
    ]
    for parameters in (["1) FROM t WHERE (1"], [], ["1", "2"]):
        with pytest.raises(ClientError, match="parameter"):
            lake.start("SELECT ?", **({"ExecutionParameters": parameters} if parameters else {}))


@pytest.mark.parametrize(
    ("sql", "error_type"),
    [
        ("SELECT * FROM missing", 1301),
        ("SELECT * FROM awsdatacatalog.default.missing", 1301),
        ("SELECT missing FROM (VALUES 1, 2) t(n)", 1006),
        ("SELECT missing(1)", 1303),
        ("SELECT 1 + DATE '2024-01-01' * 2", 1002),
        ("SELECT 1 / 0", 1001),
        ("CREATE TABLE small (n tinyint)", 1200),
    ],
)
def test_failures_have_athenas_types(lake, sql, error_type):
    with pytest.raises(QueryError) as caught:
        lake.run(sql)
    assert caught.value.status["AthenaError"]["ErrorType"] == error_type, caught.value


@pytest.mark.parametrize(
    "sql",
    ["SELEC 1", "SELECT 'a", "SELECT (1", "SELECT 1; SELECT 2", "SELECT * FROM", "(" * 101, "/*"],
)
def test_malformed_queries_do_not_start(lake, sql):
    with pytest.raises(ClientError) as caught:
        lake.start(sql)
    assert caught.value.response["AthenaErrorCode"] == "MALFORMED_QUERY"


def test_the_command(lake):
    def sql(*arguments, **options):
        return lake.server.calve("sql", *arguments, **options)

    made = sql(f"CREATE TABLE {lake.name}.app.cli AS SELECT 1 n, 'a\"\nb' s, CAST(NULL AS int) z")
    assert made.stdout == "rows\n----\n1\n"
    query = ("--database", f"{lake.name}.app", "SELECT * FROM cli")
    assert sql(*query).stdout == 'n | s         | z\n--+-----------+-----\n1 | a"\\u000ab | NULL\n'
    assert sql(*query, "--format", "csv").stdout == '"n","s","z"\n"1","a""\nb",\n'
    assert json.loads(sql(*query, "--format", "json").stdout) == {"n": 1, "s": 'a"\nb', "z": None}
    many = sql("--format", "json", "SELECT n FROM UNNEST(sequence(1, 2500)) t(n) ORDER BY n")
    assert [json.loads(line)["n"] for line in many.stdout.splitlines()] == list(range(1, 2501))
    failed = sql("SELECT * FROM nowhere.app.t", check=False)
    assert failed.returncode == 1
    assert "nowhere" in failed.stderr
