"""Writes the fuzzers' first inputs: seeds.py FOLDER.

A function seeds the target of its name, whose first comment says what its input is made of.
"""

import base64
import datetime
import decimal
import gzip
import hashlib
import io
import json
import shutil
import struct
import sys
from pathlib import Path

import fastavro
import pyarrow as pa
import pyarrow.parquet as pq

HERE = Path(__file__).resolve().parent


def text(value):
    return json.dumps(value, separators=(",", ":")).encode()


def to_cbor(value):
    def head(major, count):
        return bytes([major << 5 | count]) if count < 24 else bytes([major << 5 | 24, count])

    match value:
        case bytes():
            return head(2, len(value)) + value
        case str():
            return head(3, len(value.encode())) + value.encode()
        case list():
            return head(4, len(value)) + b"".join(map(to_cbor, value))
        case _:
            return head(5, len(value)) + b"".join(to_cbor(k) + to_cbor(v) for k, v in value.items())


def shredder():
    row = {"b": True, "i": -7, "l": 2**53, "f": 1.5, "d": -2.5e-3, "dec": 12345.6789}
    row |= {"day": "2026-09-02", "t": "04:15:00.25", "ts": "2026-09-02 04:15:00"}
    row |= {"tz": "2026-09-02T04:15:00.123Z", "ns": "2026-09-02T04:15:00.123456789+09:00"}
    row |= {"s": 'café "東京" 😀\n', "u": "123e4567-e89b-12d3-a456-426614174000", "fix": "YWJj"}
    row |= {"bin": "AAE=", "v": {"a": [1, 2.5, None, "x"]}, "m": {"x": 1, "y": None}}
    row |= {"items": [{"id": 1, "tags": ["a", None]}, None, {"id": 2, "tags": []}]}
    loose = {"S": 5, "l": "12", "tz": 1788322500, "b": "true", "items": [{}], "new": {"k": [1]}}
    lines = b"\n".join([text(row), json.dumps(row, ensure_ascii=False).encode(), text(loose)])
    message = b"\x0a\x01k\x1a\x0b\x08\x00\x1a\x07" + b'{"i":1}'
    aggregate = b"\xf3\x89\x9a\xc2" + message + hashlib.md5(message).digest()
    forms = [text(row), lines, text([row, loose]), gzip.compress(lines, mtime=0), aggregate]
    forms += [text(loose).decode().encode("utf-16"), b'{"i":1}{"i":\n{"i":2}']
    forms += [text({key: value}) for key, value in row.items()]
    return [bytes([switches]) + form for switches in (0, 1, 2, 4, 8) for form in forms]


def schema():
    properties = {
        "Id": {"type": "integer", "minimum": 0, "maximum": 100},
        "at": {"type": "string", "format": "date-time"},
        "kind": {"type": "string", "enum": ["a", "b"]},
        "price": {"type": ["number", "null"], "multipleOf": 0.01},
        "place": {"$ref": "#/definitions/place"},
        "tags": {"type": "array", "items": {"type": "string", "format": "uuid"}},
        "counts": {"type": "object", "additionalProperties": {"type": "integer"}},
        "either": {"anyOf": [{"type": "string"}, {"type": "boolean"}]},
        "both": {"allOf": [{"$ref": "#/definitions/place"}, {"required": ["town"]}]},
        "anything": {},
    }
    place = {"type": "object", "properties": {"town": {"type": "string"}}}
    whole = {"type": "object", "properties": properties, "definitions": {"place": place}}
    record = {"Id": 1, "kind": "a", "place": {"town": "Oslo"}, "counts": {"a": 1}, "either": True}
    schemas = [whole | {"required": ["Id"]}]
    schemas += [whole | {"properties": {name: rule}} for name, rule in properties.items()]
    return [
        bytes([switches]) + text(s) + b"\0" + text(record)
        for switches in (0, 1, 2)
        for s in schemas
    ]


def put_records():
    for switches, encode, data in [
        (0, text, lambda raw: base64.b64encode(raw).decode()),
        (1, to_cbor, bytes),
    ]:
        records = [
            {"Data": data(bytes(range(size))), "PartitionKey": f"key{size}"} for size in (0, 1, 130)
        ]
        records[1]["ExplicitHashKey"] = str(2**127)
        yield bytes([switches]) + encode({"StreamName": "s", "Records": records})
        yield bytes([switches | 2]) + encode({"StreamARN": "arn", **records[1]})


