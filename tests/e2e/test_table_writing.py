"""What Calve writes into a table, held to PyIceberg, fastavro and the data itself."""

import io
import math
import random
import uuid
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from decimal import Decimal

import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from pyiceberg.conversions import from_bytes
from pyiceberg.partitioning import PartitionField, PartitionSpec
from pyiceberg.schema import Schema
from pyiceberg.transforms import parse_transform
from pyiceberg.types import (
    BinaryType,
    BooleanType,
    DateType,
    DecimalType,
    DoubleType,
    FixedType,
    FloatType,
    IntegerType,
    ListType,
    LongType,
    NestedField,
    StringType,
    StructType,
    TimestampType,
    TimestamptzType,
    TimeType,
    UUIDType,
)

from support.iceberg_files import data_files, read_avro, read_bytes
from support.table_tool import Refused, Tables

LETTERS = "ab\x7fé\ud7ff🧊\U0010ffff"
COLUMNS = {
    "flag": (BooleanType(), lambda rng: rng.random() < 0.5),
    "small": (IntegerType(), lambda rng: rng.randint(-(2**30), 2**30)),
    "big": (LongType(), lambda rng: rng.randint(-(2**62), 2**62)),
    "single": (FloatType(), lambda rng: rng.choice([math.nan, rng.randint(-99, 99) / 4])),
    # PyIceberg reads a double in a partition tuple as a float, so these all fit one.
    "double": (DoubleType(), lambda rng: rng.choice([math.nan, math.inf, rng.randint(-9, 9) / 8])),
    "price": (DecimalType(9, 2), lambda rng: Decimal(rng.randint(-40000, 40000)).scaleb(-2)),
    "huge": (DecimalType(38, 0), lambda rng: Decimal(rng.randint(-(10**27), 10**27))),
    "day": (DateType(), lambda rng: rng.randint(-800, 20000)),
    "clock": (TimeType(), lambda rng: rng.randrange(86_400_000_000)),
    "local": (TimestampType(), lambda rng: rng.randint(-(10**14), 10**15)),
    "instant": (TimestamptzType(), lambda rng: rng.randint(-(10**14), 10**15)),
    "text": (StringType(), lambda rng: "".join(rng.choices(LETTERS, k=rng.choice([0, 3, 20])))),
    "uid": (UUIDType(), lambda rng: rng.randbytes(16)),
    "code": (FixedType(3), lambda rng: rng.randbytes(3)),
    "blob": (BinaryType(), lambda rng: b"\xff" * rng.choice([0, 15, 16]) + rng.randbytes(3)),
}
SCHEMA = Schema(
    NestedField(1, "id", LongType(), required=True),
    *(NestedField(i, name, kind) for i, (name, (kind, _)) in enumerate(COLUMNS.items(), 2)),
    NestedField(17, "inner", StructType(NestedField(19, "at", TimestamptzType()))),
    NestedField(18, "tags", ListType(20, StringType(), element_required=False)),
)
NUMBERS = Schema(NestedField(1, "id", LongType(), required=True))


@pytest.fixture(scope="module")
def warehouse(server):
    return Tables(server)


def random_rows(rng, ids, variety=5):
    """Each column has few values, and so a partitioned table few files."""
    makers = {name: make for name, (_, make) in COLUMNS.items()}
    makers["inner"] = lambda rng: {"at": rng.choice([None, rng.randint(-(10**11), 10**11)])}
    makers["tags"] = lambda rng: rng.choices(["x", None], k=rng.randrange(3))
    columns = {
        name: rng.choices([None, *(make(rng) for _ in range(variety))], k=len(ids))
        for name, make in makers.items()
    }
    return pa.table({"id": ids, **columns}, schema=SCHEMA.as_arrow())


def numbers(*ids):
    return pa.table({"id": ids}, schema=NUMBERS.as_arrow())


def comparable(rows):
    return repr(rows.sort_by("id").to_pylist())


