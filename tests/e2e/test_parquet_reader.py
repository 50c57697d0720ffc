"""Calve reads what other Parquet writers write, and refuses what is damaged."""

import json
import random
from datetime import date
from decimal import Decimal

import duckdb
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from support.parquet import (
    Refused,
    field_with_id,
    json_rows,
    random_table,
    read_rows,
    read_schema,
    rewrite,
    run_tool,
)
from support.paths import public_data

ENCODINGS = {
    "BOOLEAN": ["PLAIN", "RLE"],
    "INT32": ["PLAIN", "DELTA_BINARY_PACKED", "BYTE_STREAM_SPLIT"],
    "INT64": ["PLAIN", "DELTA_BINARY_PACKED", "BYTE_STREAM_SPLIT"],
    "FLOAT": ["PLAIN", "BYTE_STREAM_SPLIT"],
    "DOUBLE": ["PLAIN", "BYTE_STREAM_SPLIT"],
    "BYTE_ARRAY": ["PLAIN", "DELTA_LENGTH_BYTE_ARRAY", "DELTA_BYTE_ARRAY"],
    "FIXED_LEN_BYTE_ARRAY": ["PLAIN", "DELTA_BYTE_ARRAY", "BYTE_STREAM_SPLIT"],
}
CODECS = ["none", "snappy", "gzip", "brotli", "lz4", "zstd"]
VARIANTS = [
    {"a": 1, "b": {"c": "text", "d": [1, 2, None]}},
    {"a": "not a number", "b": {"c": "x" * 100, "e": True}, "rare": 2**40},
    {"a": 3, "b": {"d": []}},
    {"a": None, "b": 7},
    {},
    [1, "two", {"three": 3}],
    "alone",
]


@pytest.fixture
def path(tmp_path):
    return tmp_path / "input.parquet"


def write_in_random_style(rng, table, path, codec):
    style = {
        "compression": codec,
        "data_page_version": rng.choice(["1.0", "2.0"]),
        "data_page_size": rng.choice([100, 2000, 1 << 20]),
        "write_batch_size": 50,
        "row_group_size": rng.choice([700, 1 << 20]),
        "dictionary_pagesize_limit": rng.choice([300, 1 << 20]),
        "store_decimal_as_integer": rng.random() < 0.5,
        "store_schema": False,
    }
    pq.write_table(table, path, **style)
    if rng.random() < 0.6:
        leaves = pq.ParquetFile(path).schema
        encodings = {leaf.path: rng.choice(ENCODINGS[leaf.physical_type]) for leaf in leaves}
        pq.write_table(table, path, use_dictionary=False, column_encoding=encodings, **style)


def struct(*fields):
    return {"type": "struct", "fields": list(fields)}


def column(field_id, name, kind, required=False, **more):
    more = {key.replace("_", "-"): value for key, value in more.items()}
    return {"id": field_id, "name": name, "type": kind, "required": required, **more}


def list_of(element_id, element):
    return {"type": "list", "element-id": element_id, "element": element, "element-required": False}


def write_variants(path):
    with duckdb.connect(config={"autoinstall_known_extensions": False}) as db:
        db.execute("create table t (n int, text json)")
        db.executemany("insert into t values (?, ?)", list(enumerate(map(json.dumps, VARIANTS))))
        query = "select text::variant as v from t order by n"
        db.execute(f"copy ({query}) to '{path}' (compression uncompressed)")


def test_reads_the_public_test_files():
    paths = sorted(public_data("parquet-testing").glob("*.parquet"))
    assert paths
    for path in paths:
        table = pq.read_table(path, coerce_int96_timestamp_unit="us")
        assert read_rows(path) == json_rows(table), path.name


@pytest.mark.parametrize("seed", range(36))
def test_reads_random_tables_from_pyarrow(path, seed):
    rng = random.Random(seed)
    table = random_table(rng, rng.choice([1, 40, 1500]))
    write_in_random_style(rng, table, path, CODECS[seed % len(CODECS)])
    limits = {
        "batch_rows": rng.choice([0, 1, 33]),
        "batch_bytes": rng.choice([0, 2000]),
        "read_ahead_bytes": rng.choice([0, 1, 5000]),
    }
    assert read_rows(path, **limits) == json_rows(table)