def parquet():
    numbers = range(20)
    moment = datetime.datetime(2026, 9, 2)
    columns = {
        "flag": pa.array([n % 3 == 0 or None for n in numbers]),
        "int": pa.array([n * n for n in numbers], pa.int32()),
        "long": pa.array([n << 40 for n in numbers]),
        "real": pa.array([n / 3 for n in numbers]),
        "text": pa.array([f"word{n % 4}" if n % 5 else None for n in numbers]),
        "price": pa.array([decimal.Decimal(n) / 4 for n in numbers], pa.decimal128(9, 2)),
        "time": pa.array([moment] * 20, pa.timestamp("ms")),
        "list": pa.array([[{"a": n, "b": ["x"] * (n % 3)}] * (n % 3) for n in numbers]),
        "map": pa.array([[("k", n)] for n in numbers], pa.map_(pa.string(), pa.int8())),
    }
    plain = {"use_dictionary": False}
    cases = [(name, options) for name in columns for options in ({}, {"data_page_version": "2.0"})]
    cases += [(name, plain) for name in columns]
    cases += [("text", {"compression": c}) for c in ("snappy", "zstd", "gzip", "lz4", "brotli")]
    cases += [("time", {"use_deprecated_int96_timestamps": True})]
    cases += [
        (name, plain | {"column_encoding": {name: encoding}})
        for name, encoding in [
            ("int", "DELTA_BINARY_PACKED"),
            ("long", "DELTA_BINARY_PACKED"),
            ("text", "DELTA_LENGTH_BYTE_ARRAY"),
            ("text", "DELTA_BYTE_ARRAY"),
            ("real", "BYTE_STREAM_SPLIT"),
        ]
    ]
    for name, options in cases:
        out = io.BytesIO()
        settings = {"compression": "none", "store_schema": False, "write_statistics": False}
        pq.write_table(pa.table({name: columns[name]}), out, 12, **settings | options)
        yield out.getvalue()


def avro_record(name, *fields):
    """The schema and a value, from each field's id, type and value."""
    members = [
        {"name": f"f{number}", "field-id": number, "type": kind} for number, kind, _ in fields
    ]
    values = {f"f{number}": value for number, _, value in fields}
    return {"type": "record", "name": name, "fields": members}, values


def avro_list(kind, value):
    return ["null", {"type": "array", "items": kind}], [value, value]


def avro():
    def optional(number, kind, value):
        return number, ["null", kind], value

    summary = avro_record("summary", (509, "boolean", True), optional(510, "bytes", b"a"))
    counts = [(number, "int", 1) for number in (502, 504, 505, 506, 517)]
    longs = [(number, "long", 2) for number in (501, 503, 512, 513, 514, 515, 516)]
    listed = avro_record(
        "list", (500, "string", "s3://b/m"), *counts, *longs, (507, *avro_list(*summary))
    )

    fixed = {"type": "fixed", "name": "four", "size": 4}
    partition = avro_record(
        "partition",
        optional(1000, "string", "a"),
        optional(1001, "int", 5),
        optional(1002, fixed, b"abcd"),
    )
    data_file = avro_record(
        "file",
        (134, "int", 0),
        (100, "string", "s3://b/d.parquet"),
        (101, "string", "PARQUET"),
        (102, *partition),
        (103, "long", 10),
        (104, "long", 999),
        (109, *avro_list(*avro_record("count", (119, "int", 1), (120, "long", 10)))),
        (125, *avro_list(*avro_record("bound", (126, "int", 1), (127, "bytes", b"a")))),
        (132, *avro_list("long", 4)),
        (135, *avro_list("int", 1)),
        optional(142, "long", None),
        (999, {"type": "map", "values": "double"}, {"unknown": 1.5}),
    )
    entry = avro_record(
        "entry", (0, "int", 1), optional(1, "long", 7), optional(3, "long", None), (2, *data_file)
    )
    for kind, value in (listed, entry):
        for codec in ("null", "deflate"):
            out = io.BytesIO()
            fastavro.writer(out, kind, [value, value], codec, sync_marker=b"m" * 16)
            yield out.getvalue()


