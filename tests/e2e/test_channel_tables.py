"""Channels to tables, fed by boto3 and read by PyIceberg and DuckDB."""

import gzip
import json
import re
import uuid
import zlib
from datetime import UTC, datetime, timedelta

import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from pyiceberg.expressions import EqualTo

from support.channels import EVENT_SCHEMA, NAMESPACE, TABLE, Pipeline, encode, event, kpl_aggregate
from support.paths import public_data
from support.server import eventually

EPOCH = datetime(1970, 1, 1, tzinfo=UTC)


def as_row(quake):
    properties = {key.lower(): value for key, value in quake["properties"].items()}
    for key in ("time", "updated"):
        properties[key] = EPOCH + timedelta(milliseconds=properties[key])
    return quake | {"properties": properties}


def by_id(rows):
    return sorted(rows, key=lambda row: row["id"])


def test_earthquakes_read_back_value_for_value(server):
    lines = public_data("earthquakes.jsonl").read_bytes().splitlines()
    schema = json.loads(public_data("earthquakes.schema.json").read_text())
    pipeline = Pipeline(server, schema).to_table([("TIME_HOUR", "properties.time")])
    for part in (lines[:1000], lines[1000:]):
        pipeline.put(part)
        pipeline.flush()
    expected = by_id(as_row(json.loads(line)) for line in lines)
    duck = pipeline.duckdb()

    start = datetime(2018, 2, 3, 10, 30, tzinfo=UTC)
    end = start + timedelta(hours=5)
    filters = {
        "true": lambda row: True,
        "properties.mag >= 4.5": lambda row: row["properties"]["mag"] >= 4.5,
        "id = 'ci37868143'": lambda row: row["id"] == "ci37868143",
        "properties.felt IS NOT NULL": lambda row: row["properties"]["felt"] is not None,
        f"properties.time >= '{start.isoformat()}' AND properties.time < '{end.isoformat()}'": (
            lambda row: start <= row["properties"]["time"] < end
        ),
    }
    for text, keep in filters.items():
        wanted = [row for row in expected if keep(row)]
        assert wanted
        assert by_id(pipeline.rows(row_filter=text)) == wanted, text
        found = duck.execute(f"SELECT * FROM events WHERE {text}").to_arrow_table()
        assert by_id(found.to_pylist()) == wanted, text

    hours = {(row["properties"]["time"] - EPOCH) // timedelta(hours=1) for row in expected}
    assert {task.file.partition[0] for task in pipeline.table().scan().plan_files()} == hours
    assert len(pipeline.table().scan(row_filter=list(filters)[-1]).plan_files()) <= 7
    assert pipeline.dead_letters() == []


MIXED_SCHEMA = {
    "type": "object",
    "properties": {
        "id": {"type": "integer"},
        "at": {"type": "string", "format": "date-time"},
        "day": {"type": "string", "format": "date"},
        "price": {"type": "number", "multipleOf": 0.01},
        "Shop Name": {"type": "string"},
        "user": {"type": "object", "properties": {"Town": {"type": "string"}}},
    },
}


def mixed(number):
    moment = datetime(1969, 12, 30, tzinfo=UTC) + timedelta(hours=number**3)
    return {
        "id": number - 5,
        "at": moment.isoformat(),
        "day": moment.date().isoformat(),
        "price": (number - 10) * 1.25,
        "Shop Name": ["a/b", "größe", "東京都", None][number % 4],
        "user": {"Town": f"town{number % 3}"} if number % 5 else None,
    }


def value_at(row, path):
    for name in path.lower().split("."):
        row = None if row is None else row[name]
    return row


@pytest.mark.parametrize(
    "partition",
    [
        [],
        [("TIME_HOUR", "at")],
        [("TIME_DAY", "at")],
        [("TIME_MONTH", "day")],
        [("TIME_YEAR", "at"), ("BUCKET_3", "id")],
        [("IDENTITY", "Shop Name")],
        [("IDENTITY", "user.Town")],
        [("BUCKET_4", "user.Town"), ("TRUNCATE_2", "Shop Name")],
        [("TRUNCATE_10", "id"), ("TRUNCATE_500", "price")],
    ],
    ids=str,
)
def test_rows_land_in_the_partitions_that_pyiceberg_computes(server, partition):
    pipeline = Pipeline(server, MIXED_SCHEMA).to_table(partition)
    pipeline.put([mixed(number) for number in range(24)])
    pipeline.flush()

    table = pipeline.table()
    assert len(table.spec().fields) == len(partition)
    for task in table.scan().plan_files():
        with table.io.new_input(task.file.file_path).open() as file:
            rows = pq.read_table(file).to_pylist()
        for index, (field, (_, source)) in enumerate(
            zip(table.spec().fields, partition, strict=True)
        ):
            transform = field.transform.transform(table.schema().find_type(field.source_id))
            assert {transform(value_at(row, source)) for row in rows} == {
                task.file.partition[index]
            }
    assert pipeline.ids() == list(range(-5, 19))
    assert pipeline.ids(row_filter=EqualTo("shop name", "größe")) == list(range(-4, 19, 4))
    query = "SELECT id FROM events WHERE \"at\" < '1970-01-01' ORDER BY id"
    assert pipeline.duckdb().execute(query).fetchall() == [(-5,), (-4,), (-3,), (-2,)]


def test_a_partition_field_whose_name_is_taken_gets_another(server):
    columns = EVENT_SCHEMA["properties"] | {"at_hour": {"type": "integer"}}
    pipeline = Pipeline(server, EVENT_SCHEMA | {"properties": columns})
    pipeline.to_table([("TIME_HOUR", "at"), ("BUCKET_2", "id"), ("BUCKET_4", "id")])
    pipeline.put([event(1, at_hour=7), event(2, at_hour=8)])
    pipeline.flush()
    names = [field.name for field in pipeline.table().spec().fields]
    assert names == ["at_hour_2", "id_bucket", "id_bucket_2"]
    assert pipeline.ids(row_filter="at_hour = 7") == [1]


def test_the_table_exists_at_once_and_only_the_channel_may_change_it(server):
    pipeline = Pipeline(server)
    pipeline.put([event(0)])
    pipeline.to_table()
    tables = server.client("s3tables")
    where = {"tableBucketARN": pipeline.warehouse, "namespace": NAMESPACE, "name": TABLE}
    found = tables.get_table(**where)
    assert (found["type"], found["managedByService"]) == ("customer", "kinesis.amazonaws.com")
    assert tables.list_tags_for_resource(resourceArn=found["tableARN"])["tags"] == {
        "TableName": TABLE
    }
    required = {field.name: field.required for field in pipeline.table().schema().fields}
    assert required == {"id": True, "at": True, "note": False}
    with pytest.raises(Exception, match="managed"):
        pipeline.table().transaction().set_properties(owner="me").commit_transaction()

    pipeline.put([event(1)])
    pipeline.flush()
    pipeline.kinesis.delete_channel(ChannelARN=pipeline.channel["ChannelARN"])
    assert pipeline.ids() == [1], "there is no backfill, and the data outlives the channel"
    pipeline.table().transaction().set_properties(owner="me").commit_transaction()


@pytest.mark.parametrize("compression", ["ZSTD", "SNAPPY", "NONE"])
def test_compression(server, compression):
    pipeline = Pipeline(server).to_table(table={"CompressionType": compression})
    pipeline.put([event(1)])
    pipeline.flush()
    table = pipeline.table()
    (task,) = table.scan().plan_files()
    with table.io.new_input(task.file.file_path).open() as file:
        stored = pq.ParquetFile(file).metadata.row_group(0).column(0).compression
    assert stored == compression.replace("NONE", "UNCOMPRESSED")


def test_format_version_3(server):
    pipeline = Pipeline(server).to_table(Tags={"calve:format-version": "3", "team": "a"})
    pipeline.commit_each(range(2))
    metadata = pipeline.table().metadata
    assert (metadata.format_version, metadata.next_row_id) == (3, 2)
    assert pipeline.duckdb().execute("SELECT id FROM events ORDER BY id").fetchall() == [(0,), (1,)]


def test_dead_letters_name_the_row_the_field_and_the_cause(server):
    pipeline = Pipeline(server).to_table()
    missing, wrong = encode({"at": "2026-09-02T00:00:00Z"}), encode(event(0) | {"id": "many"})
    several = b"\n".join([encode(event(1)), wrong, encode(event(2))])
    placed = pipeline.put([missing, several, b"\xff not json", b"12", event(3)], key='k"é')
    pipeline.flush()

    assert pipeline.ids() == [1, 2, 3]
    (key,) = pipeline.objects("dlq/")
    assert re.fullmatch(r"dlq/DESERIALIZATION_ERROR/\d{4}/\d\d/\d\d/\d\d/[^/]+\.json", key)
    letters = pipeline.dead_letters()
    assert [(x["errorCode"], x["field"], x["rowIndex"], x["rawData"]) for x in letters] == [
        ("Iceberg.MissingColumnWithinRecord", "id", 0, missing),
        ("Iceberg.MalformedFieldWithinRecord", "id", 1, wrong),
        ("Iceberg.InvalidPayload", "", 0, b"\xff not json"),
        ("Iceberg.InvalidPayload", "", 0, b"12"),
    ]
    for letter, record in zip(letters, placed, strict=False):
        assert letter["shardId"] == record["ShardId"]
        assert letter["sequenceNumber"] == record["SequenceNumber"]
        assert (letter["streamArn"], letter["partitionKey"]) == (pipeline.stream_arn, 'k"é')
        assert letter["detail"]


def test_strict_mode_takes_only_what_aws_takes(strict_server):
    pipeline = Pipeline(strict_server).to_table()
    two = encode(event(2)) + encode(event(3))
    pipeline.put([event(1), event(0) | {"id": "12"}, two, gzip.compress(encode(event(4)))])
    pipeline.flush()
    assert pipeline.ids() == [1]
    fields = "approximateArrivalTimestamp streamArn shardId sequenceNumber errorCode errorMessage"
    assert [list(letter) for letter in pipeline.dead_letters()] == [fields.split()] * 3


def test_every_move_of_the_position_is_a_snapshot_that_carries_it(server):
    pipeline = Pipeline(server).to_table()
    for records in ([event(1)], [b"only a bad one"], []):
        pipeline.put(records)
        pipeline.flush()
    table = pipeline.table()
    key = f"calve.channel.{pipeline.channel['ChannelId']}.position"
    first, second = (snapshot.summary[key] for snapshot in table.snapshots())
    assert first != second == table.properties[key]
    assert table.current_snapshot().summary["total-records"] == "1"


def test_packed_records_land_as_rows(server):
    pipeline = Pipeline(server).to_table()
    lines = b"\n".join(encode(event(number)) for number in range(10, 20))
    pipeline.put([kpl_aggregate([event(1), b"bad", event(2)]), gzip.compress(lines)])
    pipeline.flush()
    assert pipeline.ids() == [1, 2, *range(10, 20)]
    assert [(x["rowIndex"], x["rawData"]) for x in pipeline.dead_letters()] == [(1, b"bad")]


def framed(version_id, record, compress=False):
    payload = zlib.compress(encode(record)) if compress else encode(record)
    return bytes([3, 5 if compress else 0]) + uuid.UUID(version_id).bytes + payload


@pytest.mark.parametrize("mode", ["server", "strict_server"])
def test_registry_records(request, mode):
    server = request.getfixturevalue(mode)
    pipeline = Pipeline(server).to_table(records="GSR_JSON")
    pinned = pipeline.registered["SchemaVersionId"]
    newer = server.client("glue").register_schema_version(
        SchemaId={"SchemaArn": pipeline.registered["SchemaArn"]},
        SchemaDefinition=json.dumps(EVENT_SCHEMA | {"title": "newer"}),
    )["SchemaVersionId"]
    foreign = Pipeline(server).registered["SchemaVersionId"]
    pipeline.put(
        [
            framed(pinned, event(1)),
            framed(pinned, event(2), compress=True),
            framed(newer, event(3)),
            kpl_aggregate([framed(pinned, event(4)), framed(pinned, {}), framed(pinned, event(5))]),
            event(6),
            framed(foreign, event(7)),
            framed(str(uuid.uuid4()), event(8)),
            framed(pinned, event(9), compress=True)[:-6],
        ]
    )
    pipeline.flush()
    is_strict = mode == "strict_server"
    assert pipeline.ids() == ([1, 2] if is_strict else [1, 2, 3, 4, 5])
    assert len(pipeline.dead_letters("dlq/INVALID_SCHEMA/")) == (5 if is_strict else 3)
    undecodable = pipeline.dead_letters("dlq/DESERIALIZATION_ERROR/")
    assert sorted(x.get("rowIndex", 0) for x in undecodable) == ([0] if is_strict else [0, 1])


def test_a_quiet_stream_is_delivered_without_a_flush(server):
    pipeline = Pipeline(server).to_table(freshness=1)
    for count in (1, 2):
        pipeline.put([event(count)])
        eventually(lambda count=count: len(pipeline.ids()) == count)


def test_records_wait_for_the_freshness_and_the_status_shows_it(start_server):
    server = start_server()
    pipeline = Pipeline(server).to_table(freshness=900)
    pipeline.flush()
    pipeline.put([event(1, extra=1, more={"a": 1}), event(2, extra=2), b"bad"])
    server.advance_clock(600)
    waiting = pipeline.progress()
    assert waiting["lagMs"] >= 599_000
    assert "lastCommit" not in waiting

    server.advance_clock(300)
    eventually(lambda: pipeline.progress()["deliveredRows"] == 2)
    done = pipeline.progress()
    assert (done["lagMs"], done["deadLetters"], done["paused"]) == (0, 1, False)
    assert done["unknownKeys"] == {"extra": 2, "more": 1}
    server.restart()
    assert eventually(lambda: pipeline.progress().get("lastCommit")) == done["lastCommit"]


def test_order_within_a_key_holds_across_resharding(server):
    pipeline = Pipeline(server).to_table(partition=())
    kinesis, name = pipeline.kinesis, pipeline.name
    numbers = iter(range(10_000))

    def put_some():
        for key in "abcdefgh":
            pipeline.put([{"id": next(numbers), "note": key} for _ in range(5)], key=key)

    def open_shards():
        shards = kinesis.list_shards(StreamName=name, ShardFilter={"Type": "AT_LATEST"})["Shards"]
        return sorted(shards, key=lambda shard: int(shard["HashKeyRange"]["StartingHashKey"]))

    put_some()
    for shard in open_shards():
        middle = sum(map(int, shard["HashKeyRange"].values())) // 2
        kinesis.split_shard(
            StreamName=name, ShardToSplit=shard["ShardId"], NewStartingHashKey=str(middle)
        )
    put_some()
    pipeline.flush()
    put_some()
    shards = [shard["ShardId"] for shard in open_shards()]
    for left, right in zip(shards[1::2], shards[2::2], strict=False):
        kinesis.merge_shards(StreamName=name, ShardToMerge=left, AdjacentShardToMerge=right)
    put_some()
    pipeline.flush()

    table, rows, seen = pipeline.table(), [], set()
    for snapshot in table.snapshots():
        for task in table.scan(snapshot_id=snapshot.snapshot_id).plan_files():
            if task.file.file_path not in seen:
                seen.add(task.file.file_path)
                with table.io.new_input(task.file.file_path).open() as file:
                    rows += pq.read_table(file).to_pylist()
    assert len(rows) == 160
    for key in "abcdefgh":
        ids = [row["id"] for row in rows if row["note"] == key]
        assert ids == sorted(ids)


def test_a_missing_dead_letter_bucket_pauses_and_loses_nothing(server):
    pipeline = Pipeline(server).to_table()
    pipeline.s3.delete_bucket(Bucket=pipeline.name)
    pipeline.put([event(1), b"bad"])
    assert b"does not exist" in pipeline.try_flush().body
    pipeline.put([event(2)])
    assert pipeline.try_flush().status == 409

    pipeline.s3.create_bucket(Bucket=pipeline.name)
    pipeline.flush()
    assert pipeline.ids() == [1, 2]
    assert [letter["rawData"] for letter in pipeline.dead_letters()] == [b"bad"]


@pytest.fixture
def unguarded(start_server):
    """Two delivered rows, in a table that the catalog no longer keeps other writers from."""
    server = start_server()
    pipeline = Pipeline(server).to_table()
    pipeline.commit_each((1, 2))
    server.stop()
    server.sql("UPDATE catalog_entries SET manager = NULL, managed_by = NULL")
    server.start()
    return pipeline


def append_row(table, number):
    row = {"id": number, "at": EPOCH, "note": None}
    table.append(pa.Table.from_pylist([row], table.schema().as_arrow()))


def test_a_table_that_was_replaced_is_never_written_to(unguarded):
    schema = unguarded.table().schema()
    unguarded.catalog.purge_table((NAMESPACE, TABLE))
    unguarded.put([event(3)])
    assert unguarded.try_flush().status == 409
    unguarded.catalog.create_table((NAMESPACE, TABLE), schema)
    assert b"not the one that the channel began with" in unguarded.try_flush().body
    assert unguarded.describe()["ChannelStatus"] == "ACTIVE"
    assert unguarded.ids() == []


def test_a_rollback_pauses_the_channel_until_it_is_undone(unguarded):
    first, second = (snapshot.snapshot_id for snapshot in unguarded.table().snapshots())
    unguarded.table().manage_snapshots().set_current_snapshot(first).commit()
    unguarded.put([event(3)])
    assert b"rolled back" in unguarded.try_flush().body
    append_row(unguarded.table(), 100)
    assert b"rolled back" in unguarded.try_flush().body

    unguarded.table().manage_snapshots().set_current_snapshot(second).commit()
    unguarded.flush()
    assert unguarded.ids() == [1, 2, 3]


def test_the_position_outlives_the_channels_snapshots(unguarded):
    own = [snapshot.snapshot_id for snapshot in unguarded.table().snapshots()]
    append_row(unguarded.table(), 100)
    unguarded.table().maintenance.expire_snapshots().by_ids(own).commit()
    unguarded.put([event(3)])
    unguarded.flush()
    assert unguarded.ids() == [1, 2, 3, 100]
