"""Spark, DuckDB, PyIceberg and Calve each write tables, and all of them read the same rows."""

import json
import random
from decimal import Decimal
from types import SimpleNamespace

import pyarrow as pa
import pytest
from pyiceberg.transforms import BucketTransform
from pyiceberg.types import LongType, StringType

from support.channels import NAMESPACE, TABLE, Pipeline
from support.iceberg_files import (
    commit_deletes,
    data_files,
    equality_deletes,
    read_bytes,
    write_bytes,
)
from support.interop import attach
from support.parquet import json_rows
from support.server import unique
from support.table_tool import Tables

EVERY_READER = ("calve", "spark", "duckdb", "pyiceberg")
LINEAGE = "id, _row_id, _last_updated_sequence_number"


class Engines:
    """One table, as each engine reaches it. In their SQL it is {t}."""

    def __init__(self, spark, tables, namespace="db", name=None):
        self.tables = tables
        self.name = (namespace, name or unique())
        self.spark_session = spark
        self.spark_catalog = attach(spark, tables)
        self.connection = tables.duckdb()

    @property
    def table(self):
        return self.tables.catalog.load_table(self.name)

    def spark(self, *statements):
        name = ".".join([self.spark_catalog, *self.name])
        return [self.spark_session.sql(text.replace("{t}", name)) for text in statements][-1]

    def duckdb(self, *statements):
        name = ".".join(["lake", *self.name])
        return [self.connection.execute(text.replace("{t}", name)) for text in statements][-1]

    def read(self, reader, columns="*", where=None):
        query = f"SELECT {columns} FROM {{t}} WHERE {where or 'true'}"
        names = columns.split(", ")
        if reader == "calve":
            flags = ["--columns", ",".join(names)] * (columns != "*")
            rows = self.tables.scan(self.table, *flags, parse_float=Decimal)
        elif reader == "spark":
            rows = json_rows(self.spark(query).toArrow())
        elif reader == "duckdb":
            rows = json_rows(self.duckdb(query).to_arrow_table())
        else:
            rows = json_rows(self.table.scan(where or "true", names).to_arrow())
        return sorted(rows, key=lambda row: row["id"])

    def agreed(self, ids, readers=EVERY_READER, **query):
        """The rows that every reader gives."""
        first, *others = readers
        rows = self.read(first, **query)
        assert [row["id"] for row in rows] == list(ids)
        for reader in others:
            assert self.read(reader, **query) == rows, reader
        return rows

    def delete_formats(self):
        rows = self.spark("SELECT DISTINCT file_format FROM {t}.delete_files").collect()
        return {row[0] for row in rows}


@pytest.fixture(scope="module")
def tables(server):
    return Tables(server)


@pytest.fixture
def engines(spark, tables):
    return Engines(spark, tables)


def check_calve_rewrites(engines, ids, version):
    """Every engine then still reads the same rows, with the same lineage, and no deletes remain."""
    before = engines.agreed(ids)
    lineage = {"readers": ("calve", "spark", "duckdb"), "columns": LINEAGE}
    history = version == 3 and engines.agreed(ids, **lineage)
    engines.tables.rewrite(engines.table)
    assert engines.delete_formats() == set()
    assert engines.agreed(ids) == before
    if history:
        assert engines.agreed(ids, **lineage) == history


SPARK_ROWS = """
    SELECT id, CAST(id AS INT) AS small, concat('k', id % 2) AS kind, id % 3 = 0 AS flag,
        CAST(id / 4 AS FLOAT) AS ratio, CAST(id * 1.25 AS DECIMAL(9, 2)) AS price,
        date_add(DATE '1969-12-28', CAST(id AS INT)) AS day,
        timestamp_micros(id * 2000000001) AS instant,
        CAST(timestamp_micros(-id) AS TIMESTAMP_NTZ) AS wall, unhex(hex(id)) AS raw,
        IF(id % 4 = 1, NULL, named_struct('a', id, 'b', array(id, NULL))) AS nest,
        IF(id % 3 = 1, array(), array(named_struct('sku', concat('é', id)))) AS items,
        map(concat('m', id), array(id / 2)) AS lookup
    FROM range({start}, {end})"""