def puffin():
    start = b"\xd1\xd3\x39\x64" + struct.pack("<QI", 1, 0)
    yield b"\x03" + start + struct.pack("<IIHHI3H", 12346, 1, 0, 2, 16, 1, 7, 500)
    yield b"\x64" + start + struct.pack("<IBHHHHH", 12347, 1, 1, 99, 1, 40, 99)
    yield b"\x00" + start + struct.pack("<IIHHI", 12346, 1, 0, 8191, 16) + b"\x01" * 8192


def metadata():
    def column(number, kind, **more):
        return {"id": number, "name": f"c{number}", "required": False, "type": kind, **more}

    def snapshot(number):
        return {
            "snapshot-id": number,
            "sequence-number": number,
            "timestamp-ms": 1800000000000,
            "manifest-list": "s3://b/t/list.avro",
            "summary": {"operation": "append"},
            "first-row-id": 10 * number,
            "added-rows": 10,
        }

    items = {"type": "list", "element-id": 4, "element-required": True, "element": "decimal(9,2)"}
    fields = [column(1, "int"), column(2, "timestamptz"), column(3, items)]
    grown = [column(1, "long"), column(5, "string", **{"write-default": "x"})]
    hour = {"source-id": 2, "field-id": 1000, "name": "hour", "transform": "hour"}
    bucket = {"source-id": 1, "name": "bucket", "transform": "bucket[16]"}
    order = {
        "source-id": 1,
        "transform": "identity",
        "direction": "asc",
        "null-order": "nulls-last",
    }
    table = {
        "table-uuid": "123e4567-e89b-12d3-a456-426614174000",
        "location": "s3://b/t",
        "last-sequence-number": 1,
        "last-updated-ms": 1800000000000,
        "last-column-id": 4,
        "next-row-id": 20,
        "schemas": [{"type": "struct", "schema-id": 0, "fields": fields}],
        "current-schema-id": 0,
        "partition-specs": [{"spec-id": 0, "fields": [hour]}],
        "default-spec-id": 0,
        "last-partition-id": 1000,
        "sort-orders": [{"order-id": 0, "fields": []}],
        "default-sort-order-id": 0,
        "properties": {"a": "b"},
        "current-snapshot-id": 1,
        "snapshots": [snapshot(1)],
        "snapshot-log": [{"snapshot-id": 1, "timestamp-ms": 1800000000000}],
    }
    commits = [
        {
            "add-snapshot": {"snapshot": snapshot(2)},
            "set-snapshot-ref": {"ref-name": "main", "type": "branch", "snapshot-id": 2},
            "remove-snapshots": {"snapshot-ids": [1]},
        },
        {
            "add-schema": {"schema": {"type": "struct", "fields": fields[1:] + grown}},
            "set-current-schema": {"schema-id": -1},
            "remove-schemas": {"schema-ids": [0]},
        },
        {
            "add-spec": {"spec": {"fields": [bucket]}},
            "set-default-spec": {"spec-id": -1},
            "remove-partition-specs": {"spec-ids": [0]},
        },
        {
            "add-sort-order": {"sort-order": {"order-id": 1, "fields": [order]}},
            "set-default-sort-order": {"sort-order-id": -1},
        },
        {
            "upgrade-format-version": {"format-version": 3},
            "set-properties": {"updates": {"c": "d"}},
            "remove-properties": {"removals": ["a"]},
            "remove-snapshot-ref": {"ref-name": "main"},
        },
    ]
    requirements = [{"type": "assert-ref-snapshot-id", "ref": "main", "snapshot-id": 1}]
    for version in (1, 2, 3):
        for commit in commits:
            updates = [{"action": action, **members} for action, members in commit.items()]
            request = {"requirements": requirements, "updates": updates}
            yield text({"format-version": version} | table) + b"\0" + text(request)


def batch(first, previous_end, synced, count, checksum=0):
    body = b"".join(struct.pack("<IIH", 4, n % 2, 1) + b"datak" for n in range(count))
    members = (0, len(body), count, first, previous_end, synced, 1000, 3, 0, checksum)
    return b"CLVB" + struct.pack("<IIIQQQqQII", *members) + body


def log_segment():
    whole = batch(10, 0, 32, 4)
    whole += batch(20, 14, 32 + len(whole), 2)
    marker = batch(22, 22, 32 + len(whole), 0)
    return [whole, whole + marker, whole[:-3], whole + batch(30, 22, 32, 1, 2**32 - 1) + marker]


