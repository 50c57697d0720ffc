"""Other readers get from Calve's Parquet files exactly what went in."""

import io
import json
import math
import random
import uuid

import duckdb
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq
import pytest

from support.parquet import json_rows, json_value, random_table, read_rows, read_schema, rewrite


@pytest.fixture
def db():
    with duckdb.connect(config={"autoinstall_known_extensions": False, "threads": 1}) as opened:
        yield opened


@pytest.fixture
def source(tmp_path):
    return tmp_path / "source.parquet"


@pytest.fixture
def target(tmp_path):
    return tmp_path / "target.parquet"


def chunks_of(path):
    group = pq.read_metadata(path).row_group(0)
    return {group.column(i).path_in_schema: group.column(i) for i in range(group.num_columns)}


def leaf_values(array):
    """The values of each leaf under an Arrow array, without nulls."""
    array = array.drop_null()
    if pa.types.is_struct(array.type):
        return [values for member in array.flatten() for values in leaf_values(member)]
    if pa.types.is_map(array.type):
        pair = pa.struct([array.type.key_field, array.type.item_field])
        return leaf_values(array.cast(pa.list_(pair)))
    return leaf_values(array.flatten()) if pa.types.is_list(array.type) else [array]


def assert_metrics_match(summary, table, path):
    footer = pq.read_metadata(path)
    groups = [footer.row_group(i) for i in range(footer.num_row_groups)]
    assert (summary["rows"], summary["size"]) == (table.num_rows, path.stat().st_size)
    starts = [group.column(0) for group in groups]
    assert summary["splits"] == [c.dictionary_page_offset or c.data_page_offset for c in starts]
    leaves = [values for column in table.columns for values in leaf_values(column.combine_chunks())]
    for index, (metrics, values) in enumerate(zip(summary["leaves"], leaves, strict=True)):
        chunks = [group.column(index) for group in groups]
        assert metrics["size"] == sum(chunk.total_compressed_size for chunk in chunks)
        assert metrics["values"] == sum(chunk.num_values for chunk in chunks)
        assert metrics["nulls"] == sum(chunk.statistics.null_count for chunk in chunks)
        assert metrics["values"] - metrics["nulls"] == len(values)
        numbers = values.filter(pc.invert(pc.is_null(values, nan_is_null=True)))
        assert metrics["nans"] == len(values) - len(numbers)
        assert {key: metrics[key] for key in ("min", "max")} == json_value(pc.min_max(numbers))


def assert_same_in_duckdb(db, source, target):
    as_text = "select t::varchar from read_parquet(?) t"
    expected = db.execute(as_text, [str(source)]).fetchall()
    assert db.execute(as_text, [str(target)]).fetchall() == expected


@pytest.mark.parametrize("seed", range(100, 132))
def test_random_tables_read_back_in_pyarrow_and_duckdb(db, source, target, seed):
    rng = random.Random(seed)
    table = random_table(rng, rng.choice([1, 130, 2500]))
    pq.write_table(table, source, store_schema=False)
    summary = rewrite(
        source,
        target,
        codec=["zstd", "snappy", "gzip", "none"][seed % 4],
        classic_encodings=rng.random() < 0.2,
        batch_rows=rng.choice([0, 100]),
        row_group_bytes=rng.choice([0, 20_000]),
        group_per_batch=rng.random() < 0.2,
    )
    written = pq.read_table(target, page_checksum_verification=True)
    assert written.schema.equals(pq.read_schema(source), check_metadata=True)  # With field ids.
    assert json_rows(written) == read_rows(target) == json_rows(table)
    assert_same_in_duckdb(db, source, target)
    assert_metrics_match(summary, table, target)