@pytest.mark.parametrize("version", ["V1", "V2"])
def test_reads_duckdb_files(path, version):
    query = """select i, i * 0.25 as exact, i / 7 as real, 'n' || i as name, uuid() as id,
                      [{'a': i % 3}, null] as items, map {'k': i::varchar} as pairs,
                      make_timestamp(i * 1000003) as at, if(i % 5 = 0, null, i % 2 = 0) as flag
               from range(5000) numbers(i)"""
    with duckdb.connect(config={"autoinstall_known_extensions": False}) as db:
        db.execute(f"copy ({query}) to '{path}' (parquet_version {version})")
    assert read_rows(path) == json_rows(pq.read_table(path))


def test_reads_types_that_iceberg_lacks(path):
    table = pa.table(
        {
            "byte": pa.array([-128, 127], pa.int8()),
            "u32": pa.array([0, 2**32 - 1], pa.uint32()),
            "u64": pa.array([0, 2**64 - 1], pa.uint64()),
            "half": pa.array([-1.5, 6e-8], pa.float32()).cast(pa.float16()),
            "millis": pa.array([-1, 10**12], pa.timestamp("ms", "UTC")),
            "clock": pa.array([1, 86_399_999], pa.time32("ms")),
            "nothing": pa.nulls(2),
        }
    )
    pq.write_table(table, path)
    assert read_rows(path) == json_rows(table)
    types = [field["type"] for field in read_schema(path)["fields"]]
    assert types == ["int", "long", "decimal(20, 0)", "float", "timestamptz", "time", "unknown"]


def test_reads_int96_in_either_unit(path):
    table = pa.table({"t": pa.array([-1], pa.timestamp("ns"))})
    pq.write_table(table, path, use_deprecated_int96_timestamps=True)
    assert read_rows(path) == [{"t": "1969-12-31T23:59:59.999999"}]
    wanted = struct(column(1, "t", "timestamptz_ns"))
    assert read_rows(path, schema=wanted) == [{"t": "1969-12-31T23:59:59.999999999Z"}]


def test_rebuilds_shredded_variants(path):
    write_variants(path)
    assert any("typed_value" in leaf.path for leaf in pq.ParquetFile(path).schema)
    assert read_rows(path, batch_rows=3) == [{"v": value} for value in VARIANTS]


def test_projects_by_id_and_promotes(path):
    fields = [
        field_with_id("a", pa.int32(), 1),
        field_with_id("b", pa.float32(), 2, nullable=False),
        field_with_id("c", pa.decimal128(5, 2), 3),
        field_with_id("d", pa.date32(), 4),
        field_with_id("dropped", pa.string(), 5),
    ]
    values = [[-7], [0.5], [Decimal("-1.25")], [date(2026, 9, 2)], ["old"]]
    pq.write_table(pa.table(values, schema=pa.schema(fields)), path)
    wanted = struct(
        column(4, "a", "timestamp_ns"),
        column(3, "b", "decimal(30, 2)"),
        column(2, "c", "double"),
        column(1, "d", "long", required=True),
        column(6, "dropped", "string"),
    )
    assert read_rows(path, schema=wanted) == [
        {"a": "2026-09-02T00:00:00", "b": Decimal("-1.25"), "c": 0.5, "d": -7, "dropped": None}
    ]


@pytest.mark.parametrize(
    ("wanted", "complaint"),
    [
        (column(1, "n", "int"), "its field n is of type long, which cannot be read as int"),
        (column(1, "n", list_of(2, "long")), "cannot be read as list"),
        (column(1, "n", "long", required=True), "column n: it has a null where a value is"),
        (column(2, "m", "long", required=True), "it lacks the required field m"),
    ],
)
def test_refuses_what_does_not_fit_the_schema(path, wanted, complaint):
    stored = pa.schema([field_with_id("n", pa.int64(), 1)])
    pq.write_table(pa.table([[1, None]], schema=stored), path)
    with pytest.raises(Refused, match=f"{path.name}: .*{complaint}"):
        read_rows(path, schema=struct(wanted))