def log_chunk():
    row = struct.pack("<IIIq", 5, 10, 12, 1000)
    first = row + b"CALVECHK" + struct.pack("<I", 1) + batch(0, 0, 0, 4)
    whole = first + batch(10, 4, 0, 2)
    return [whole, whole[:-3], first + batch(10, 4, 0, 2, 2**32 - 1)]


SCOPE = "AKID/20260902/us-east-1/s3/aws4_request"
SIGNED = (
    "host:localhost\nx-amz-date:20260902T041500Z\nauthorization:AWS4-HMAC-SHA256 "
    f"Credential={SCOPE}, SignedHeaders=host;x-amz-date, Signature={'0' * 64}\n"
)


def sigv4():
    presigned = (
        f"X-Amz-Algorithm=AWS4-HMAC-SHA256&X-Amz-Credential={SCOPE.replace('/', '%2F')}"
        "&X-Amz-Date=20260902T041500Z&X-Amz-Expires=60&X-Amz-SignedHeaders=host"
        f"&X-Amz-Security-Token=t&X-Amz-Signature={'0' * 64}"
    )
    requests = [
        f"POST /a/../b%20c//d?z=1&a=%7E&flag\n{SIGNED.replace('/s3/', '/kinesis/')}\n{{}}",
        f"PUT /bucket/key\n{SIGNED}x-amz-content-sha256:UNSIGNED-PAYLOAD\n\nbody",
        f"GET /bucket/key?{presigned}\nhost:localhost\n\n",
    ]
    return [streamed + request.encode() for streamed in (b"\0", b"\1") for request in requests]


def aws_chunked():
    signature = f";chunk-signature={'0' * 64}"
    trailer = "x-amz-checksum-crc32:NhCmhg==\r\n"
    signed_trailer = f"{trailer}x-amz-trailer-signature:{'0' * 64}\r\n"
    chunks = f"5{signature}\r\nhello\r\n0{signature}\r\n"
    bodies = {
        hashlib.sha256(b"hello").hexdigest(): "hello",
        "STREAMING-UNSIGNED-PAYLOAD-TRAILER": f"2\r\nhe\r\n3\r\nllo\r\n0\r\n{trailer}\r\n",
        "STREAMING-AWS4-HMAC-SHA256-PAYLOAD": f"{chunks}\r\n",
        "STREAMING-AWS4-HMAC-SHA256-PAYLOAD-TRAILER": f"{chunks}{signed_trailer}\r\n",
    }
    for form, body in bodies.items():
        headers = f"x-amz-content-sha256:{form}\nx-amz-decoded-content-length:5\n"
        headers += "x-amz-trailer:x-amz-checksum-crc32\n" * form.endswith("TRAILER")
        for authorization in ("", SIGNED):
            yield f"\2PUT /b/k\n{authorization}{headers}\n{body}".encode()


def key_template():
    yield b"\0data/!{channel-name}/!{channel-id}/!{yyyy}/!{MM}/!{dd}/!{HH}-!{mm}!{extension}"
    yield b"\1!{stream-name}/year=!{yy}/part!{extension:.json.gz}"


def policy():
    conditions = {
        "StringLike": {"s3:prefix": ["home/${aws:username}/*", "a?b${*}"]},
        "StringNotEqualsIgnoreCaseIfExists": {"aws:username": "Ann"},
        "IpAddress": {"aws:SourceIp": ["10.0.0.0/8", "::1/128"]},
        "DateLessThan": {"aws:CurrentTime": "2030-01-01T00:00:00Z"},
        "NumericGreaterThan": {"aws:EpochTime": 5},
        "ArnLike": {"aws:SourceArn": "arn:aws:kinesis:*:*:channel/*"},
        "Bool": {"aws:SecureTransport": True},
        "Null": {"aws:username": "false"},
    }
    resource = {"Resource": "arn:aws:s3:::bucket/${aws:username}/*"}
    principal = {"Principal": {"AWS": ["123456789012"], "Service": "kinesis.amazonaws.com"}}
    kinds = [
        {"Action": ["s3:Get*"], **resource},
        {"NotAction": "s3:Put*", **resource, **principal},
        {"Action": "sts:AssumeRole", **principal},
    ]
    for kind, members in enumerate(kinds):
        for operator, keys in conditions.items():
            statement = {"Sid": "a", "Effect": "Allow", **members, "Condition": {operator: keys}}
            document = text({"Version": "2012-10-17", "Statement": [statement]})
            for fact in (b"ann", b"10.1.2.3", b"2026-09-02T04:15:00Z"):
                yield bytes([kind]) + document + b"\0" + fact


