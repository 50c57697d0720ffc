"""`calve convert`, with PyArrow reading what it writes."""

import base64
import gzip
import json
import os
import stat
from datetime import UTC, datetime, timedelta

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from support.paths import public_data
from support.server import run_calve
from support.shredding import object_of

ROWS = [{"id": i, "name": f"né {i}", "tags": ["a"] * (i % 3)} for i in range(30_000)]
LINES = "".join(json.dumps(row, ensure_ascii=False) + "\n" for row in ROWS)
SCHEMA = object_of(["id"], id="integer", name="string", tags={"items": {"type": "string"}})


@pytest.fixture
def convert(tmp_path):
    (tmp_path / "schema.json").write_text(json.dumps(SCHEMA))

    def run(data, *flags, schema=("--schema", "schema.json"), output="out.parquet", **options):
        (tmp_path / "in.json").write_bytes(data.encode() if isinstance(data, str) else data)
        return run_calve("convert", *schema, *flags, "in.json", output, cwd=tmp_path, **options)

    return run


def read_rows(folder):
    return pq.read_table(folder / "out.parquet").to_pylist()


FORMS = {
    "lines": lambda: LINES,
    "windows": lambda: "\ufeff" + LINES.replace("\n", "\r\n\r\n"),
    "utf-16": lambda: LINES.encode("utf-16"),
    "capitals": lambda: LINES.replace('"id"', '"ID"'),
    "back to back": lambda: LINES.replace("\n", ""),
    "pretty": lambda: "\n".join(json.dumps(row, indent=2) for row in ROWS),
    "array": lambda: json.dumps(ROWS),
    "pretty array": lambda: json.dumps(ROWS, indent=1),
    "gzip": lambda: gzip.compress(LINES.encode(), 1),
    "zstd": lambda: pa.compress(LINES.encode(), "zstd", asbytes=True),
}


@pytest.mark.parametrize("form", FORMS)
def test_every_form_gives_the_same_rows_with_or_without_a_schema(convert, tmp_path, form):
    data = FORMS[form]()
    assert "Wrote 30000 rows" in convert(data).stderr
    assert read_rows(tmp_path) == ROWS
    convert(data, schema=())
    assert read_rows(tmp_path) == ROWS


@pytest.mark.parametrize("flags", [("--schema", "schema.json"), (), ("--threads", 2)])
def test_standard_input(convert, tmp_path, flags):
    run_calve("convert", *flags, "-", "out.parquet", input=LINES.encode(), cwd=tmp_path)
    assert read_rows(tmp_path) == ROWS


@pytest.mark.parametrize(("name", "stored"), [("snappy", "SNAPPY"), ("NONE", "UNCOMPRESSED")])
def test_compression(convert, tmp_path, name, stored):
    convert(LINES, "--compression", name)
    assert pq.read_metadata(tmp_path / "out.parquet").row_group(0).column(1).compression == stored


@pytest.mark.parametrize("pack", [str, lambda text: gzip.compress(text.encode(), 1)])
def test_threads_keep_rows_and_bad_rows_in_order(convert, tmp_path, pack):
    count, bad = 75_000, (40_000, 74_000)
    ids = ['"x"' if i in bad else i for i in range(count)]
    data = pack("".join(f'{{"id":{i},"name":"{"n" * 1000}"}}\n' for i in ids))
    convert(data, "--threads", 3, "--bad-rows", "bad.jsonl")
    written = pq.ParquetFile(tmp_path / "out.parquet")
    assert written.num_row_groups == 3
    assert written.read(["id"])["id"].to_pylist() == [i for i in range(count) if i not in bad]
    lines = (tmp_path / "bad.jsonl").read_text().splitlines()
    assert [json.loads(line)["line"] for line in lines] == [i + 1 for i in bad]
    assert "line 40001" in convert(data, "--threads", 3, check=False).stderr