def test_each_kind_of_data_gets_its_encoding(db, source, target):
    rng = random.Random(1)
    count = 150_000
    table = pa.table(
        {
            "time": pa.array([i // 3 * 1000 for i in range(count)], pa.timestamp("us")),
            "noise": [rng.getrandbits(63) for _ in range(count)],
            "id": [rng.randbytes(12) for _ in range(count)],
            "country": rng.choices(["JP", "US", None], k=count),
            "turns": ["same"] * 40_000 + [f"new {i}" for i in range(count - 40_000)],
            "late": [None] * 70_000 + [[i, i % 7] for i in range(count - 70_000)],
        }
    )
    pq.write_table(table, source, store_schema=False)
    summary = rewrite(source, target)
    assert pq.read_table(target, page_checksum_verification=True).equals(table)
    assert_same_in_duckdb(db, source, target)
    assert_metrics_match(summary, table, target)
    chunks = chunks_of(target)
    assert all(chunk.has_offset_index for chunk in chunks.values())
    encodings = {name: set(chunk.encodings) - {"RLE"} for name, chunk in chunks.items()}
    assert encodings["time"] == encodings["noise"] == {"DELTA_BINARY_PACKED"}
    assert encodings["id"] == {"DELTA_LENGTH_BYTE_ARRAY"}
    assert encodings["country"] == {"PLAIN", "RLE_DICTIONARY"}
    assert chunks["turns"].has_dictionary_page

    rewrite(source, target, classic_encodings=True)
    for chunk in chunks_of(target).values():
        assert set(chunk.encodings) <= {"PLAIN", "RLE", "RLE_DICTIONARY"}
        assert chunk.has_column_index


def test_no_column_index_leads_into_the_middle_of_a_delta_page(source, target):
    """Spark's own vectorised reader would return wrong numbers from there."""
    numbers = range(70_000)
    columns = {
        "counter": numbers,
        "same_pages": [str(n % 5) for n in numbers],
        "shorter_pages": [f"{n:040d}" for n in numbers],
    }
    pq.write_table(pa.table(columns), source)
    rewrite(source, target)
    assert [chunk.has_column_index for chunk in chunks_of(target).values()] == [True, True, False]


def test_statistics_hold_for_long_strings_zeros_and_nans(source, target):
    long_texts = ["a" + "東" * 30, "z" * 62 + "ÿ" * 9]
    pq.write_table(pa.table({"text": long_texts, "zero": [0.0, 0.0], "odd": [1, math.nan]}), source)
    summary = rewrite(source, target)
    text, zero, odd = (chunk.statistics for chunk in chunks_of(target).values())
    assert (text.min, text.max) == ("a" + "東" * 21, "z" * 61 + "{")
    assert [summary["leaves"][0][key] for key in ("min", "max")] == long_texts
    assert (math.copysign(1, zero.min), math.copysign(1, zero.max)) == (-1, 1)
    assert not odd.has_min_max


def read_varint(stream):
    byte = stream.read(1)[0]
    return byte if byte < 0x80 else byte - 0x80 + (read_varint(stream) << 7)


def read_thrift(stream, kind=12):
    """Thrift's compact protocol, with structs as dicts by field id. PyArrow hides page indexes."""
    if kind <= 3:
        return stream.read(1)[0]
    if kind <= 6:
        zigzag = read_varint(stream)
        return zigzag >> 1 ^ -(zigzag & 1)
    if kind == 8:
        return stream.read(read_varint(stream))
    if kind == 9:
        count, item = divmod(stream.read(1)[0], 16)
        return [
            read_thrift(stream, item) for _ in range(count if count < 15 else read_varint(stream))
        ]
    fields, number = {}, 0
    while header := stream.read(1)[0]:
        step, kind = divmod(header, 16)
        number = number + step if step else read_thrift(stream, 4)
        fields[number] = kind == 1 if kind <= 2 else read_thrift(stream, kind)
    return fields


def test_the_page_index_describes_each_page(source, target):
    count = 100_000
    columns = {
        "rising": [None] * 40_000 + [f"{i:06d}" for i in range(count - 40_000)],
        "falling": [f"{(count - i) // 999:06d}" for i in range(count)],
        "lists": [[str(i * 7919 % 100_003), None] for i in range(count)],
    }
    pq.write_table(pa.table(columns), source)
    rewrite(source, target)
    data = target.read_bytes()

    def struct_at(offset):
        stream = io.BytesIO(data[offset:])
        return read_thrift(stream), stream.tell()

    footer, _ = struct_at(-8 - int.from_bytes(data[-8:-4], "little"))
    for chunk, rows, order in zip(footer[4][0][1], columns.values(), [1, 2, 0], strict=True):
        (offsets, offsets_size), (bounds, bounds_size) = struct_at(chunk[4]), struct_at(chunk[6])
        assert (offsets_size, bounds_size, bounds[4]) == (chunk[5], chunk[7], order)
        ends = [page[3] for page in offsets[1][1:]] + [count]
        assert len(ends) > 2
        for i, (page, end) in enumerate(zip(offsets[1], ends, strict=True)):
            entries = rows[page[3] : end]
            if isinstance(entries[0], list):
                entries = [entry for row in entries for entry in row]
            values = [entry.encode() for entry in entries if entry is not None]
            header, header_size = struct_at(page[1])
            assert (header_size + header[3], header[5][1]) == (page[2], len(entries))
            assert (bounds[1][i] == 1, bounds[5][i]) == (not values, len(entries) - len(values))
            assert bounds[2][i] == min(values, default=b"")
            assert bounds[3][i] == max(values, default=b"")


def test_memory_is_bounded_by_the_row_group(source, target):
    rng = random.Random(2)
    pq.write_table(pa.table({"noise": [rng.randbytes(1000) for _ in range(20_000)]}), source)
    summary = rewrite(source, target, row_group_bytes=1 << 20, batch_rows=100)
    assert len(summary["splits"]) > 10
    assert summary["most_held_bytes"] < 5 << 20


def test_a_file_may_have_no_rows(source, target):
    table = pa.table({"n": pa.array([], pa.int64())})
    pq.write_table(table, source)
    assert rewrite(source, target)["splits"] == []
    assert pq.read_table(target).equals(table)


def test_types_of_format_version_3(db, source, target):
    point = bytes.fromhex("0101000000000000000000f03f0000000000000040")
    query = "select $1::blob as shape, $1::blob as place, $2::uuid as id, $3::json::variant as v"
    identifier, document = uuid.uuid4(), {"a": [1, "b"]}
    db.execute(f"copy ({query}) to '{source}'", [point, identifier, json.dumps(document)])
    types = {
        "shape": "geometry",
        "place": "geography(srid:4269, karney)",
        "id": "uuid",
        "v": "variant",
        "nothing": "unknown",
    }
    fields = [
        {"id": number, "name": name, "type": kind, "required": False}
        for number, (name, kind) in enumerate(types.items(), 1)
    ]
    rewrite(source, target, schema={"type": "struct", "fields": fields})
    assert read_schema(target)["fields"] == fields[:-1]
    logical = [str(leaf.logical_type) for leaf in pq.ParquetFile(target).schema]
    assert logical[0].startswith("Geometry")
    assert logical[1] == "Geography(crs=srid:4269, algorithm=karney)"
    found = db.execute("select shape::varchar, id, v::json from read_parquet(?)", [str(target)])
    assert found.fetchall() == [("POINT (1 2)", identifier, '{"a":[1,"b"]}')]