def plain_values(rows, path):
    """A column's values as PyIceberg's transforms and bounds have them."""
    column = rows.flatten()[path].combine_chunks()
    if pa.types.is_temporal(column.type):
        column = column.view(pa.int32() if pa.types.is_date(column.type) else pa.int64())
    return [plain(value) for value in column.to_pylist()]


def plain(value):
    return value.bytes if isinstance(value, uuid.UUID) else value


def is_nan(value):
    return value != value


def live_entries(table):
    for manifest in table.current_snapshot().manifests(table.io):
        yield manifest, manifest.fetch_manifest_entry(table.io)


def stored_rows(table, file):
    return pq.read_table(io.BytesIO(read_bytes(table, file.file_path)))


def check_bounds(file, field, values, length):
    known = [value for value in values if value is not None and not is_nan(value)]
    lower, upper = (
        plain(from_bytes(field.field_type, bounds[field.field_id]))
        if field.field_id in bounds
        else None
        for bounds in (file.lower_bounds, file.upper_bounds)
    )
    if not known:
        assert (lower, upper) == (None, None)
    elif not isinstance(field.field_type, StringType | BinaryType):
        assert (lower, upper) == (min(known), max(known))
    else:
        assert lower == min(known)[:length]
        if len(max(known)) <= length:
            assert upper == max(known)
        elif set(max(known)[:length]) <= {0xFF, "\U0010ffff"}:
            assert upper is None
        else:
            assert upper > max(known) and len(upper) <= length


@pytest.mark.parametrize(("mode", "length"), [(None, 16), ("truncate(1)", 1), ("full", 999)])
def test_metrics_describe_the_data(warehouse, mode, length):
    properties = {"write.metadata.metrics.default": mode} if mode else {}
    table = warehouse.create(SCHEMA, properties=properties)
    rng = random.Random(length)
    written = [random_rows(rng, range(i * 900, i * 900 + n)) for i, n in enumerate([1, 2, 3, 900])]
    for rows in written:
        warehouse.append(table, rows)
    assert comparable(table.scan().to_arrow()) == comparable(pa.concat_tables(written))

    for task in table.scan().plan_files():
        file, rows = task.file, stored_rows(table, task.file)
        assert file.record_count == len(rows)
        assert file.file_size_in_bytes == len(read_bytes(table, file.file_path))
        assert table.schema().find_field("tags.element").field_id not in file.null_value_counts
        for path in ["id", *COLUMNS, "inner.at"]:
            field, values = table.schema().find_field(path), plain_values(rows, path)
            assert file.value_counts[field.field_id] == len(values)
            assert file.null_value_counts[field.field_id] == values.count(None)
            assert file.nan_value_counts.get(field.field_id, 0) == sum(map(is_nan, values))
            check_bounds(file, field, values, length)


def test_metrics_can_be_turned_down(warehouse):
    properties = {
        "write.metadata.metrics.default": "none",
        "write.metadata.metrics.column.inner.at": "counts",
        "write.metadata.metrics.column.id": "full",
    }
    table = warehouse.create(SCHEMA, properties=properties)
    warehouse.append(table, random_rows(random.Random(0), range(50)))
    (task,) = table.scan().plan_files()
    assert set(task.file.value_counts) == {1, table.schema().find_field("inner.at").field_id}
    assert set(task.file.lower_bounds) == {1}


def spec_of(fields):
    parts = [field.split(":") for field in fields.split()]
    return PartitionSpec(
        *(
            PartitionField(SCHEMA.find_field(path).field_id, i, parse_transform(name), f"{i} é")
            for i, (path, name) in enumerate(parts, 1000)
        )
    )


