"""PyIceberg and DuckDB against the REST catalog, with no storage settings of their own."""

import os
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import pyarrow as pa
import pytest
from pyiceberg.exceptions import (
    BadRequestError,
    CommitFailedException,
    NamespaceNotEmptyError,
    NoSuchNamespaceError,
    NoSuchTableError,
    TableAlreadyExistsError,
)
from pyiceberg.transforms import BucketTransform, IdentityTransform
from pyiceberg.types import LongType, StringType

from support.channels import Pipeline
from support.errors import refused
from support.iceberg import Warehouse
from support.paths import ROOT
from support.readers import duckdb_catalog, rest_catalog
from support.server import eventually

SCHEMA = pa.schema([("id", pa.int32())])


@pytest.fixture(scope="module")
def lake(server):
    return Warehouse(server, region="eu-west-1")


@pytest.fixture(scope="module")
def catalog(lake):
    return lake.pyiceberg()


@pytest.fixture
def name(lake):
    return f"{lake.create_namespace()}.t"


def rows(*ids):
    return pa.table({"id": ids}, SCHEMA)


def ids_in(scan):
    return sorted(scan.to_arrow()["id"].to_pylist())


def test_the_example_sink(start_server):
    server = start_server()
    command = [sys.executable, ROOT / "examples" / "iceberg_sink.py", Warehouse(server).arn]
    output = subprocess.check_output(command, env=os.environ | server.env(), text=True)
    assert output.splitlines() == [
        "namespaces: []",
        "{'sensor': 'a', 'temperature': 20.5, 'line': None}",
        "{'sensor': 'b', 'temperature': 21.0, 'line': None}",
        "{'sensor': 'c', 'temperature': 19.5, 'line': 'north'}",
        "tables: []",
    ]
    assert not [name for name in server.stored_objects() if name.endswith((".parquet", ".avro"))]


def test_pyiceberg_raises_its_own_errors(catalog, name):
    with pytest.raises(NoSuchTableError):
        catalog.load_table(name)
    with pytest.raises(NoSuchNamespaceError):
        catalog.list_tables("missing")
    with pytest.raises(BadRequestError, match="Leave the location out"):
        catalog.create_table(name, SCHEMA, location="s3://mine/t")
    catalog.create_table(name, SCHEMA)
    with pytest.raises(TableAlreadyExistsError):
        catalog.create_table(name, SCHEMA)
    with pytest.raises(NamespaceNotEmptyError):
        catalog.drop_namespace(name.partition(".")[0])
    catalog.rename_table(name, f"{name}2")
    assert (catalog.table_exists(name), catalog.table_exists(f"{name}2")) == (False, True)


def test_schemas_partitions_and_sort_orders_evolve(lake, catalog, name):
    table = catalog.create_table(name, SCHEMA)
    table.append(rows(1, 2))
    with table.update_schema() as update:
        update.update_column("id", LongType()).add_column("kind", StringType())
    with table.update_spec() as update:
        update.add_identity("kind").add_field("id", BucketTransform(2))
    with table.update_sort_order() as update:
        update.desc("id", IdentityTransform())
    table.append(pa.table({"id": [2**40], "kind": ["x"]}))
    with table.update_spec() as update:
        update.remove_field("kind")
    with table.update_schema() as update:
        update.rename_column("kind", "sort")

    table = catalog.load_table(name)
    assert (len(table.schemas()), len(table.specs()), table.sort_order().order_id) == (3, 3, 1)
    assert ids_in(table.scan("sort = 'x'")) == [2**40]
    found = lake.duckdb().sql(f"SELECT id, sort FROM lake.{name} ORDER BY id").fetchall()
    assert found == [(1, None), (2, None), (2**40, "x")]


def test_branches_tags_time_travel_rollback_and_expiry(catalog, name):
    table = catalog.create_table(name, SCHEMA)
    table.append(rows(1))
    first = table.current_snapshot().snapshot_id
    table.manage_snapshots().create_tag(first, "v1").create_branch(first, "audit").commit()
    table.append(rows(2))
    second = table.current_snapshot().snapshot_id
    table.append(rows(3), branch="audit")

    table = catalog.load_table(name)
    assert ids_in(table.scan()) == [1, 2]
    assert ids_in(table.scan().use_ref("audit")) == [1, 3]
    assert ids_in(table.scan().use_ref("v1")) == ids_in(table.scan(snapshot_id=first)) == [1]
    table.manage_snapshots().rollback_to_snapshot(first).commit()
    table.maintenance.expire_snapshots().by_id(second).commit()
    table = catalog.load_table(name)
    assert ids_in(table.scan()) == [1]
    assert table.snapshot_by_id(second) is None


