"""Calve reads, and rewrites, tables that PyIceberg and fastavro made."""

import json

import pyarrow as pa
import pytest
from pydantic import ValidationError
from pyiceberg.partitioning import PartitionField, PartitionSpec
from pyiceberg.schema import Schema
from pyiceberg.transforms import BucketTransform, IdentityTransform
from pyiceberg.types import IntegerType, LongType, NestedField, StringType, StructType

from support.iceberg_files import (
    commit_deletes,
    data_files,
    deletion_vector,
    equality_deletes,
    parquet_bytes,
    position_deletes,
    read_avro,
    read_bytes,
    write_avro,
    write_bytes,
)
from support.table_tool import Refused, Tables

SCHEMA = Schema(NestedField(1, "id", IntegerType()), NestedField(2, "kind", StringType()))
BY_KIND = PartitionSpec(PartitionField(2, 1000, IdentityTransform(), "kind"))
V3 = {"format-version": "3"}
LINEAGE = ("--columns", "id,_row_id,_last_updated_sequence_number")


@pytest.fixture(scope="module")
def warehouse(server):
    return Tables(server)


def rows(ids, kind="a"):
    return pa.table({"id": ids, "kind": [kind] * len(ids)}, schema=SCHEMA.as_arrow())


def by_id(found):
    return sorted(found, key=lambda row: row["id"])


@pytest.fixture
def ids_in(warehouse):
    return lambda table: sorted(row["id"] for row in warehouse.scan(table))


@pytest.mark.parametrize("version", ["1", "2"])
@pytest.mark.parametrize("codec", ["null", "gzip", "zstd"])  # Snappy needs Java.
def test_every_version_and_codec_is_read(warehouse, version, codec):
    properties = {"format-version": version, "write.avro.compression-codec": codec}
    table = warehouse.create(SCHEMA, BY_KIND, properties=properties)
    assert warehouse.scan(table) == []
    table.append(pa.concat_tables([rows([1, 2]), rows([3], None)]))
    table.delete("id = 2")
    assert by_id(warehouse.scan(table)) == [{"id": 1, "kind": "a"}, {"id": 3, "kind": None}]


def test_a_snapshot_with_inline_manifests_is_read_and_built_upon(warehouse, ids_in):
    table = warehouse.create(SCHEMA, properties={"format-version": "1"})
    table.update_spec().add_identity("kind").commit()
    table.append(rows([1, 2]))
    metadata = json.loads(read_bytes(table, table.metadata_location))
    (snapshot,) = metadata["snapshots"]
    manifests, _, _ = read_avro(table, snapshot.pop("manifest-list"))
    snapshot["manifests"] = [manifest["manifest_path"] for manifest in manifests]
    metadata["format-version"] = 2
    metadata["last-sequence-number"] = 0
    location = f"{table.location()}/metadata/inline.metadata.json"
    write_bytes(table, location, json.dumps(metadata).encode())
    s3tables = warehouse.s3tables
    named = {"tableBucketARN": warehouse.arn, "namespace": "db", "name": table.name()[1]}
    token = s3tables.get_table(**named)["versionToken"]
    s3tables.update_table_metadata_location(**named, versionToken=token, metadataLocation=location)
    assert ids_in(table) == [1, 2]

    # PyIceberg cannot load a table that has such a snapshot.
    with pytest.raises(ValidationError, match="manifest-list"):
        warehouse.append(table, rows([3]))
    assert ids_in(table) == [1, 2, 3]


def test_old_files_take_the_new_schema(warehouse):
    table = warehouse.create(SCHEMA, BY_KIND)
    table.append(rows([1]))
    first = table.current_snapshot().snapshot_id
    with table.update_spec() as spec:
        spec.remove_field("kind").add_field("id", BucketTransform(2))
    with table.update_schema() as change:
        change.update_column("id", LongType()).rename_column("kind", "sort")
        change.add_column("more", StructType(NestedField(9, "x", LongType())))
    newer = {"id": 2**40, "sort": "b", "more": {"x": 7}}
    table.append(pa.Table.from_pylist([newer], table.schema().as_arrow()))

    expected = [{"id": 1, "sort": "a", "more": None}, newer]
    assert warehouse.scan(table) == expected
    assert warehouse.scan(table, "--snapshot", first) == [{"id": 1, "kind": "a"}]
    assert warehouse.scan(table, "--columns", "more.x") == [{"more": None}, {"more": {"x": 7}}]
    with pytest.raises(Refused, match="no column 'more.y'"):
        warehouse.scan(table, "--columns", "more.y")
    warehouse.rewrite(table)
    assert by_id(table.scan().to_arrow().to_pylist()) == expected