@pytest.mark.parametrize(
    "fields",
    [
        "flag:identity small:identity big:identity single:identity double:identity",
        "price:identity huge:identity day:identity clock:identity local:identity",
        "instant:identity text:identity uid:identity code:identity blob:identity",
        "small:bucket[7] big:bucket[1000] price:bucket[99] huge:bucket[99] day:bucket[99]",
        "clock:bucket[99] instant:bucket[99] text:bucket[99] uid:bucket[99] blob:bucket[99]",
        "small:truncate[1000] big:truncate[7] price:truncate[50] text:truncate[2] blob:truncate[2]",
        "day:year local:month instant:day inner.at:hour text:void",
        "day:month local:year instant:hour",
        "day:day code:bucket[5]",
    ],
)
def test_rows_go_to_their_partitions(warehouse, fields):
    table = warehouse.create(SCHEMA, partition_spec=spec_of(fields))
    written = random_rows(random.Random(fields), range(12), variety=20)
    warehouse.append(table, pa.concat_tables([written] * 50))
    ((manifest, entries),) = live_entries(table)
    assert sum(entry.data_file.record_count for entry in entries) == 600
    assert len({repr(entry.data_file.partition) for entry in entries}) == len(entries)

    stored = [stored_rows(table, entry.data_file) for entry in entries]
    for i, field in enumerate(table.spec().fields):
        source = table.schema().find_type(field.source_id)
        values = [plain(entry.data_file.partition[i]) for entry in entries]
        for value, rows in zip(values, stored, strict=True):
            sources = plain_values(rows, table.schema().find_column_name(field.source_id))
            assert {repr(field.transform.transform(source)(x)) for x in sources} == {repr(value)}

        summary = manifest.partitions[i]
        known = [value for value in values if value is not None and not is_nan(value)]
        bounds = [
            plain(from_bytes(field.transform.result_type(source), bound))
            for bound in (summary.lower_bound, summary.upper_bound)
            if bound is not None
        ]
        assert summary.contains_null == (None in values)
        assert summary.contains_nan == any(map(is_nan, values))
        assert bounds == ([min(known), max(known)] if known else [])


def test_a_double_partition_keeps_every_digit(warehouse):
    schema = Schema(NestedField(1, "x", DoubleType()))
    spec = PartitionSpec(PartitionField(1, 1000, parse_transform("identity"), "x"))
    table = warehouse.create(schema, spec)
    warehouse.append(table, pa.table({"x": [math.pi]}, schema=schema.as_arrow()))
    assert [file["partition"] for file in data_files(table)] == [{"x": math.pi}]


def test_a_truncated_decimal_never_wraps_around(warehouse):
    """A manifest gives two digits one byte, which holds -128 and no less."""
    schema = Schema(NestedField(1, "x", DecimalType(2, 0)))
    rows = pa.table({"x": [Decimal(-99)]}, schema=schema.as_arrow())

    def write(transform):
        spec = PartitionSpec(PartitionField(1, 1000, parse_transform(transform), "part"))
        table = warehouse.create(schema, spec)
        warehouse.append(table, rows)
        return [task.file.partition[0] for task in table.scan().plan_files()]

    assert write("truncate[128]") == [-128]
    with pytest.raises(Refused, match=r"truncate\[129\] is too wide for a decimal of 2 digits"):
        write("truncate[129]")


@pytest.mark.parametrize("version", ["2", "3"])
def test_headers_say_what_other_readers_need(warehouse, version):
    table = warehouse.create(
        SCHEMA, spec_of("instant:hour"), properties={"format-version": version}
    )
    for _ in range(2):
        warehouse.append(table, random_rows(random.Random(1), range(5)))
    snapshot = table.current_snapshot()
    manifests, _, header = read_avro(table, snapshot.manifest_list)
    assert header == {
        "snapshot-id": str(snapshot.snapshot_id),
        "parent-snapshot-id": str(snapshot.parent_snapshot_id),
        "sequence-number": "2",
        "format-version": version,
    } | ({"first-row-id": "5"} if version == "3" else {})
    if version == "3":
        assert [manifest["first_row_id"] for manifest in manifests] == [5, 0]
        assert (snapshot.first_row_id, snapshot.added_rows, table.metadata.next_row_id) == (
            5,
            5,
            10,
        )

    path = manifests[0]["manifest_path"]
    entries, _, header = read_avro(table, path)
    assert manifests[0]["manifest_length"] == len(read_bytes(table, path))
    assert manifests[0]["added_files_count"] == len(entries)
    assert {(entry["status"], entry["sequence_number"]) for entry in entries} == {(1, None)}
    assert Schema.model_validate_json(header.pop("schema")) == table.schema()
    fields = header.pop("partition-spec")
    assert PartitionSpec.model_validate_json(f'{{"fields": {fields}}}') == table.spec()
    assert header == {
        "schema-id": "0",
        "partition-spec-id": "0",
        "format-version": version,
        "content": "data",
    }


