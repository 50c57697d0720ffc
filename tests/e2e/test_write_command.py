"""`calve write`, `widen` and `drop`, with PyIceberg and DuckDB as the judges."""

import gzip
import io
import json
from datetime import UTC, datetime
from decimal import Decimal

import fastavro
import pyarrow as pa
import pytest
from pyiceberg.types import LongType, StringType

from support.channels import NAMESPACE, TABLE, Pipeline, event
from support.faulty_proxy import FaultyProxy
from support.iceberg import Warehouse
from support.paths import public_data
from support.server import KEY_ID, SECRET, eventually, run_calve
from support.writing import Target, check_device_example, lines


@pytest.fixture(scope="module")
def lake(server):
    return Warehouse(server)


@pytest.fixture
def target(lake):
    return Target(lake)


def numbered(*bounds):
    return [{"n": n} for n in range(*bounds)]


def test_the_device_example(lake):
    name = f"{lake.name}.plant.readings"
    check_device_example(lake.server.env(), lake.pyiceberg().load_table, name)


def test_aws_is_sent_only_what_it_accepts(strict_server):
    lake = Warehouse(strict_server)
    catalog = lake.pyiceberg()
    catalog.properties["s3.endpoint"] = strict_server.url
    with FaultyProxy(strict_server) as proxy:
        env = strict_server.env("eu-west-1") | {"AWS_ENDPOINT_URL": proxy.url}
        flags = ["plant.readings", "--table-bucket-arn", lake.arn]
        check_device_example(env, catalog.load_table, *flags)
        run_calve("write", *flags, "--create=update", input='{"n": 1}', env=env)
        run_calve("write", *flags, "--create=update", input='{"n": 1.5}', env=env)
        run_calve("drop", *flags, env=env)
    assert not catalog.table_exists("plant.readings")
    to_files = [request for request in proxy.requests if "--table-s3" in request[1]]
    assert {method for method, _, _ in to_files} <= {"GET", "HEAD", "PUT"}
    allowed = {"host", "authorization", "x-amz-date", "x-amz-content-sha256", "user-agent"}
    allowed |= {"accept", "content-length", "range", "if-match", "if-none-match"}
    assert {name.lower() for _, _, headers in to_files for name in headers} <= allowed


def test_a_strict_server_by_the_name_of_its_bucket(strict_server):
    target = Target(Warehouse(strict_server))
    env = {"AWS_ENDPOINT_URL": "http://127.0.0.1:9"}
    target.write(numbered(2), "--endpoint", strict_server.url, env=env)
    assert strict_server.calve("scan", target.name).stdout == '{"n":0}\n{"n":1}\n'


def without_nothing(value):
    """A row as both JSON and Arrow would give it."""
    if isinstance(value, dict):
        return {key.lower(): without_nothing(v) for key, v in value.items() if v is not None}
    return [without_nothing(item) for item in value] if isinstance(value, list) else value