@pytest.mark.parametrize(("version", "deletes"), [(2, "PARQUET"), (3, "PUFFIN")])
def test_what_spark_writes(engines, version, deletes):
    engines.spark(
        f"""CREATE TABLE {{t}} USING iceberg PARTITIONED BY (kind) TBLPROPERTIES (
            'format-version' = {version},
            'write.delete.mode' = 'merge-on-read', 'write.update.mode' = 'merge-on-read')
            AS {SPARK_ROWS.format(start=0, end=8)}""",
        "DELETE FROM {t} WHERE id = 2",
        "ALTER TABLE {t} ALTER COLUMN small TYPE BIGINT",
        "ALTER TABLE {t} ALTER COLUMN ratio TYPE DOUBLE",
        "ALTER TABLE {t} ALTER COLUMN price TYPE DECIMAL(20, 2)",
        "ALTER TABLE {t} REPLACE PARTITION FIELD kind WITH hours(instant)",
        f"INSERT INTO {{t}} {SPARK_ROWS.format(start=8, end=12)}",
        "ALTER TABLE {t} RENAME COLUMN nest.a TO renamed",
        "ALTER TABLE {t} ADD COLUMN nest.added STRING FIRST",
        "ALTER TABLE {t} DROP COLUMN flag",
        "ALTER TABLE {t} ADD COLUMN flag STRING",
        "DELETE FROM {t} WHERE id IN (4, 9)",
        "UPDATE {t} SET flag = 'changed' WHERE id = 5",
    )
    assert engines.delete_formats() == {deletes}
    check_calve_rewrites(engines, [0, 1, 3, 5, 6, 7, 8, 10, 11], version)
    engines.spark("DELETE FROM {t} WHERE id = 6")
    rows = engines.agreed([0, 1, 3, 5, 7, 8, 10, 11])
    assert rows[3]["flag"] == "changed"
    assert rows[2]["nest"] == {"added": None, "renamed": 3, "b": [3, None]}


def test_deletes_from_before_and_after_an_upgrade(engines):
    engines.spark(
        """CREATE TABLE {t} USING iceberg PARTITIONED BY (bucket(2, id)) TBLPROPERTIES (
            'write.delete.mode' = 'merge-on-read', 'write.delete.granularity' = 'partition')
            AS SELECT id FROM range(8)""",
        "DELETE FROM {t} WHERE id IN (0, 3)",
        "ALTER TABLE {t} SET TBLPROPERTIES ('format-version' = 3)",
    )
    engines.tables.append(engines.table, pa.table({"id": [8, 9]}))
    engines.spark("DELETE FROM {t} WHERE id = 1")
    assert engines.delete_formats() == {"PARQUET", "PUFFIN"}
    check_calve_rewrites(engines, [2, 4, 5, 6, 7, 8, 9], 3)


def repacked_by_java(spark, contents):
    """An Avro file in snappy, which none of the Python tools here can write."""
    java, avro = spark._jvm.java, spark._jvm.org.apache.avro
    stream = java.io.ByteArrayInputStream(contents)
    source = avro.file.DataFileStream(stream, avro.generic.GenericDatumReader())
    packed = java.io.ByteArrayOutputStream()
    writer = avro.file.DataFileWriter(avro.generic.GenericDatumWriter())
    writer.setCodec(avro.file.CodecFactory.snappyCodec()).create(source.getSchema(), packed)
    writer.appendAllFrom(source, True)
    writer.close()
    return bytes(packed.toByteArray())


def test_manifests_in_snappy(engines):
    engines.spark("CREATE TABLE {t} USING iceberg AS SELECT id FROM range(3)")
    table = engines.table
    path = table.current_snapshot().manifests(table.io)[0].manifest_path
    write_bytes(table, path, repacked_by_java(engines.spark_session, read_bytes(table, path)))
    assert b"avro.codec\x0csnappy" in read_bytes(table, path)
    assert engines.tables.scan(table) == [{"id": i} for i in range(3)]


def test_equality_deletes(engines):
    engines.spark("CREATE TABLE {t} USING iceberg AS SELECT id, string(id % 3) AS k FROM range(6)")
    table = engines.table
    commit_deletes(table, equality_deletes(table, data_files(table)[0], k=["1"]))
    engines.spark("INSERT INTO {t} VALUES (7, '1')")
    engines.agreed([0, 2, 3, 5, 7], readers=("calve", "spark", "duckdb"))  # PyIceberg cannot.
    engines.tables.rewrite(engines.table)
    engines.agreed([0, 2, 3, 5, 7])


