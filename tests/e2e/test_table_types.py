"""Geometry, geography and unknown columns through a table: created, written, rewritten, scanned."""

import base64
import io
import struct

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from support.iceberg_files import data_files, read_bytes
from support.server import unique
from support.table_tool import Tables

TYPES = {"id": "long", "shape": "geometry", "place": "geography", "nothing": "unknown"}


def point(x, y):
    return struct.pack("<BIdd", 1, 1, x, y)


ROWS = pa.table(
    {"id": [1, 2, 3], "shape": [point(1, 2), None, point(-3, 4)], "place": [point(5, 6)] * 3}
)


@pytest.fixture(scope="module")
def tables(server):
    return Tables(server)


def create(tables, types):
    name = unique()
    fields = [{"name": column, "type": kind} for column, kind in types.items()]
    tables.s3tables.create_table(
        tableBucketARN=tables.arn,
        namespace="db",
        name=name,
        format="ICEBERG",
        metadata={"iceberg": {"schema": {"fields": fields}, "properties": {"format-version": "3"}}},
    )
    return name


def test_the_catalog_keeps_the_reference_system_as_given(tables):
    name = create(tables, {"place": "GEOGRAPHY(EPSG:4269, karney)"})
    metadata = tables.rest("GET", f"/namespaces/db/tables/{name}").json()["metadata"]
    assert metadata["schemas"][0]["fields"][0]["type"] == "geography(EPSG:4269, karney)"


def test_values_survive_a_write_and_a_rewrite(tables):
    table = tables.catalog.load_table(("db", create(tables, TYPES)))
    tables.append(table, ROWS)
    scanned = tables.scan(table)
    shapes = [row["shape"] and base64.b64decode(row["shape"]) for row in scanned]
    assert shapes == ROWS["shape"].to_pylist()
    assert [(row["id"], row["nothing"]) for row in scanned] == [(1, None), (2, None), (3, None)]
    tables.rewrite(table)
    assert tables.scan(table) == scanned

    (file,) = data_files(table)
    stored = pq.ParquetFile(io.BytesIO(read_bytes(table, file["file_path"])))
    assert "nothing" not in stored.schema_arrow.names
    assert stored.read(ROWS.column_names).to_pylist() == ROWS.to_pylist()
    assert str(stored.schema[2].logical_type).startswith("Geography")
    # Engines take a shape's bounds for the corners of a box, so those of its bytes would hide rows.
    for bounds in (file["lower_bounds"], file["upper_bounds"]):
        assert {bound["key"] for bound in bounds}.isdisjoint({2, 3, 4})
    assert {x["key"]: x["value"] for x in file["null_value_counts"]}[2] == 1
