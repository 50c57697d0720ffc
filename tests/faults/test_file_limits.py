"""The limits on Parquet and Iceberg files that others wrote, each tried from both sides."""

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from support.iceberg_files import read_avro, write_avro
from support.limits import KIB, MIB, Limit
from support.parquet import read_schema, rewrite
from support.table_tool import Tables


def read_footer(folder, size):
    schema = pa.schema({"a": pa.int8()})
    with pq.ParquetWriter(folder / "in", schema, store_schema=False) as writer:
        writer.add_key_value_metadata({"k": "x" * size})
    read_schema(folder / "in")


def copy(folder, column, **style):
    pq.write_table(pa.table({"a": column}), folder / "in", compression="zstd", **style)
    rewrite(folder / "in", folder / "out", codec="zstd")


def read_page(folder, size):
    copy(folder, [bytes(size)], use_dictionary=False, write_statistics=False)


def read_row(folder, size):
    """A dictionary makes the row far larger than any of its pages."""
    count = size // (64 * KIB)
    values = pa.DictionaryArray.from_arrays([0] * count, [bytes(64 * KIB)])
    copy(folder, pa.ListArray.from_arrays([0, count], values), store_schema=False)


PARQUET = [
    Limit("Parquet files: Footer", 64 * MIB, "footer is over", read_footer, far=0, slack=KIB),
    Limit("Parquet files: Page", 128 * MIB, "page is over", read_page, far=0, slack=KIB),
    Limit("Parquet files: One row", 160 * MIB, "row is over", read_row, slack=MIB),
]


def scan_with_list_field(tables, kind, value, **more):
    """Gives each record of a table's manifest list a field that readers pass over."""
    table = tables.create(pa.schema({"a": pa.int64()}))
    table.append(pa.table({"a": [1]}))
    location = table.current_snapshot().manifest_list
    records, schema, header = read_avro(table, location)
    schema["fields"].append({"name": "unknown", "type": kind, **more})
    write_avro(table, location, [each | {"unknown": value} for each in records], schema, header)
    assert tables.scan(table) == [{"a": 1}]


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


# fmt: off
ICEBERG = [
    Limit("Iceberg files: Manifest or", 64 * MIB, "limit", read_block, far=0, slack=KIB),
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