DUCKDB_ROWS = """
    SELECT i AS id, i::INT AS small, 'k' || i % 2 AS kind, (i * 1.25)::DECIMAL(9, 2) AS price,
        DATE '1969-12-28' + i::INT AS day, to_timestamp(i * 2000.5) AS instant,
        IF(i % 4 = 1, NULL, {{a: i, b: [i, NULL]}}) AS nest, [{{sku: 'é' || i}}] AS items,
        MAP {{'m' || i: [i / 2]}} AS lookup
    FROM range({start}, {end}) AS r(i)"""


@pytest.mark.parametrize(("version", "deletes"), [(2, "PARQUET"), (3, "PUFFIN")])
def test_what_duckdb_writes(engines, version, deletes):
    engines.duckdb(
        f"""CREATE TABLE {{t}} (id BIGINT, small INT, kind TEXT, price DECIMAL(9, 2), day DATE,
            instant TIMESTAMPTZ, nest STRUCT(a BIGINT, b BIGINT[]), items STRUCT(sku TEXT)[],
            lookup MAP(TEXT, DOUBLE[]))
            PARTITIONED BY (kind) WITH ('format-version' = {version})""",
        f"INSERT INTO {{t}} {DUCKDB_ROWS.format(start=0, end=8)}",
        "DELETE FROM {t} WHERE id = 2",
        "ALTER TABLE {t} ALTER COLUMN small TYPE BIGINT",
        f"INSERT INTO {{t}} {DUCKDB_ROWS.format(start=8, end=12)}",
        "ALTER TABLE {t} RENAME COLUMN price TO cost",
        "ALTER TABLE {t} ADD COLUMN note TEXT",
        "DELETE FROM {t} WHERE id IN (4, 9)",
        "UPDATE {t} SET note = 'changed' WHERE id = 5",
    )
    assert engines.delete_formats() == {deletes}
    check_calve_rewrites(engines, [0, 1, 3, 5, 6, 7, 8, 10, 11], version)
    engines.duckdb("DELETE FROM {t} WHERE id = 6")
    assert engines.agreed([0, 1, 3, 5, 7, 8, 10, 11])[3]["note"] == "changed"


def test_a_default_fills_old_rows(engines):
    engines.duckdb(
        "CREATE TABLE {t} (id BIGINT) WITH ('format-version' = 3)",
        "INSERT INTO {t} VALUES (1)",
        "ALTER TABLE {t} ADD COLUMN size INT DEFAULT 7",
        "INSERT INTO {t} VALUES (2, NULL)",
    )
    assert [row["size"] for row in engines.agreed([1, 2])] == [7, None]
    check_calve_rewrites(engines, [1, 2], 3)


def test_nanoseconds(engines):
    engines.duckdb(
        """CREATE TABLE {t} (id BIGINT, moment TIMESTAMP_NS) PARTITIONED BY (moment)
            WITH ('format-version' = 3)""",
    )
    moments = pa.array([-1, 1_700_000_000_123_456_789], pa.timestamp("ns"))
    engines.tables.append(engines.table, pa.table({"id": [1, 2], "moment": moments}))
    rows = engines.agreed([1, 2], readers=("calve", "duckdb"))  # The others lack the type.
    assert rows[1]["moment"] == "2023-11-14T22:13:20.123456789"
    engines.agreed([2], readers=["duckdb"], where="moment > '2000-01-01'")


@pytest.mark.parametrize("shredded", ["false", "true"])
def test_variants(engines, shredded):
    values = [{"a": 1, "b": [True, None, "x"]}, {"a": "text", "c": {"d": 2**40}}, 5, None]
    texts = ", ".join(f"({i}, '{json.dumps(value)}')" for i, value in enumerate(values))
    engines.spark(
        f"""CREATE TABLE {{t}} USING iceberg TBLPROPERTIES (
            'format-version' = 3, 'write.parquet.shred-variants' = {shredded})
            AS SELECT id, parse_json(text) AS v FROM VALUES {texts} AS given(id, text)"""
    )
    (path,) = engines.spark("SELECT file_path FROM {t}.files").first()
    bucket, key = path.removeprefix("s3://").split("/", 1)
    stored = engines.tables.server.client("s3").get_object(Bucket=bucket, Key=key)["Body"].read()
    assert (b"typed_value" in stored) == (shredded == "true")

    # PyIceberg cannot even load the table.
    table = SimpleNamespace(name=lambda: engines.name, refresh=lambda: None)
    assert [row["v"] for row in engines.tables.scan(table)] == values
    engines.tables.rewrite(table)
    in_spark = engines.spark("SELECT to_json(v) FROM {t} ORDER BY id").collect()
    in_duckdb = engines.duckdb("SELECT v::JSON FROM {t} ORDER BY id").fetchall()
    for rows in (in_spark, in_duckdb):
        assert [json.loads(row[0] or "null") for row in rows] == values


