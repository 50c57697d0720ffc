"""Compaction, its strategies and its tiers, and record expiration."""

import json
import random
from datetime import UTC, datetime, timedelta
from decimal import Decimal

import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from pyiceberg.partitioning import PartitionField, PartitionSpec
from pyiceberg.schema import Schema
from pyiceberg.table.sorting import NullOrder, SortDirection, SortField, SortOrder
from pyiceberg.transforms import BucketTransform, HourTransform, IdentityTransform
from pyiceberg.types import (
    DecimalType,
    DoubleType,
    ListType,
    LongType,
    NestedField,
    StringType,
    TimestamptzType,
)

from support.errors import refused
from support.faulty_proxy import FaultyProxy, is_commit
from support.iceberg_files import (
    commit_deletes,
    data_files,
    deletion_vector,
    equality_deletes,
    position_deletes,
    read_bytes,
)
from support.maintenance import COMPACTION, DAY, HOUR, MINUTE, RECORDS, SNAPSHOTS, Upkeep
from support.table_tool import Tables

SCHEMA = Schema(NestedField(1, "id", LongType()), NestedField(2, "at", TimestamptzType()))
BY_HOUR = PartitionSpec(PartitionField(2, 1000, HourTransform(), "at_hour"))
NOON = datetime(2026, 9, 2, 12, tzinfo=UTC)


def rows(ids, at=NOON):
    times = at if isinstance(at, list) else [at] * len(ids)
    return pa.table({"id": ids, "at": times}, SCHEMA.as_arrow())


def create(tables, *arguments, **options):
    return Upkeep(tables.server, tables.arn, tables.create(*arguments, **options))


def row_counts(upkeep):
    return sorted(file.record_count for file in upkeep.files())


def rows_as_stored(upkeep):
    (file,) = upkeep.files()
    return pq.read_table(pa.BufferReader(read_bytes(upkeep.table, file.file_path))).to_pylist()


@pytest.fixture(scope="module")
def tables(server):
    return Tables(server)


def test_a_dry_run_changes_nothing_and_a_second_run_finds_nothing(tables):
    upkeep = create(tables, SCHEMA)
    for number in range(3):
        upkeep.table.append(rows([number]))
    before = upkeep.stored()
    assert "3 files replaced" in tables.server.calve("maintain", upkeep.name, "--dry-run").stdout
    assert upkeep.stored() == before
    assert upkeep.run()[COMPACTION]["filesWritten"] == 1
    assert upkeep.table.current_snapshot().summary.operation.value == "replace"
    assert [row["id"] for row in rows_as_stored(upkeep)] == [0, 1, 2]
    assert upkeep.run()[COMPACTION] == {"status": "Successful"}


def test_deletes_are_applied_across_schemas_and_specs(tables):
    upkeep = create(tables, SCHEMA, BY_HOUR)
    table = upkeep.table
    table.append(rows([0, 1, 2]))
    table.append(rows([3, 4]))
    first, second = data_files(table)
    commit_deletes(table, position_deletes(table, (first, [1])))
    commit_deletes(table, equality_deletes(table, second, id=[3]))
    table.update_spec().remove_field("at_hour").commit()
    table.update_schema().add_column("note", StringType()).commit()
    for number in (5, 6):
        table.append(rows([number]).append_column("note", [["new"]]))
    upkeep.run()
    assert sorted((file.spec_id, file.record_count) for file in upkeep.files()) == [(0, 3), (1, 2)]
    assert table.inspect.delete_files().num_rows == 0
    assert upkeep.ids() == [0, 2, 4, 5, 6]
    assert upkeep.ids(row_filter="note = 'new'") == [5, 6]


def test_vectors_are_applied_and_row_ids_survive_a_sort(tables):
    order = SortOrder(SortField(1, IdentityTransform(), SortDirection.DESC))
    upkeep = create(tables, SCHEMA, sort_order=order, properties={"format-version": "3"})
    tables.append(upkeep.table, rows([0, 1, 2]))
    tables.append(upkeep.table, rows([3]))
    commit_deletes(upkeep.table, deletion_vector(upkeep.table, data_files(upkeep.table)[0], [1]))
    upkeep.run()
    lineage = [
        (row["id"], row["_row_id"], row["_last_updated_sequence_number"])
        for row in rows_as_stored(upkeep)
    ]
    assert lineage == [(3, 3, 2), (2, 2, 1), (0, 0, 1)]