def test_earthquakes_load_the_same_whole_and_in_tens(lake):
    path = public_data("earthquakes.jsonl")
    given = [without_nothing(json.loads(line)) for line in path.read_text().splitlines()]
    given.sort(key=lambda row: row["id"])
    gaps = [row["properties"]["gap"] for row in given if "gap" in row["properties"]]
    for flags in ([], ["--chunk-rows", 10]):
        target = Target(lake)
        target.write("", path, *flags)
        assert [without_nothing(row) for row in target.rows(by="id")] == given
        query = f"SELECT avg(properties.gap) FROM lake.{target.short_name}"
        assert lake.duckdb().execute(query).fetchone() == (pytest.approx(sum(gaps) / len(gaps)),)
    appends = [s for s in target.load().snapshots() if s.summary.operation.value == "append"]
    assert len(appends) == -(-len(given) // 10)


ROWS = [{"id": n, "name": f"é{n}\n", "at": {"x": n / 2, "tags": ["a"] * n}} for n in range(7)]
SHOUTED = lines(ROWS).replace('"id"', '"ID"').replace('"x"', '"X"').replace('"name"', '"Name"', 3)
FORMS = {
    "bom": ("\ufeff" + lines(ROWS)).encode(),
    "crlf": lines(ROWS).replace("\n", "\r\n").encode(),
    "blank lines": ("\n \n" + lines(ROWS).replace("\n", "\n\n")).encode(),
    "key case": SHOUTED.encode(),
    "pretty": "\n".join(json.dumps(row, indent=2) for row in ROWS).encode(),
    "array": json.dumps(ROWS).encode(),
    "pretty array": json.dumps(ROWS, indent=2).encode(),
    "utf-16": lines(ROWS).encode("utf-16"),
    "gzip": gzip.compress(lines(ROWS).encode()),
}


@pytest.mark.parametrize("form", FORMS)
def test_every_form_gives_the_same_rows_and_resumes(target, form):
    for _ in range(2):
        target.write(FORMS[form], "--chunk-rows", 3, "--load-id", "x")
    assert target.rows(by="id") == ROWS
    assert target.commit_count() == 3


def test_columns_come_in_the_commit_of_their_rows(target):
    target.write([{"n": 0, "at": {"x": 1}}])
    target.write([{"n": 1, "at": {"y": "b"}, "l": [{"q": True}]}], "--create", "update")
    table = target.load()
    assert [snapshot.schema_id for snapshot in table.snapshots()] == [0, 1]
    assert len(table.metadata.metadata_log) == 2
    assert target.rows(by="n") == [
        {"n": 0, "at": {"x": 1, "y": None}, "l": None},
        {"n": 1, "at": {"x": None, "y": "b"}, "l": [{"q": True}]},
    ]
    for name, value in [("n", "12"), ("l", [{"q": "true"}])]:  # Inferred columns do not coerce.
        assert f'field "{name}' in target.refusal([{name: value}])


@pytest.mark.parametrize("version", [2, 3])
def test_a_long_that_meets_a_fraction_is_widened(target, version):
    first = {"n": 0, "t": 20, "at": {"l": [1, None]}}
    second = {"n": 1, "t": 20.5, "at": {"l": [0.5]}}
    target.write([first], "--partition", "n", "--property", f"format-version={version}")
    assert "calve widen" in target.refusal([second])
    assert "Widened to double: t, at.l.element" in target.write([second], "--create=update").stderr
    assert target.rows(by="n") == [first, second]
    assert target.types()["t"] == "double"
    query = f'SELECT sum(t), sum("at".l[1]) FROM lake.{target.short_name}'
    assert target.lake.duckdb().execute(query).fetchone() == (40.5, 1.5)
    assert "calve widen" in target.refusal([{"n": 0.5}], "--create=update")
    assert "partitioned" in target.lake.server.calve("widen", target.name, "n", check=False).stderr


def test_widening_changes_no_value(target, tmp_path):
    target.write([{"big": 2**53 + 1, "t": 1}])
    rows = [{"big": 0.5}, {"t": 1.5}]
    target.write(rows, "--create=update", "--bad-rows", tmp_path / "bad")
    assert target.rows(by="t") == [{"big": 2**53 + 1, "t": 1}, {"big": None, "t": 1.5}]
    assert json.loads((tmp_path / "bad").read_text())["field"] == "big"
    refusal = target.lake.server.calve("widen", target.name, "big", check=False).stderr
    assert "9007199254740993" in refusal


def test_a_table_that_others_write_is_widened_only_on_request(target):
    target.write([{"t": 1}, {"t": 2}])
    table = target.load()
    table.append(pa.table({"t": [3]}))
    table.delete("t = 1")
    assert "calve widen" in target.refusal([{"t": 0.5}], "--create=update")
    target.lake.server.calve("widen", target.name, "t")
    target.write([{"t": 0.5}])
    assert target.column("t") == [0.5, 2, 3]


def test_a_rollback_across_a_widening_keeps_the_values(target):
    def roll_back(snapshot):
        target.lake.server.calve("rollback", target.name, "--to", snapshot.snapshot_id)

    target.write([{"t": 1}])
    target.write([{"t": 2, "town": "Oslo"}], "--create=update")
    target.write([{"t": 2.5}], "--create=update")
    first, second, *_, widened = target.load().snapshots()
    roll_back(first)
    assert target.rows() == [{"t": 1, "town": None}]
    roll_back(widened)
    assert target.column("t") == [1, 2, 2.5]
    roll_back(second)
    target.write([{"t": 0.5}], "--create=update")
    assert target.column("t") == [0.5, 1, 2]


def before_first_commit(action):
    pending = [action]

    def choose(method, path):
        if method == "POST" and path.endswith("/rows") and pending:
            pending.pop()()

    return choose


def test_rows_appended_during_a_widening_are_kept(target):
    target.write([{"t": 1}])
    with FaultyProxy(target.lake.server, before_first_commit(lambda: target.write('{"t":2}'))) as p:
        flags = ["--table-bucket-arn", target.lake.arn, "--endpoint", p.url]
        target.lake.server.calve("widen", target.short_name, "t", *flags)
    assert (target.types(), target.column("t")) == ({"t": "double"}, [1, 2])


def test_someone_elses_schema_change_is_followed(target, tmp_path):
    def change():
        with target.load().update_schema() as update:
            update.add_column("theirs", LongType()).add_column("both", StringType())

    target.write([{"n": 0}])
    with FaultyProxy(target.lake.server, before_first_commit(change)) as proxy:
        flags = ["--create=update", "--endpoint", proxy.url, "--bad-rows", tmp_path / "bad"]
        target.write([{"n": 1, "both": 5, "ours": True}, {"n": "bad"}], *flags)
    assert target.rows(by="n")[1] == {"n": 1, "theirs": None, "both": "5", "ours": True}
    assert len((tmp_path / "bad").read_text().splitlines()) == 1


def test_a_declared_schema_makes_and_extends_a_table(target, tmp_path):
    def schema(**properties):
        (tmp_path / "s").write_text(json.dumps({"type": "object", "properties": properties}))
        return f"--schema={tmp_path / 's'}"

    n = {"type": "integer"}
    assert '"x"' in target.write([{"n": "1", "x": 1}], schema(n=n)).stderr
    day = {"type": "string", "format": "date"}
    target.write([{"n": 2, "day": "2026-09-02", "x": 1}], schema(n=n, day=day), "--create=update")
    assert (target.types()["day"], target.types()["x"]) == ("date", "long")
    assert target.column("n") == [1, 2]


def test_an_existing_tables_types_are_used(target):
    catalog = target.lake.pyiceberg()
    catalog.create_namespace(target.short_name.split(".")[0])
    catalog.create_table(target.short_name, pa.schema([("Price", pa.decimal128(9, 2))]))
    target.write('{"price": 0.10}', "--create", "off")
    assert target.rows() == [{"Price": Decimal("0.10")}]


def test_partitioning_and_properties(target):
    rows = [{"TS": 1788343200 + 3600 * n, "user": {"id": n}, "line": "a"} for n in range(3)]
    flags = ["--partition", "hour(TS), bucket(4, user.id)", "--partition", "line"]
    target.write(rows, *flags, "--property", "owner=a=b")
    target.write(rows, *flags, "--property", "team=c")
    table = target.load()
    assert [str(f.transform) for f in table.spec().fields] == ["hour", "bucket[4]", "identity"]
    assert (table.properties["owner"], table.properties["team"]) == ("a=b", "c")
    assert target.column("ts")[0] == datetime(2026, 9, 2, 10, tzinfo=UTC)
    assert len(list(table.scan("ts >= '2026-09-02T12:00:00+00:00'").plan_files())) == 2
    assert "not partitioned as asked" in target.refusal(rows, "--partition", "day(ts)")


def test_partition_names_that_avro_would_spell_alike(target):
    rows = [{"a b": 1, "a_x20b": 2}, {"a b": 3, "a_x20b": 4}]
    target.write(rows, "--partition", "a b, a_x20b")
    table = target.load()
    (manifest,) = table.current_snapshot().manifests(table.io)
    with table.io.new_input(manifest.manifest_path).open() as stored:
        entries = list(fastavro.reader(io.BytesIO(stored.read())))
    assert [list(entry["data_file"]["partition"].values()) for entry in entries] == [[1, 2], [3, 4]]
    assert len(list(table.scan("a_x20b = 4").plan_files())) == 1


def test_a_key_named_like_a_partition_field_is_kept(target):
    target.write([{"ts": "2026-09-02", "ts_day": 2}], "--partition", "day(ts)")
    assert target.column("_extra") == ['{"ts_day":2}']


def test_a_table_with_no_columns_takes_rows_with_no_values(target):
    catalog = target.lake.pyiceberg()
    catalog.create_namespace(target.short_name.split(".")[0])
    catalog.create_table(target.short_name, pa.schema([]))
    target.write([{}, {"n": None}], "--create=update")
    assert target.rows() == [{"_extra": None}] * 2


def test_a_replace_is_one_commit(target):
    target.write(numbered(3))
    assert "line 2" in target.refusal('{"n": 7}\n{"n": "x"}', "--mode=replace")
    assert "no row" in target.refusal("", "--mode=replace")
    assert target.column("n") == [0, 1, 2]
    rows = [{"n": n / 2, "pad": "x" * 1000} for n in range(20000)]  # More than memory holds.
    for _ in range(2):
        target.write(rows, "--mode=replace", "--create=update", "--load-id=r")
    assert target.column("n") == [row["n"] for row in rows]
    assert target.commit_count() == 2


def test_a_bad_row_stops_the_write_before_its_chunk(target):
    rows = [*numbered(5), {"n": "five"}, *numbered(6, 9)]
    message = target.refusal(rows, "--chunk-rows", 2, "--load-id", "a")
    assert 'standard input, line 6, field "n"' in message
    assert "Wrote 4 rows" in message
    assert target.column("n") == [0, 1, 2, 3]
    target.write(numbered(9), "--chunk-rows", 4, "--load-id", "a")
    assert target.column("n") == list(range(9))


def test_bad_rows_are_set_aside_once(target, tmp_path):
    target.write(numbered(1))
    text = '{"n": "x"}\nbroken\n' * 9000 + '{"n": 1, "new": 1}\n'
    target.write(text, "--create=update", "--bad-rows", tmp_path / "bad")
    bad = [json.loads(line) for line in (tmp_path / "bad").read_text().splitlines()]
    assert [row["line"] for row in bad] == list(range(1, 18001))
    assert target.column("n") == [0, 1]


def test_an_endless_pipe_commits_on_time_and_a_killed_load_resumes(target):
    with target.start_writing("--commit-interval", 1, "--load-id", "a") as writer:
        writer.stdin.write(lines(numbered(3)) + '{"n": 3')
        eventually(target.commit_count)
        writer.kill()
    assert target.column("n") == [0, 1, 2]
    rows = [*numbered(4), {"n": 4, "late": True}]
    target.write(rows, "--load-id", "a")
    assert target.rows(by="n")[3:] == [{"n": 3, "late": None}, rows[4]]

    for other in (numbered(1, 9), numbered(2)):
        assert "another load id" in target.refusal(other, "--load-id", "a")
    target.write(numbered(2))
    assert target.column("n") == [0, 0, 1, 1, 2, 3, 4]


def test_two_runs_of_one_load_double_nothing(target):
    target.write(numbered(1))
    rival = before_first_commit(lambda: target.write(numbered(1, 3), "--load-id=a"))
    with FaultyProxy(target.lake.server, rival) as proxy:
        message = target.refusal(numbered(1, 3), "--load-id=a", "--endpoint", proxy.url)
    assert "another run" in message
    assert target.column("n") == [0, 1, 2]


def test_a_load_that_was_rolled_back_is_not_taken_as_done(target):
    target.write(numbered(1))
    before = target.load().current_snapshot().snapshot_id
    target.write(numbered(1, 3), "--load-id=a")
    target.load().manage_snapshots().rollback_to_snapshot(before).commit()
    assert "rolled back" in target.refusal(numbered(1, 3), "--load-id=a")


@pytest.mark.parametrize(
    ("text", "flags", "words"),
    [
        ('{"n": 1}\n{"n":', [], "line 2"),
        ("a,b\n1,2\n", [], "line 1"),
        ('{"n": null}', [], "no good row has a value"),
        ('{"ts": "soon"}', ["--partition=day(ts)"], 'field "ts"'),
        ('{"n": 1}', ["--partition=m"], '"m"'),
        ('{"n": 1}', ["--partition=week(n)"], "week(n)"),
        ('{"n": 1}', ["--create=yes"], "off, create or update"),
        ('{"n": 1}', ["--mode=merge"], "append or replace"),
        ('{"n": 1}', ["--mode=replace", "--chunk-rows=1"], "one commit"),
        ('{"n": 1}', ["--property=x"], "KEY=VALUE"),
        ('{"n": 1}', ["--property=calve.load.a=1"], "Calve's own"),
        ('{"n": 1}', ["--load-id=a b"], "load's id"),
        ('{"n": 1}', ["-", "absent.json"], "absent.json"),
        ('{"n": 1}', ["--table-bucket-arn=lake"], "arn:aws:s3tables:"),
        ('{"n": 1}', ["--table-bucket-arn=s3://lake/x"], "arn:aws:s3tables:"),
    ],
)
def test_a_refused_write_makes_nothing(target, text, flags, words):
    assert words in target.refusal(text, *flags)
    assert not target.exists()


def test_a_missing_table_bucket_is_named(server):
    done = server.calve("write", "absent.a.b", input='{"n": 1}', check=False)
    assert (done.returncode, "absent" in done.stderr) == (1, True)


def test_drop(target):
    target.write(numbered(1))
    target.lake.server.calve("drop", target.name)
    assert not target.exists()
    assert target.name in target.lake.server.calve("drop", target.name, check=False).stderr


def test_keys_in_the_environment_win_over_the_folders(start_server):
    own_keys = {"CALVE_ROOT_ACCESS_KEY_ID": "", "CALVE_ROOT_SECRET_ACCESS_KEY": ""}
    server = start_server(env=own_keys)
    command = ["destination", "list", "--data", server.data]
    env = {"AWS_ENDPOINT_URL": ""}
    run_calve(*command, env=env)
    env |= {"AWS_ACCESS_KEY_ID": KEY_ID, "AWS_SECRET_ACCESS_KEY": SECRET}
    assert "came from the environment" in run_calve(*command, env=env, check=False).stderr


def test_writers_that_race_to_make_grow_and_widen_a_table(target):
    writers = [target.start_writing("--create=update", "--chunk-rows=2") for _ in range(3)]
    given = []
    for number, writer in enumerate(writers):
        rows = [
            {"n": 10 * number + n, f"c{number}_{n // 2}": n, "t": n // 4 / 2 or 0} for n in range(6)
        ]
        writer.stdin.write(lines(rows))
        writer.stdin.close()
        given += rows
    assert [writer.wait() for writer in writers] == [0, 0, 0]
    assert [without_nothing(row) for row in target.rows(by="n")] == given


def test_a_table_that_a_channel_manages_is_widened_by_the_server(server):
    pipe = Pipeline(server)
    pipe.to_table()
    pipe.put([event(1)])
    pipe.flush()
    name = f"{pipe.name}.{NAMESPACE}.{TABLE}"
    assert "managed" in server.calve("write", name, input=lines([event(2)]), check=False).stderr
    server.calve("widen", name, "id")
    pipe.put([event(2) | {"id": 2.5}])
    pipe.flush()
    assert sorted(row["id"] for row in pipe.rows()) == [1, 2.5]
