"""The limits on Parquet and Iceberg files that others wrote, each tried from both sides."""

import resource

import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from pyroaring import BitMap

from support.iceberg_files import (
    commit_deletes,
    deletion_vector,
    position_deletes,
    read_avro,
    read_bytes,
    write_avro,
    write_bytes,
)
from support.limits import GIB, KIB, MIB, Limit
from support.parquet import read_schema, rewrite
from support.table_tool import Refused, Tables


def cap_memory():
    """Runs in each reader's process. One that needs more is ended, which is no refusal."""
    resource.setrlimit(resource.RLIMIT_DATA, (GIB, GIB))


def read_footer(folder, size):
    schema = pa.schema({"a": pa.int8()})
    with pq.ParquetWriter(folder / "in", schema, store_schema=False) as writer:
        writer.add_key_value_metadata({"k": "x" * size})
    read_schema(folder / "in", preexec_fn=cap_memory)


def copy(folder, column, **style):
    pq.write_table(pa.table({"a": column}), folder / "in", compression="zstd", **style)
    rewrite(folder / "in", folder / "out", codec="zstd", preexec_fn=cap_memory)


def read_page(folder, size):
    stored_length = 4
    values = [bytes(MIB - stored_length)] * (size // MIB) + [bytes(size % MIB)]
    copy(folder, values, use_dictionary=False, write_statistics=False, data_page_size=2 * size)


def read_row(folder, size):
    """A dictionary makes the row far larger than any of its pages."""
    count = size // (64 * KIB)
    values = pa.DictionaryArray.from_arrays([0] * count, [bytes(64 * KIB)])
    copy(folder, pa.ListArray.from_arrays([0, count], values), store_schema=False)


PARQUET = [
    Limit(
        "Parquet files: Footer", 64 * MIB, "footer is over", read_footer, far=256 * MIB, slack=KIB
    ),
    Limit("Parquet files: Page", 128 * MIB, "page is over", read_page, far=GIB, slack=KIB),
    Limit("Parquet files: One row", 160 * MIB, "row is over", read_row, slack=MIB),
]


def one_row_table(tables, **options):
    table = tables.create(pa.schema({"a": pa.int64()}), **options)
    tables.append(table, pa.table({"a": [1]}, schema=table.schema().as_arrow()))
    return table


def scan(tables, table):
    assert tables.scan(table, preexec_fn=cap_memory) == [{"a": 1}]


def scan_until(tables, table, later_fault):
    """For a size that is only claimed: the scan has passed the limit if it gets to that fault."""
    with pytest.raises(Refused) as refusal:
        scan(tables, table)
    if later_fault not in str(refusal.value):
        raise refusal.value


def scan_with_list_field(tables, kind, value, **more):
    """Gives each record of a table's manifest list a field that readers pass over."""
    table = one_row_table(tables)
    location = table.current_snapshot().manifest_list
    records, schema, header = read_avro(table, location)
    schema["fields"].append({"name": "unknown", "type": kind, **more})
    write_avro(table, location, [each | {"unknown": value} for each in records], schema, header)
    scan(tables, table)


def read_block(tables, size):
    scan_with_list_field(tables, "bytes", bytes(size))


def read_deep_schema(tables, depth):
    """The list's own record is one of the levels."""
    kind = "int"
    for _ in range(depth - 1):
        kind = {"type": "array", "items": kind}
    scan_with_list_field(tables, kind, [])


def read_dense_schema(tables, tree_bytes):
    scan_with_list_field(tables, "int", 0, notes=[{}] * (tree_bytes // 516))


def read_long_list(tables, count):
    """An Avro file's blocks end with one marker, so a block can be repeated as it is."""
    table = one_row_table(tables)
    location = table.current_snapshot().manifest_list
    (listed,), schema, header = read_avro(table, location)
    listed |= {"manifest_path": f"{table.location()}/absent.avro"}
    write_avro(table, location, [listed], schema, header)
    stored = read_bytes(table, location)
    marker = stored[-16:]
    start, block, _ = stored.split(marker)
    write_bytes(table, location, start + marker + (block + marker) * count)
    scan_until(tables, table, "absent.avro")


def claim_rows(table, count):
    """Makes the manifest say so of the table's one file, and returns its description."""
    location = table.current_snapshot().manifests(table.io)[0].manifest_path
    (entry,), schema, header = read_avro(table, location)
    entry["data_file"]["record_count"] = count
    write_avro(table, location, [entry], schema, header)
    return entry["data_file"]


def read_vector(tables, size):
    """Each 65,536 rows that alternate take a bitmap of 8 KiB, and 8 bytes to list it."""
    table = one_row_table(tables, properties={"format-version": "3"})
    odd_rows = BitMap(range(1, 65536, 2))
    positions = BitMap.union(*(odd_rows.shift(i << 16) for i in range(size // (8 * KIB + 8))))
    commit_deletes(table, deletion_vector(table, claim_rows(table, positions.max() + 1), positions))
    scan_until(tables, table, "manifest says")


def read_rows_with_deletes(tables, count):
    table = one_row_table(tables)
    commit_deletes(table, position_deletes(table, (claim_rows(table, count), [5])))
    scan_until(tables, table, "manifest says")


# fmt: off
ICEBERG = [
    Limit("Iceberg files: Manifest or", 64 * MIB, "limit", read_block, slack=KIB),
    Limit("Iceberg files: Manifests in", 2**20, "lists more than", read_long_list, far=0),
    Limit("Iceberg files: Deletion vector", 64 * MIB, "vector of more", read_vector,
          far=256 * MIB, slack=16 * KIB),
    Limit("Iceberg files: Rows in", 2**32 - 1, "deletes and more", read_rows_with_deletes),
    Limit("Iceberg files: Avro schema", 32, "deep", read_deep_schema, far=100),
    Limit("Catalog: The same once parsed", 64 * MIB, "once parsed", read_dense_schema,
          far=0, slack=100 * KIB),
]
# fmt: on

LIMITS = PARQUET + ICEBERG


@pytest.mark.parametrize("limit", PARQUET, ids=str)
def test_a_limit_on_parquet(tmp_path, limit):
    limit.check(tmp_path)


@pytest.mark.parametrize("limit", ICEBERG, ids=str)
def test_a_limit_on_iceberg_files(server, limit):
    limit.check(Tables(server))