@pytest.mark.filterwarnings("ignore:No preferred file implementation")  # For the warehouse's ARN.
def test_a_staged_create_appears_with_its_rows(catalog, name):
    with catalog.create_table_transaction(name, SCHEMA) as transaction:
        transaction.append(rows(1, 2))
        assert not catalog.table_exists(name)
    table = catalog.load_table(name)
    assert ids_in(table.scan()) == [1, 2]

    catalog.drop_table(name)
    assert ids_in(catalog.register_table(name, table.metadata_location).scan()) == [1, 2]


def test_sixteen_pyiceberg_writers_lose_no_row(lake, catalog, name):
    catalog.create_table(name, SCHEMA)

    def append(number):
        while True:
            try:
                return catalog.load_table(name).append(rows(number))
            except CommitFailedException:
                continue

    with ThreadPoolExecutor(16) as pool:
        list(pool.map(append, range(16)))
    assert ids_in(catalog.load_table(name).scan()) == list(range(16))


@pytest.mark.parametrize("version", [2, 3])
def test_duckdb_writes_what_pyiceberg_reads(lake, catalog, name, version):
    duck = lake.duckdb()
    duck.sql(
        f"""CREATE TABLE lake.{name} (id INTEGER, tags VARCHAR[])
                WITH ('format-version' = '{version}');
            INSERT INTO lake.{name} SELECT range, ['a'] FROM range(5);
            DELETE FROM lake.{name} WHERE id = 1;
            UPDATE lake.{name} SET id = 40 WHERE id = 4"""
    )
    table = catalog.load_table(name)
    assert (table.format_version, ids_in(table.scan())) == (version, [0, 2, 3, 40])
    duck.sql(f"DROP TABLE lake.{name}")
    assert not catalog.table_exists(name)


def test_duckdb_changes_two_tables_in_one_transaction(lake, catalog, name):
    duck = lake.duckdb()
    duck.sql(
        f"""CREATE TABLE lake.{name}1 AS SELECT 1 AS id;
            CREATE TABLE lake.{name}2 AS SELECT 2 AS id;
            BEGIN;
            INSERT INTO lake.{name}1 VALUES (10);
            INSERT INTO lake.{name}2 VALUES (20);
            COMMIT"""
    )
    assert [ids_in(catalog.load_table(f"{name}{n}").scan()) for n in (1, 2)] == [[1, 10], [2, 20]]


def test_strict_mode_serves_clients_that_bring_their_own_keys(strict_server):
    lake = Warehouse(strict_server)
    name = f"{lake.create_namespace()}.t"
    catalog = lake.pyiceberg()
    catalog.create_table(name, SCHEMA)
    assert lake.duckdb().sql(f"SELECT count(*) FROM lake.{name}").fetchall() == [(0,)]
    with pytest.raises(BadRequestError, match="purge enabled"):
        catalog.drop_table(name)
    catalog.purge_table(name)


def test_a_channels_table_is_closed_to_others_until_the_channel_is_deleted(server):
    pipeline = Pipeline(server).to_table()
    tables = server.client("s3tables")
    key = {"tableBucketARN": pipeline.warehouse, "namespace": "app", "name": "events"}
    described = tables.get_table(**key)
    assert described["managedByService"] == "kinesis.amazonaws.com"
    tags = tables.list_tags_for_resource(resourceArn=described["tableARN"])["tags"]
    assert tags == {"TableName": "events"}

    def add_column():
        pipeline.table().update_schema().add_column("extra", StringType()).commit()

    message = "Updates to service managed tables are not allowed"
    version = {name: described[name] for name in ("versionToken", "metadataLocation")}
    for call, more in [
        (tables.rename_table, {"newName": "other"}),
        (tables.update_table_metadata_location, version),
        (tables.delete_table, {}),
    ]:
        with refused("BadRequestException", message):
            call(**key, **more)
    for change in (
        add_column,
        lambda: pipeline.catalog.rename_table("app.events", "app.other"),
        lambda: pipeline.catalog.drop_table("app.events"),
    ):
        with pytest.raises(BadRequestError, match=message):
            change()
    with pytest.raises(OSError, match="managed by kinesis"):
        pipeline.table().io.new_output(f"{described['warehouseLocation']}/x").create().close()

    pipeline.kinesis.delete_channel(ChannelARN=pipeline.channel["ChannelARN"])
    eventually(lambda: "managedByService" not in tables.get_table(**key))
    add_column()
    tables.delete_table(**key)


def test_the_warehouse_may_be_a_buckets_name(lake, name):
    catalog = rest_catalog(lake.server, lake.name, lake.region)
    catalog.create_table(name, SCHEMA).append(rows(1))
    duck = duckdb_catalog(lake.server, lake.name, lake.region)
    assert duck.sql(f"FROM lake.{name}").fetchall() == [(1,)]