def test_an_imported_file_is_read_by_name_and_by_its_partition(warehouse):
    mapping = [{"field-id": 1, "names": ["id", "number"]}, {"field-id": 2, "names": ["kind"]}]
    table = warehouse.create(
        SCHEMA, BY_KIND, properties={"schema.name-mapping.default": json.dumps(mapping)}
    )
    table.append(rows([0, 0], "from the partition"))
    imported = pa.table({"number": pa.array([5, 6], pa.int32())})
    write_bytes(table, data_files(table)[0]["file_path"], parquet_bytes(imported))
    assert warehouse.scan(table) == [{"id": i, "kind": "from the partition"} for i in (5, 6)]


def test_position_deletes_hit_their_own_files(warehouse, ids_in):
    table = warehouse.create(SCHEMA)
    for start in (0, 20000, 40000):
        table.append(rows(range(start, start + 20000)))
    first, second, _ = data_files(table)
    commit_deletes(
        table,
        position_deletes(table, (first, range(8192)), (second, [0, 19999])),
        position_deletes(table, (first, [1, 9000])),
    )
    expected = sorted(set(range(8192, 60000)) - {9000, 20000, 39999})
    assert ids_in(table) == expected
    assert sorted(table.scan().to_arrow()["id"].to_pylist()) == expected

    warehouse.rewrite(table)
    assert [
        m.content for m in table.current_snapshot().manifests(table.io) if m.has_added_files()
    ] == [0]
    assert table.current_snapshot().summary["removed-position-deletes"] == "8196"
    assert [task.delete_files for task in table.scan().plan_files()] == [set()]
    assert sorted(table.scan().to_arrow()["id"].to_pylist()) == expected


def test_equality_deletes_hit_older_rows_of_their_partition(warehouse, ids_in):
    table = warehouse.create(SCHEMA, BY_KIND)
    table.append(rows([1, 2, None], "a"))
    table.append(rows([1, 3, 4], "b"))
    in_a, in_b = data_files(table)
    commit_deletes(
        table,
        equality_deletes(table, in_a, id=[1, None]),
        equality_deletes(table, in_b, id=[3, 4], kind=["b", "not b"]),
    )
    table.append(rows([1], "a"))
    assert ids_in(table) == [1, 1, 2, 4]
    assert warehouse.scan(table, "--columns", "kind") == [{"kind": kind} for kind in "abba"]
    warehouse.rewrite(table)
    assert sorted(table.scan().to_arrow()["id"].to_pylist()) == [1, 1, 2, 4]


def test_unpartitioned_equality_deletes_reach_every_spec_and_outlive_their_column(warehouse):
    table = warehouse.create(SCHEMA, BY_KIND)
    table.append(rows([1, 2]))
    table.update_spec().remove_field("kind").commit()
    table.append(rows([1], "b"))
    commit_deletes(table, equality_deletes(table, data_files(table)[1], id=[1]))
    table.update_schema().delete_column("id").commit()
    assert warehouse.scan(table) == [{"kind": "a"}]


def test_more_equality_deletes_than_fit_in_memory(warehouse, ids_in):
    table = warehouse.create(SCHEMA)
    table.append(rows([-1, 0, 200_000, 399_999, 400_000]))
    commit_deletes(table, equality_deletes(table, data_files(table)[0], id=range(400_000)))
    assert ids_in(table) == [-1, 400_000]


