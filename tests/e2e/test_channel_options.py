"""What a channel's `calve:` tags choose: evolution, the start, and shared tables."""

import json
import statistics
import time
from datetime import UTC, datetime

import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from botocore.exceptions import ClientError

from support.channels import EVENT_SCHEMA, NAMESPACE, TABLE, Pipeline, event
from support.maintenance import DAY, Upkeep
from support.paths import public_data

EVOLVE = {"calve:schema": "evolve"}
SHARED = {"calve:table": "shared"}
RESUME = SHARED | {"calve:start": "resume"}


@pytest.fixture
def pipe(server):
    return Pipeline(server)


def without_schema(pipe, tags, partition=()):
    request = pipe.table_request(partition, Tags=tags)
    del request["StreamConfigurationList"][0]["RecordConfiguration"]["GSRSchemaARN"]
    return pipe.create(request)


def deliver(pipe, records):
    pipe.put(records)
    pipe.flush()


def types(pipe):
    return {field.name: str(field.field_type) for field in pipe.table().schema().fields}


def delete(pipe):
    pipe.kinesis.delete_channel(ChannelARN=pipe.channel["ChannelARN"])


def test_columns_come_with_the_rows_that_need_them(pipe):
    without_schema(pipe, EVOLVE, [("TIME_DAY", "at")])
    assert types(pipe) == {"at": "timestamptz"}
    deliver(pipe, [event(1), b"{broken", event(2, ok=True)])
    deliver(pipe, [event(3, user={"name": "Ada"}), {"id": "four"}])
    assert list(types(pipe)) == ["at", "id", "ok", "user"]
    table = pipe.table()
    widths = [len(table.schemas()[each.schema_id].fields) for each in table.snapshots()]
    assert widths == [3, 4]
    query = 'SELECT id, ok, "user".name FROM events ORDER BY id'
    assert pipe.duckdb().sql(query).fetchall() == [
        (1, None, None),
        (2, True, None),
        (3, None, "Ada"),
    ]
    assert sorted(letter["field"] for letter in pipe.dead_letters()) == ["", "id"]


def test_a_table_may_start_with_no_columns(pipe):
    without_schema(pipe, EVOLVE)
    deliver(pipe, [b"nonsense"])
    deliver(pipe, [{}, {"a": None}])
    deliver(pipe, [{"id": 1}])
    assert sorted(row["id"] or 0 for row in pipe.rows()) == [0, 0, 1]


@pytest.mark.parametrize("tags", [EVOLVE, EVOLVE | SHARED])
def test_a_long_that_meets_a_fraction_is_widened(pipe, tags):
    without_schema(pipe, tags)
    deliver(pipe, [{"id": 1, "heat": 20}])
    deliver(pipe, [{"id": 2, "heat": 20.5}, b"bad"])
    deliver(pipe, [{"id": 3, "heat": 21}])
    assert sorted(row["heat"] for row in pipe.rows()) == [20, 20.5, 21]
    assert len(pipe.dead_letters()) == 1


def test_only_an_evolving_channel_follows_the_registry(server):
    later = EVENT_SCHEMA | {
        "properties": EVENT_SCHEMA["properties"] | {"day": {"type": "string", "format": "date"}}
    }
    for tags, expected in ((EVOLVE, "date"), ({}, None)):
        pipe = Pipeline(server).to_table(Tags=tags)
        server.client("glue").register_schema_version(
            SchemaId={"SchemaArn": pipe.registered["SchemaArn"]}, SchemaDefinition=json.dumps(later)
        )
        deliver(pipe, [event(1, day="2026-09-02")])
        assert types(pipe).get("day") == expected


def leaves(value, path=""):
    """Every value that is not null, by its path in lower case."""
    if isinstance(value, dict):
        parts = [leaves(each, f"{path}.{key.lower()}") for key, each in value.items()]
    elif isinstance(value, list):
        parts = [leaves(each, f"{path}[{index}]") for index, each in enumerate(value)]
    else:
        return {} if value is None else {path: value}
    return {key: each for part in parts for key, each in part.items()}


@pytest.mark.parametrize("chunk_rows", [10, 1_000_000])
def test_earthquakes_arrive_unchanged_with_no_schema(pipe, chunk_rows):
    lines = public_data("earthquakes.jsonl").read_bytes().splitlines()
    without_schema(pipe, EVOLVE)
    for start in range(0, len(lines), chunk_rows):
        deliver(pipe, lines[start : start + chunk_rows])
    wanted = [json.loads(line) for line in lines]
    assert {row["id"]: leaves(row) for row in pipe.rows()} == {
        row["id"]: leaves(row) for row in wanted
    }
    gaps = [row["properties"]["gap"] for row in wanted if row["properties"]["gap"] is not None]
    (average,) = pipe.duckdb().sql("SELECT avg(properties.gap) FROM events").fetchone()
    assert average == pytest.approx(statistics.fmean(gaps), rel=1e-12)


def test_a_channel_can_start_at_the_oldest_record_or_at_a_time(pipe):
    pipe.put([event(1)])
    time.sleep(0.01)
    between = datetime.now(UTC).isoformat()
    pipe.put([event(2)])
    pipe.to_bucket(Tags={"calve:start": between}).flush()
    assert pipe.lines() == [event(2)]
    pipe.to_table(Tags={"calve:start": "oldest"}).flush()
    assert pipe.ids() == [1, 2]