def sql():
    statements = [
        "SELECT a, count(*) FROM \"s3tablescatalog/lake\".web.t WHERE b = ? GROUP BY 1\0'it''s'",
        "WITH x AS (SELECT ARRAY[1, 2][1] a, MAP(ARRAY['k'], ARRAY[1.5e0])) SELECT * FROM x;",
        "SELECT CAST(ROW(1, 'a') AS ROW(i int, s varchar(3))), TRY_CAST(a AS decimal(9, 2)) FROM t",
        "SELECT date_format(at, '%Y-%m-%d'), format_datetime(at, 'yyyy''T''HH') FROM t -- note",
        "SELECT date_add('day', 1, at), at AT TIME ZONE 'UTC' - INTERVAL '1' HOUR FROM t /* x */",
        "SELECT transform(l, x -> x + 1), json_extract_scalar(j, '$.a'), X'00', 7 / 2 FROM t",
        "SELECT * FROM t CROSS JOIN UNNEST(l) WITH ORDINALITY u(v, n) OFFSET 1 LIMIT 2",
        "SELECT * FROM t FOR TIMESTAMP AS OF TIMESTAMP '2026-09-02 04:15:00 UTC'",
        'SELECT * FROM "t$snapshots" s JOIN t FOR VERSION AS OF 5 ON true',
        "INSERT INTO t (a) VALUES (1), ('two\nlines')",
        "UPDATE t SET a = CASE WHEN b THEN 1 END WHERE a IN (SELECT a FROM u)",
        "DELETE FROM web.t WHERE a IS DISTINCT FROM 1",
        "MERGE INTO t USING u ON t.a = u.a WHEN MATCHED THEN DELETE",
        "CREATE TABLE t WITH (partitioning = ARRAY['bucket(a, 4)']) AS SELECT 1 a WITH NO DATA",
        "CREATE TABLE `t` (a int COMMENT 'c', s struct<m: map<string, array<date>>>)"
        " PARTITIONED BY (bucket(4, a)) TBLPROPERTIES ('table_type' = 'iceberg')",
        "CREATE EXTERNAL TABLE IF NOT EXISTS t (a string) ROW FORMAT SERDE 'x' LOCATION 's3://b/'",
        "ALTER TABLE t ADD COLUMNS (c timestamp)",
        "DROP DATABASE IF EXISTS web CASCADE",
        "SHOW TABLES IN web 't*'",
        "DESCRIBE t",
    ]
    return [statement.encode() for statement in statements]


def cbor():
    yield to_cbor({"Records": [{"Data": b"abc", "PartitionKey": "café"}]})
    # Indefinite lengths, a time, floats of each width, a negative number and the simple values.
    yield bytes.fromhex(
        "bf61619fc11a6a97a0c4f93c00fa3fc00000fb3ff80000000000003863f4f5f6ff61627f6178ffff"
    )


def xml():
    yield b'<?xml version="1.0"?><Delete xmlns="x"><Key><Id>a&amp;&#233;</Id></Key><Key/></Delete>'
    yield b"<!DOCTYPE a [<!ENTITY e 'x'>]><a><![CDATA[<b>]]>&e;</a>"


def query():
    yield b"Name=caf%C3%A9+x&Unit=Bytes&Count=-3&Flag=true&Data=YWJj&Points="
    yield b"Points.member.1.Value=1.5e3&Points.member.2.Time=2026-09-02T04%3A15%3A00Z"
    yield b"Points.member.1.Time=1788322500.5&Points.member.1.Names.member.1=a"


def main(folder):
    shutil.rmtree(folder, ignore_errors=True)
    for target in HERE.glob("targets/*.c"):
        (folder / target.stem).mkdir(parents=True)
        for number, seed in enumerate(globals()[target.stem]()):
            (folder / target.stem / str(number)).write_bytes(seed)


if __name__ == "__main__":
    main(Path(sys.argv[1]))