def test_tiers_spare_a_large_file_until_its_hour_has_gone_quiet(start_server):
    upkeep = create(Tables(start_server()), SCHEMA, BY_HOUR)
    upkeep.table.append(rows(range(1000)))
    for number in range(1000, 1004):
        upkeep.table.append(rows([number]))
    upkeep.wait_for(COMPACTION, seconds=3 * MINUTE)
    assert row_counts(upkeep) == [1, 1, 1, 1, 1000]
    upkeep.table.append(rows([1004]))
    upkeep.wait_for(COMPACTION, seconds=3 * MINUTE)
    assert row_counts(upkeep) == [5, 1000]
    upkeep.wait_for(COMPACTION, seconds=17 * MINUTE)
    assert row_counts(upkeep) == [1005]

    upkeep.server.advance_clock(HOUR)
    upkeep.table.refresh().append(rows([1005]))  # Its keys have expired.
    upkeep.wait_for(COMPACTION, seconds=2 * HOUR)
    assert row_counts(upkeep) == [1, 1005]
    upkeep.wait_for(COMPACTION, seconds=DAY)
    assert row_counts(upkeep) == [1006]


def test_manifests_are_merged_where_no_file_needs_it(tables):
    by_id = PartitionSpec(PartitionField(1, 1000, IdentityTransform(), "id"))
    upkeep = create(tables, SCHEMA, by_id)
    for number in range(32):
        upkeep.table.append(rows([number]))
    assert upkeep.run()[COMPACTION] == {"status": "Successful", "manifestsMerged": 32}
    assert len(upkeep.table.current_snapshot().manifests(upkeep.table.io)) == 1
    assert upkeep.ids() == list(range(32))


def test_a_sort_that_spills_agrees_with_duckdb(start_server):
    tables = Tables(start_server("--memory", "64MiB"))
    schema = Schema(
        NestedField(1, "id", LongType()),
        NestedField(2, "word", StringType()),
        NestedField(3, "price", DecimalType(20, 2)),
        NestedField(4, "ratio", DoubleType()),
        NestedField(5, "tags", ListType(6, StringType(), element_required=False)),
    )
    order = SortOrder(
        SortField(2, IdentityTransform(), SortDirection.DESC, NullOrder.NULLS_FIRST),
        SortField(3, IdentityTransform(), SortDirection.ASC, NullOrder.NULLS_LAST),
        SortField(4, IdentityTransform(), SortDirection.ASC, NullOrder.NULLS_FIRST),
    )
    rng, count = random.Random(1), 100_000
    huge = Decimal("-999999999999999999.99")
    columns = {
        "id": range(count),
        "word": rng.choices([None, "", "a", "a\0", "a\0b", "ab", "é"], k=count),
        "price": rng.choices([None, huge, -huge, Decimal("-0.01"), Decimal(0)], k=count),
        "ratio": rng.choices([None, float("-inf"), -2.5, -1e-9, 0.0, 3.0, float("inf")], k=count),
        "tags": rng.choices([None, [], ["x" * 900, None], ["y"]], k=count),
    }
    given = pa.table(columns, schema.as_arrow())
    upkeep = create(tables, schema, sort_order=order)
    upkeep.table.append(given)
    upkeep.run()
    wanted = tables.duckdb().sql(
        "FROM given ORDER BY word DESC NULLS FIRST, price NULLS LAST, ratio NULLS FIRST, id"
    )
    assert rows_as_stored(upkeep) == wanted.to_arrow_table().to_pylist()
    assert upkeep.files()[0].sort_order_id == upkeep.table.sort_order().order_id
    assert upkeep.run()[COMPACTION] == {"status": "Successful"}


def test_z_order_keeps_both_columns_close(tables):
    order = SortOrder(SortField(1, IdentityTransform()), SortField(2, IdentityTransform()))
    upkeep = create(tables, SCHEMA, sort_order=order)
    grid = [(x, NOON + timedelta(days=y)) for x in range(32) for y in range(32)]
    random.Random(2).shuffle(grid)
    upkeep.table.append(rows([x for x, _ in grid], [at for _, at in grid]))

    def spreads():
        """How many values of each column the first sixteenth of the rows has."""
        first = rows_as_stored(upkeep)[:64]
        return [len({row[name] for row in first}) for name in ("id", "at")]

    upkeep.run()
    assert spreads() == [2, 32]
    upkeep.configure(COMPACTION, strategy="z-order")
    upkeep.run()
    assert max(spreads()) <= 9
    assert not upkeep.files()[0].sort_order_id
    assert upkeep.run()[COMPACTION] == {"status": "Successful"}