def test_a_rewrite_applies_vectors_and_keeps_row_ids(warehouse):
    table = warehouse.create(SCHEMA, properties=V3)
    warehouse.append(table, rows(range(10000)))
    warehouse.append(table, rows([10000, 10001]))
    commit_deletes(table, deletion_vector(table, data_files(table)[0], range(1, 9999)))
    expected = [
        {"id": i, "_row_id": i, "_last_updated_sequence_number": 1 + i // 10000}
        for i in (0, 9999, 10000, 10001)
    ]
    assert len(table.scan().to_arrow()) == len(expected)
    assert warehouse.scan(table, *LINEAGE) == expected
    warehouse.rewrite(table)
    assert warehouse.scan(table, *LINEAGE) == expected
    assert [task.delete_files for task in table.scan().plan_files()] == [set()]


@pytest.mark.parametrize("kind", ["position", "equality", "vector"])
def test_a_rewrite_gives_way_to_deletes(warehouse, ids_in, kind):
    table = warehouse.create(SCHEMA, properties=V3 if kind == "vector" else {})
    warehouse.append(table, rows([1, 2]))
    (target,) = data_files(table)
    deletes = {
        "position": lambda: position_deletes(table, (target, [0])),
        "equality": lambda: equality_deletes(table, target, id=[1]),
        "vector": lambda: deletion_vector(table, target, [0]),
    }
    with pytest.raises(Refused, match="deletes of .* changed"), warehouse.rewriting(table):
        commit_deletes(table, deletes[kind]())
    assert ids_in(table) == [2]


def test_a_rewrite_moves_no_row_into_the_reach_of_deletes(warehouse, ids_in):
    table = warehouse.create(SCHEMA)
    table.append(rows([1]))
    table.update_spec().add_identity("kind").commit()
    with pytest.raises(Refused, match="arrived while"), warehouse.rewriting(table):
        table.append(rows([1, 2]))
        commit_deletes(table, equality_deletes(table, data_files(table)[1], id=[1]))
    assert ids_in(table) == [1, 2]


def test_a_rewrite_gives_way_to_new_row_ids(warehouse):
    table = warehouse.create(SCHEMA)
    table.append(rows([1]))
    upgrade = {"action": "upgrade-format-version", "format-version": 3}
    with pytest.raises(Refused, match="given row ids"), warehouse.rewriting(table):
        path = f"/namespaces/db/tables/{table.name()[1]}"
        assert (
            warehouse.rest("POST", path, {"requirements": [], "updates": [upgrade]}).status == 200
        )
        warehouse.append(table, rows([2]))


def test_a_rewrite_keeps_what_came_meanwhile(warehouse, ids_in):
    table = warehouse.create(SCHEMA, BY_KIND)
    table.append(rows([1, 2]))
    with warehouse.rewriting(table):
        table.append(rows([3, 4], "b"))
        commit_deletes(table, equality_deletes(table, data_files(table)[1], id=[3]))
    assert ids_in(table) == [1, 2, 4]
    newest = table.current_snapshot().manifests(table.io)[0]
    (entry,) = newest.fetch_manifest_entry(table.io)
    assert (entry.sequence_number, entry.file_sequence_number) == (1, 4)


@pytest.mark.parametrize("victim", ["list", "manifest", "data", "vector"])
def test_damage_names_the_file(warehouse, victim):
    table = warehouse.create(SCHEMA, properties=V3)
    warehouse.append(table, rows([1, 2]))
    (data,) = data_files(table)
    vector = deletion_vector(table, data, [0])
    commit_deletes(table, vector)
    snapshot = table.current_snapshot()
    location = {
        "list": snapshot.manifest_list,
        "manifest": snapshot.manifests(table.io)[0].manifest_path,
        "data": data["file_path"],
        "vector": vector["file_path"],
    }[victim]
    whole = read_bytes(table, location)
    for contents in (b"", whole[:20], whole[:30] + bytes(len(whole) - 30)):
        write_bytes(table, location, contents)
        with pytest.raises(Refused, match=location):
            warehouse.scan(table)
    table.io.delete(location)
    with pytest.raises(Refused, match=location):
        warehouse.scan(table)


def test_other_formats_are_refused_by_name(warehouse):
    table = warehouse.create(SCHEMA)
    table.append(rows([1]))
    path = table.current_snapshot().manifests(table.io)[0].manifest_path
    entries, schema, header = read_avro(table, path)
    entries[0]["data_file"]["file_format"] = "ORC"
    write_avro(table, path, entries, schema, header)
    with pytest.raises(Refused, match="format ORC"):
        warehouse.scan(table)
    write_avro(table, path, entries, schema, header, codec="bzip2")
    with pytest.raises(Refused, match="codec 'bzip2'"):
        warehouse.scan(table)