@pytest.mark.parametrize("version", ["1", "2"])  # It writes no V3.
def test_what_pyiceberg_writes(engines, version):
    def rows(ids, **more):
        nested = [
            {"nest": {"a": i, "b": [i, None]} if i % 3 else None, "lookup": [(f"m{i}", [i / 2])]}
            for i in ids
        ]
        listed = [
            {"id": i, "small": i, **each, **more} for i, each in zip(ids, nested, strict=True)
        ]
        return pa.Table.from_pylist(listed, table.schema().as_arrow())

    columns = {
        "id": pa.int64(),
        "small": pa.int32(),
        "nest": pa.struct({"a": pa.int64(), "b": pa.list_(pa.int64())}),
        "lookup": pa.map_(pa.string(), pa.list_(pa.float64())),
    }
    table = engines.tables.catalog.create_table(
        engines.name, pa.schema(columns), properties={"format-version": version}
    )
    table.append(rows(range(4)))
    table.update_spec().add_field("id", BucketTransform(2)).commit()
    with table.update_schema() as change:
        change.update_column("small", LongType()).add_column("note", StringType())
    table.append(rows(range(4, 8), note="later"))
    table.update_schema().rename_column("nest.a", "renamed").commit()
    table.delete("id = 5")
    assert engines.agreed([0, 1, 2, 3, 4, 6, 7])[1]["nest"] == {"renamed": 1, "b": [1, None]}


EVENTS = {
    "type": "object",
    "required": ["id"],
    "properties": {
        "id": {"type": "integer"},
        "ts": {"type": "string", "format": "date-time"},
        "kind": {"type": "string"},
        "score": {"type": "number"},
        "user": {
            "type": "object",
            "properties": {"tags": {"type": "array", "items": {"type": "string"}}},
        },
        "counts": {"type": "object", "additionalProperties": {"type": "integer"}},
    },
}


@pytest.mark.parametrize("version", ["2", "3"])
def test_what_a_channel_writes(server, spark, version):
    pipeline = Pipeline(server, EVENTS).to_table(
        partition=[("TIME_HOUR", "ts"), ("BUCKET_2", "id")], Tags={"calve:format-version": version}
    )
    rng = random.Random(version)
    events = [
        {
            "id": i,
            "ts": f"2026-09-02T{i % 3:02}:15:00Z",
            "kind": rng.choice(["view", "a rather long kind, é", None]),
            "score": Decimal(i) / 4,
            "user": rng.choice([None, {"tags": []}, {"tags": ["a", "b"]}]),
            "counts": {f"k{i % 5}": i},
        }
        for i in range(2000)
    ]
    for start in range(0, len(events), 200):  # Enough commits for manifests to be merged.
        pipeline.put([e | {"score": float(e["score"])} for e in events[start : start + 200]])
        pipeline.flush()

    engines = Engines(spark, Tables(server, pipeline.warehouse), NAMESPACE, TABLE)
    assert engines.table.format_version == int(version)
    assert engines.agreed(range(len(events))) == events
    filters = {
        "id = 1234": lambda e: e["id"] == 1234,
        "kind = 'a rather long kind, é'": lambda e: (e["kind"] or "").startswith("a "),
        "kind IS NULL AND score > 400": lambda e: e["kind"] is None and e["score"] > 400,
        "ts >= '2026-09-02T02:00:00+00:00'": lambda e: e["id"] % 3 == 2,
    }
    for where, holds in filters.items():
        engines.agreed([e["id"] for e in events if holds(e)], EVERY_READER[1:], where=where)
    if version == "3":
        lineage = engines.agreed(range(len(events)), ("calve", "spark", "duckdb"), columns=LINEAGE)
        assert len({row["_row_id"] for row in lineage} - {None}) == len(events)