def test_a_sort_follows_transforms(tables):
    order = SortOrder(SortField(1, BucketTransform(4)))
    upkeep = create(tables, SCHEMA, sort_order=order)
    upkeep.table.append(rows(range(50)))
    upkeep.run()
    bucket = BucketTransform(4).transform(LongType())
    assert [row["id"] for row in rows_as_stored(upkeep)] == sorted(range(50), key=bucket)


def test_another_catalogs_table_is_compacted_and_keeps_its_files(tables):
    upkeep = create(tables, SCHEMA)
    for number in range(3):
        upkeep.table.append(rows([number]))
    before = upkeep.stored()
    remote = ["--catalog", tables.uri, "--warehouse", tables.arn, "--catalog-auth", "sigv4"]
    done = tables.server.calve("maintain", ".".join(upkeep.table.name()), "--json", *remote)
    assert json.loads(done.stdout)["jobs"].keys() == {COMPACTION, SNAPSHOTS}
    assert row_counts(upkeep) == [3]
    assert before.keys() < upkeep.stored().keys()


def test_a_remote_commit_that_only_seems_refused_keeps_its_files(tables):
    upkeep = create(tables, SCHEMA)
    for number in range(3):
        upkeep.table.append(rows([number]))
    faults = []

    def refuse_what_took_effect(method, path):  # As when a gateway sends a commit twice.
        if faults:
            return "403" if "/tables/" in path else None
        if is_commit(method, path):
            faults.append("409 after")
            return faults[0]
        return None

    with FaultyProxy(tables.server, refuse_what_took_effect) as proxy:
        remote = ["--table-bucket-arn", tables.arn, "--endpoint", proxy.url]
        tables.server.calve("maintain", ".".join(upkeep.table.name()), *remote, check=False)
    assert faults
    assert row_counts(upkeep) == [3]
    assert upkeep.ids() == [0, 1, 2]


def test_a_version_1_table_is_skipped_with_the_reason(tables):
    upkeep = create(tables, SCHEMA, properties={"format-version": "1"})
    upkeep.table.append(rows([1]))
    done = tables.server.calve("maintain", upkeep.name, check=False)
    assert done.returncode == 1
    assert "format version 1" in upkeep.status()[COMPACTION]["failureMessage"]


def test_records_expire_by_the_time_column(tables):
    upkeep = create(tables, SCHEMA)
    s3tables, table = upkeep.s3tables, upkeep.table
    arn = {"tableArn": s3tables.get_table(**upkeep.where)["tableARN"]}
    enabled = {"status": "enabled", "settings": {"days": 7}}
    assert s3tables.get_table_record_expiration_job_status(**arn)["status"] == "Disabled"
    with refused("BadRequestException", "calve.record-expiration.column"):
        s3tables.put_table_record_expiration_configuration(**arn, value=enabled)
    table.transaction().set_properties(
        {"calve.record-expiration.column": "at"}
    ).commit_transaction()
    with refused("BadRequestException", "days"):
        s3tables.put_table_record_expiration_configuration(**arn, value={"status": "enabled"})
    s3tables.put_table_record_expiration_configuration(**arn, value=enabled)
    assert s3tables.get_table_record_expiration_configuration(**arn)["configuration"] == enabled
    assert s3tables.get_table_record_expiration_job_status(**arn)["status"] == "NotYetRun"

    old, young = (datetime.now(UTC) - timedelta(days=days) for days in (7.1, 6.9))
    table.append(rows([0, 1], old))
    table.append(rows([2, 3], [old, young]))
    table.append(rows([4, 5], [old, None]))
    table.append(rows([6], young))
    upkeep.configure(COMPACTION, "disabled")
    assert upkeep.run()[RECORDS]["filesWritten"] == 2
    assert upkeep.ids() == [3, 5, 6]
    assert table.current_snapshot().summary.operation.value == "overwrite"
    metrics = s3tables.get_table_record_expiration_job_status(**arn)["metrics"]
    assert (metrics["deletedRecords"], metrics["deletedDataFiles"]) == (4, 3)
    assert upkeep.run()[RECORDS] == {"status": "Successful"}
