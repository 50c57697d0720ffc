"""How records and files are cut into rows, and what a break takes with it."""

import gzip
import hashlib
import json

import pyarrow as pa
import pytest

from support.shredding import object_of, shred

SCHEMA = object_of(["a"], a="integer", s="string")
BOM = b"\xef\xbb\xbf"


def zstd(data):
    return pa.compress(data, "zstd", asbytes=True)


def protobuf_field(number, data):
    length, size = b"", len(data)
    while size >= 0x80:
        length, size = length + bytes([size & 0x7F | 0x80]), size >> 7
    return bytes([number << 3 | 2]) + length + bytes([size]) + data


def kpl(*parts):
    message = protobuf_field(1, b"key")
    message += b"".join(protobuf_field(3, b"\x08\x00" + protobuf_field(3, part)) for part in parts)
    return b"\xf3\x89\x9a\xc2" + message + hashlib.md5(message).digest()


def outcome(result):
    return [row["a"] for row in result.rows], [(entry.line, entry.raw) for entry in result.bad]


# The text, the values of "a" that arrive, and the line and bytes of each bad row.
FORMS = [
    (b'{"a":1}\n{"a":2}\n', [1, 2], []),
    (BOM + b'\r\n {"a":1}\r\n\r\n\t{"a":2} ', [1, 2], []),
    (b'{"a":1}\n' + BOM + b'{"a":2}', [1, 2], []),
    (b'{"a":1}{"a":2} {"a":3}', [1, 2, 3], []),
    (b'{\n  "a": 1\n}\n{\n  "a" : 2\n}\n', [1, 2], []),
    (b'[{"a":1},{"a":2}]', [1, 2], []),
    (b'[\n {"a":1} ,\n {"a":2}\n]\n[]\n[{"a":3}]', [1, 2, 3], []),
    (b'[{"a":1},12,{"a":"x"},\n[],{"a":2}]', [1, 2], [(1, b"12"), (1, b'{"a":"x"}'), (2, b"[]")]),
    (b'{"a":1}\n{"a":\n{"a":2}\n{"a":3}\n', [1, 2, 3], [(2, b'{"a":')]),
    (b'{"a":"1\r\n{"a":2}\r\n', [2], [(1, b'{"a":"1')]),
    (
        b'[INFO] up\n2026-09 x\n{"a":1}\nnull\n',
        [1],
        [(1, b"[INFO] up"), (2, b"2026-09 x"), (4, b"null")],
    ),
    (b'{"a":1} oops\n{"a":2}', [1, 2], [(1, b"oops")]),
    (b'{"a":1}\n[{"a":2}\n{"a":3}\n', [1, 2, 3], [(2, b"")]),
    (b'{"a":1}\n{"a":2}\0\n{"a":3,"s":"cut', [1, 2], [(2, b"\0"), (3, b'{"a":3,"s":"cut')]),
    (b'{\n"a":1\n}\n{\n"a":x\n}\n{"a":3}\n', [1], [(4, b'{\n"a":x\n}\n{"a":3}')]),
    (b'{\n  "a": x\n}\n', [], [(1, b'{\n  "a": x\n}')]),
    (b'[\n{"a":1},\n{"a":x},\n{"a":3}\n]', [1], [(3, b'{"a":x},\n{"a":3}\n]')]),
    (b'[{"a":1} {"a":2}]', [1], [(1, b'{"a":2}]')]),
    (b'[{"a":1},]', [1], [(1, b"]")]),
    (b'[{"a":1}', [1], [(1, b"")]),
    (b'[{"a":1,"s":"\xff"},\n{"a":2}]', [2], [(1, b'{"a":1,"s":"\xff"}')]),
    (b'[{"a":1,"x":"\\ud800"},\n{"a":2}]', [2], [(1, b'{"a":1,"x":"\\ud800"}')]),
]


@pytest.mark.parametrize(("text", "values", "bad"), FORMS)
def test_a_record_and_a_file_in_any_pieces_agree(text, values, bad):
    assert outcome(shred([text], SCHEMA)) == (values, bad)
    for piece_bytes in (1, 7, 1000):
        assert outcome(shred([], SCHEMA, file=text, pieceBytes=piece_bytes)) == (values, bad)


@pytest.mark.parametrize("encoding", ["utf-16-le", "utf-16-be"])
def test_utf16_files(encoding):
    text = '\ufeff{"a":1,"s":"é😀"}\r\n{"a":2,"s":"\ud800"}\r\n{"a":3}'
    result = shred([], SCHEMA, file=text.encode(encoding, "surrogatepass"), pieceBytes=3)
    assert result.rows == [{"a": 1, "s": "é😀"}, {"a": 3, "s": None}]
    assert [entry.line for entry in result.bad] == [2]


def test_packed_records():
    one, two = b'{"a":1}', b'{"a":2}\n{"a":"x"}'
    records = [gzip.compress(two), zstd(one), kpl(one, zstd(two), one), gzip.compress(kpl(one))]
    result = shred(records, SCHEMA)
    assert [row["a"] for row in result.rows] == [2, 1, 1, 2, 1, 1]
    assert [(e.record, e.row, e.raw) for e in result.bad] == [
        (0, 1, b'{"a":"x"}'),
        (2, 2, b'{"a":"x"}'),
    ]


def test_records_with_nothing_to_read_are_rejected_whole():
    good = b'{"a":1}'
    bomb = zstd(b" " * (64 << 20) + good)
    records = [b"", b" \n", gzip.compress(good)[:-3], kpl(good)[:-1] + b"?", kpl(), bomb]
    result = shred([*records, b"[]", good], SCHEMA)
    assert [(entry.cause, entry.raw) for entry in result.bad] == [("payload", r) for r in records]
    assert "64 MiB" in result.bad[-1].detail
    assert len(result.rows) == 1


def test_strict_aws_takes_one_object():
    records = [b'{"a":1}{"a":2}', b'[{"a":1}]', BOM + b'{"a":1}', gzip.compress(b'{"a":1}'), b""]
    result = shred([*records, b' {"a":5}\n'], SCHEMA, strict=True)
    assert [entry.raw for entry in result.bad] == records
    assert [entry.cause for entry in result.bad[:2]] == ["payload", "not an object"]
    assert [row["a"] for row in result.rows] == [5]


def test_nesting_is_limited():
    def nested(depth):
        return '{"a":1,"s":' + "[" * (depth - 1) + "]" * (depth - 1) + "}"

    result = shred([nested(128), nested(129), "[" * 100_000], SCHEMA)
    assert len(result.rows) == 1
    assert ["limit of 128" in entry.detail for entry in result.bad] == [True, True]


def test_small_text_cannot_make_a_huge_batch():
    wide = object_of(**{f"c{i}": "boolean" for i in range(999)})
    schema = object_of(list={"type": "array", "items": wide})
    result = shred(["{}" * 9000, json.dumps({"list": [{}] * 9000})], schema)
    assert result.table.num_rows == 9000
    assert result.drains >= 2
    assert "limit of 8000000" in result.bad[0].detail