def test_a_bad_row_stops_it_and_leaves_the_old_output(convert, tmp_path):
    (tmp_path / "out.parquet").write_text("old")
    done = convert(LINES + '\n{"id":12.5}\n', check=False)
    assert done.returncode == 1
    assert 'in.json, line 30002, field "id": 12.5 is not a whole number' in done.stderr
    assert (tmp_path / "out.parquet").read_text() == "old"
    assert sorted(os.listdir(tmp_path)) == ["in.json", "out.parquet", "schema.json"]


def test_bad_rows_are_set_aside_and_dropped_keys_named(convert, tmp_path):
    done = convert(b'{"id":1,"other":2}\n{}\n{"id":"\xff"}\n', "--bad-rows", "bad.jsonl")
    assert 'schema does not have: "other"' in done.stderr
    missing, garbled = map(json.loads, (tmp_path / "bad.jsonl").read_text().splitlines())
    assert missing == {
        "line": 2,
        "file": "in.json",
        "cause": "missing field",
        "field": "id",
        "detail": "the field is required, and is absent",
        "row": "{}",
    }
    assert base64.b64decode(garbled["rawData"]) == b'{"id":"\xff"}'
    assert [row["id"] for row in read_rows(tmp_path)] == [1]


def test_reading_resumes_after_a_row_that_is_too_long(convert, tmp_path):
    data = '{"id":1}\n{"id":2,"name":"' + "x" * (65 << 20) + '"}\n{"id":3}\n'
    assert "line 2: " in (stopped := convert(data, check=False).stderr)
    assert "64 MiB" in stopped
    convert(data, "--bad-rows", "/dev/null")
    assert [row["id"] for row in read_rows(tmp_path)] == [1, 3]


def test_an_empty_input_gives_an_empty_file_with_the_umasks_mode(convert, tmp_path):
    convert("", umask=0o027)
    assert pq.read_table(tmp_path / "out.parquet").column_names == ["id", "name", "tags"]
    assert stat.S_IMODE((tmp_path / "out.parquet").stat().st_mode) == 0o640


@pytest.mark.parametrize(
    ("data", "flags", "options", "message"),
    [
        ("", (), {"schema": ()}, "give --schema"),
        ("// rows\n[]", (), {"schema": ()}, "JSON has no comments"),
        ('{\n "id": 1,\n}', (), {}, 'at "}", on line 3 of the row: a value is missing, or there'),
        ("{'id': 1}", (), {}, "byte 2 of the row: JSON's strings are in double quotes"),
        ("", (), {"schema": ("--schema", "none.json")}, "none.json"),
        ("", ("--compression", "lzo"), {}, "zstd, snappy, gzip or none"),
        ("", ("--threads", 0), {}, "--threads"),
        ("", (), {"output": "./in.json"}, "would overwrite in.json"),
        ("", ("--bad-rows", "schema.json"), {}, "would overwrite schema.json"),
        ("", (), {"output": "no/out.parquet"}, "cannot create no/out.parquet"),
        (gzip.compress(b'{"id":1}')[:-9], (), {}, "in.json: "),
    ],
)
def test_refusals(convert, tmp_path, data, flags, options, message):
    done = convert(data, *flags, **options, check=False)
    assert done.returncode != 0
    assert message in done.stderr
    assert sorted(os.listdir(tmp_path)) == ["in.json", "schema.json"]


@pytest.mark.parametrize("has_schema", [True, False])
def test_earthquakes_value_for_value(tmp_path, has_schema):
    source = public_data("earthquakes.jsonl")
    flags = ["--schema", public_data("earthquakes.schema.json")] if has_schema else []
    run_calve("convert", *flags, source, tmp_path / "out.parquet")
    expected = [json.loads(line) for line in source.read_text().splitlines()]
    for row in expected:
        properties = row["properties"]
        properties["magtype"] = properties.pop("magType")
        for name in ("time", "updated") if has_schema else ():
            properties[name] = datetime(1970, 1, 1, tzinfo=UTC) + timedelta(
                milliseconds=properties[name]
            )
    assert read_rows(tmp_path) == expected