def test_fills_missing_fields_at_any_depth(path):
    old = field_with_id("old", pa.list_(field_with_id("element", pa.int32(), 4)), 3)
    items = field_with_id("items", pa.list_(field_with_id("element", pa.struct([old]), 2)), 1)
    values = [None, [], [None, {"old": [1, 2, 3]}, {"old": None}]]
    pq.write_table(pa.table([values], schema=pa.schema([items])), path)
    element = struct(
        column(5, "level", "int", required=True, initial_default=9),
        column(6, "tags", list_of(7, "string")),
        column(8, "box", struct(column(9, "w", "string", initial_default="x")), initial_default={}),
    )
    wanted = struct(
        column(1, "items", list_of(2, element)),
        column(10, "place", struct(column(11, "region", "string", initial_default="none"))),
        column(12, "absent", struct(column(13, "n", "int", initial_default=1))),
    )
    filled = {"level": 9, "tags": None, "box": {"w": "x"}}
    assert read_rows(path, schema=wanted, constants=[{"id": 11, "value": "eu"}]) == [
        {"items": items, "place": {"region": "eu"}, "absent": None}
        for items in [None, [], [None, filled, filled]]
    ]


def test_matches_files_without_ids_by_mapping_or_name(path):
    pq.write_table(pa.table({"Old": [1], "items": [[{"x": 2}]]}), path)
    wanted = struct(
        column(1, "old", "long"), column(2, "things", list_of(3, struct(column(4, "y", "long"))))
    )
    element = {"field-id": 3, "names": ["element"], "fields": [{"field-id": 4, "names": ["x"]}]}
    mapping = json.dumps([{"field-id": 2, "names": ["things", "items"], "fields": [element]}])
    assert read_rows(path, schema=wanted) == [{"old": 1, "things": None}]
    assert read_rows(path, schema=wanted, name_mapping=mapping) == [
        {"old": None, "things": [{"y": 2}]}
    ]


def test_batches_stay_small_when_a_dictionary_expands(path, tmp_path):
    text = pa.DictionaryArray.from_arrays([0] * 2000 + [1] * 500, ["short", "x" * 100_000])
    pq.write_table(pa.table({"n": range(2500), "text": text}), path, store_schema=False)
    summary = rewrite(path, tmp_path / "out.parquet", batch_bytes=1 << 20)
    assert summary["largest_batch_bytes"] < 3 << 20
    assert pq.read_table(tmp_path / "out.parquet").equals(pq.read_table(path))


def test_checks_page_checksums(path):
    table = pa.table({"text": ["precious"]})
    pq.write_table(table, path, compression="none", write_page_checksum=True)
    path.write_bytes(path.read_bytes().replace(b"precious", b"previous", 1))
    with pytest.raises(Refused, match=f"{path.name}: column text: .* does not match its checksum"):
        read_rows(path)


@pytest.mark.parametrize(
    ("contents", "complaint"),
    [
        (b"", "too short"),
        (b"{'not': 'parquet'}", "does not end as a Parquet file does"),
        (b"PAR1\xff\xff\xff\x7fPAR1", "footer is longer than the file"),
        (b"PARE\0\0\0\0PARE", "encrypted"),
        (b"PAR1" + b"\x1c" * 9999 + (9999).to_bytes(4, "little") + b"PAR1", "footer is malformed"),
    ],
    ids=range(5),
)
def test_refuses_what_is_not_parquet(path, contents, complaint):
    path.write_bytes(contents)
    with pytest.raises(Refused, match=f"{path.name}: .*{complaint}"):
        read_rows(path)


@pytest.mark.parametrize("seed", range(12))
def test_damage_gives_an_error_that_names_the_file(path, seed):
    rng = random.Random(seed)
    if seed == 0:
        write_variants(path)
    else:
        write_in_random_style(rng, random_table(rng, 40), path, rng.choice(["none"] * 9 + CODECS))
    assert int(run_tool("damage", path, seed=seed, rounds=500)) > 100