def check_totals(table):
    files = data_files(table)
    summary = table.current_snapshot().summary
    assert summary["total-data-files"] == str(len(files))
    assert summary["total-records"] == str(sum(file["record_count"] for file in files))
    assert summary["total-files-size"] == str(sum(file["file_size_in_bytes"] for file in files))
    for name in ("delete-files", "position-deletes", "equality-deletes"):
        assert summary[f"total-{name}"] == "0"


def test_merged_entries_keep_all_that_they_said(warehouse):
    def history():
        return {
            entry.data_file.file_path: (
                entry.snapshot_id,
                entry.sequence_number,
                entry.file_sequence_number,
                dict(entry.data_file.lower_bounds),
                dict(entry.data_file.column_sizes),
                entry.data_file.split_offsets,
            )
            for _, entries in live_entries(table)
            for entry in entries
        }

    table = warehouse.create(NUMBERS)
    for i in range(8):
        table.append(numbers(i)) if i % 2 else warehouse.append(table, numbers(i))
    before = history()
    warehouse.append(table, numbers(8))
    added, merged = table.current_snapshot().manifests(table.io)
    assert (added.added_files_count, merged.existing_files_count) == (1, 8)
    assert (merged.sequence_number, merged.min_sequence_number) == (9, 1)
    assert before.items() <= history().items()
    check_totals(table)


def test_a_replace_keeps_history_readable(warehouse):
    table = warehouse.create(NUMBERS)
    table.append(numbers(1, 2))
    before = table.current_snapshot().snapshot_id
    warehouse.append(table, numbers(3), verb="replace")
    assert table.scan().to_arrow()["id"].to_pylist() == [3]
    assert table.scan(snapshot_id=before).to_arrow()["id"].to_pylist() == [1, 2]
    check_totals(table)
    table.append(numbers(4))
    check_totals(table)


def test_an_upgraded_version_1_table_takes_rows(warehouse):
    table = warehouse.create(NUMBERS, properties={"format-version": "1"})
    for i in range(8):
        table.append(numbers(i))
    table.transaction().upgrade_table_version(2).commit_transaction()
    warehouse.append(table, numbers(8))
    sequences = [entry.sequence_number for _, entries in live_entries(table) for entry in entries]
    assert Counter(sequences) == {0: 8, 1: 1}
    assert sorted(table.scan().to_arrow()["id"].to_pylist()) == list(range(9))


def test_racing_writers_lose_nothing(warehouse):
    table = warehouse.create(NUMBERS)
    with ThreadPoolExecutor(16) as writers:
        list(writers.map(lambda i: warehouse.append(table, numbers(i)), range(32)))
    assert sorted(table.refresh().scan().to_arrow()["id"].to_pylist()) == list(range(32))
    check_totals(table)


def test_a_wide_table_gets_large_row_groups(server):
    """Its open pages and dictionaries alone would fill the writer's memory at 20,000 rows."""
    rng, count = random.Random(1), 60_000
    words = pa.array(f"some words and number {number}" for number in range(50_000))
    picks = [rng.randrange(len(words)) if rng.random() < 0.1 else None for _ in range(count + 200)]
    column = words.take(pa.array(picks))
    rows = pa.table({f"c{number}": column.slice(number, count) for number in range(200)})
    tables = Tables(server)
    table = tables.create(rows.schema)
    tables.append(table, rows)
    (file,) = data_files(table)
    written = pq.ParquetFile(io.BytesIO(read_bytes(table, file["file_path"])))
    assert written.num_row_groups == 1
    assert written.read().cast(rows.schema).equals(rows)