def test_resuming_leaves_no_gap_and_no_doubles(pipe):
    with pytest.raises(ClientError, match="nothing to resume"):
        pipe.to_table(Tags=RESUME)
    pipe.to_table()
    for number in (1, 4):
        deliver(pipe, [event(number)])
        pipe.put([event(number + 1)])
        delete(pipe)
        pipe.put([event(number + 2, extra="x")])
        pipe.to_table(Tags=RESUME | EVOLVE)
    pipe.flush()
    assert pipe.ids() == [1, 2, 3, 4, 5, 6]
    assert "extra" in types(pipe)


def test_resuming_is_refused_where_it_would_leave_a_gap(pipe):
    pipe.to_table(Tags=SHARED)
    deliver(pipe, [event(1)])
    deliver(pipe, [event(2)])
    with pytest.raises(ClientError, match="still delivers"):
        pipe.to_table(Tags=RESUME)
    delete(pipe)
    table = pipe.table()
    table.manage_snapshots().rollback_to_snapshot(table.snapshots()[0].snapshot_id).commit()
    with pytest.raises(ClientError, match="rolled back"):
        pipe.to_table(Tags=RESUME)


def test_expiry_does_not_hide_a_rollback_from_a_channel_that_resumes(start_server):
    pipe = Pipeline(start_server()).to_table(Tags=SHARED)
    deliver(pipe, [event(1)])
    deliver(pipe, [event(2)])
    delete(pipe)
    table = pipe.table()
    table.manage_snapshots().rollback_to_snapshot(table.snapshots()[0].snapshot_id).commit()
    for number in (-1, -2):
        row = {"id": number, "at": datetime(2026, 9, 2, tzinfo=UTC)}
        table.append(pa.Table.from_pylist([row], table.schema().as_arrow()))
    pipe.server.advance_clock(6 * DAY)
    Upkeep(pipe.server, pipe.warehouse, table).run()
    assert len(table.snapshots()) == 1
    with pytest.raises(ClientError, match="rolled back"):
        pipe.to_table(Tags=RESUME)


def test_only_one_channel_resumes_where_another_ended(start_server):
    pipe = Pipeline(start_server("--quota", "table-channels-per-stream=2")).to_table()
    deliver(pipe, [event(1)])
    delete(pipe)
    pipe.to_table(Tags=RESUME)
    with pytest.raises(ClientError, match="still delivers"):
        pipe.to_table(Tags=RESUME, ChannelName="second")
    deliver(pipe, [event(2)])
    assert pipe.ids() == [1, 2]


@pytest.mark.parametrize("is_declared", [True, False])
def test_rows_are_sorted_within_each_file(pipe, is_declared):
    tags = {"calve:sort": "Note, id desc"}
    if is_declared:
        pipe.to_table(Tags=tags)
    else:
        without_schema(pipe, tags | EVOLVE, [("TIME_HOUR", "at")])
    deliver(pipe, [event(number * 7919 % 1000, note="ba"[number % 2]) for number in range(1000)])
    assert pipe.ids() == list(range(1000))
    table = pipe.table()
    assert len(table.sort_order().fields) == 2 * is_declared
    for task in table.scan().plan_files():
        with table.io.new_input(task.file.file_path).open() as file:
            rows = pq.read_table(file).to_pylist()
        assert rows == sorted(rows, key=lambda row: (row["note"], -row["id"]))


def test_a_shared_table_keeps_its_schema_and_stays_open_to_others(pipe):
    columns = pa.schema([("id", pa.int32()), ("note", pa.string())])
    pipe.catalog.create_namespace(NAMESPACE)
    pipe.catalog.create_table((NAMESPACE, TABLE), columns).append(
        pa.Table.from_pylist([{"id": 0}], columns)
    )
    with pytest.raises(ClientError, match="partitioned otherwise"):
        pipe.to_table(Tags=SHARED)
    without_schema(pipe, SHARED)
    deliver(pipe, [event(1), event(2)])
    pipe.table().delete("id == 1")
    with pipe.table().update_schema() as change:
        change.rename_column("note", "remark")
    deliver(pipe, [event(3, remark="new")])
    assert pipe.ids() == [0, 2, 3]
    assert types(pipe) == {"id": "int", "remark": "string"}
    assert pipe.rows(row_filter="id == 3")[0]["remark"] == "new"


@pytest.mark.parametrize(
    ("tags", "message"),
    [
        ({"calve:schema": "grow"}, "fixed or evolve"),
        ({"calve:start": "yesterday"}, "RFC 3339"),
        ({"calve:start": "resume"}, "calve:table=shared"),
        ({"calve:destination": "nowhere"}, "nowhere"),
        ({"calve:sort": "id, nothing"}, "no such column"),
        ({"calve:sort": "hour(at)"}, "write COLUMN"),
        ({"calve:tabel": "shared"}, "unknown"),
    ],
)
def test_bad_tags_are_refused(pipe, tags, message):
    with pytest.raises(ClientError, match=message):
        pipe.to_table(Tags=tags)


def test_a_new_table_needs_a_schema_or_evolution(pipe):
    with pytest.raises(ClientError, match="calve:schema=evolve"):
        without_schema(pipe, SHARED)
    with pytest.raises(ClientError, match="Give a schema"):
        without_schema(pipe, EVOLVE, [("IDENTITY", "town")])


def test_records_past_their_retention_cannot_be_resumed_from(start_server):
    pipe = Pipeline(start_server()).to_table()
    deliver(pipe, [event(1)])
    pipe.put([event(2)])
    pipe.server.advance_clock(2 * 86400)
    delete(pipe)
    with pytest.raises(ClientError, match="would leave a gap"):
        pipe.to_table(Tags=RESUME)
    pipe.put([event(3)])
    pipe.to_table(Tags=SHARED | {"calve:start": "resume-with-gap"})
    deliver(pipe, [event(4)])
    assert pipe.ids() == [1, 3, 4]
