"""The tables of docs/records.md: what each type accepts, and what it rejects."""

import json
import struct
from datetime import UTC, date, datetime, time
from decimal import Decimal
from uuid import UUID

import pyarrow as pa
import pytest

from support.shredding import exactly, object_of, shred

BAD = object()
INF, NAN = float("inf"), float("nan")
ID = "123e4567-e89b-12d3-a456-426614174000"


def at(*parts):
    return datetime(*parts, tzinfo=UTC)


def single(value):
    return struct.unpack("f", struct.pack("f", value))[0]


def column_of(iceberg_type, **more):
    field = {"id": 1, "name": "v", "required": False, "type": iceberg_type} | more
    return {"type": "struct", "fields": [field]}


def refused(*texts):
    return dict.fromkeys(texts, BAD)


QUARTER_PAST = at(2026, 9, 2, 4, 15)
WHOLE_NUMBERS = {
    **dict.fromkeys(["12", "12.0", "1.2e1", "120E-1", '"12"', '"1.2e1"', '"\\u00312"'], 12),
    **{"0": 0, "-0": 0, "0e999999999999": 0, "-7": -7},
    **refused("12.5", '"1,200"', '"twelve"', "true", "[1]", "{}", "NaN", "1e-1", "1e999", '" 1"'),
}
TIMES = {
    **dict.fromkeys(
        [
            '"2026-09-02T04:15:00Z"',
            '"2026-09-02t04:15:00z"',
            '"2026/09/02 04:15:00"',
            '"2026/9/2 4:15"',
            '"2026-09-02T04:15"',
            '"2026-09-02T04:15:00.000Z"',
            '"2026-09-02 04:15:00 UTC"',
            '"2026-09-02T09:45:00+05:30"',
            '"2026-09-02T09:45:00+0530"',
            '"2026-09-02 09:45:00 +0530"',
            '"2026-09-02T09:15:00+05"',
            '"2026-09-01T23:15:00-05:00"',
            "1788322500",
            "1788322500000",
            "1788322500000000",
            "1788322500000000000",
            "1.7883225e9",
            '"1788322500000"',
        ],
        QUARTER_PAST,
    ),
    '"2026-09-02"': at(2026, 9, 2),
    '"2024-02-29T00:00:00Z"': at(2024, 2, 29),
    '"2026-09-02T04:15:00.123456789Z"': at(2026, 9, 2, 4, 15, 0, 123456),
    '"2026-09-02T04:15:00.9999999999999Z"': at(2026, 9, 2, 4, 15, 0, 999999),
    '"1969-12-31T23:59:59.9999999Z"': at(1969, 12, 31, 23, 59, 59, 999999),
    '"1970-01-01T00:00:07Z"': at(1970, 1, 1, 0, 0, 7),
    '"9999-12-31T23:59:59Z"': at(9999, 12, 31, 23, 59, 59),
    "1788322500.25": at(2026, 9, 2, 4, 15, 0, 250000),
    **refused('"2026-02-29T00:00:00Z"', '"2026-13-01"', '"2026-09-02T24:00:00Z"', '"03/04/2026"'),
    **refused('"2026-09-02T04:60:00Z"', '"2026-09-02T04:15:60Z"', '"2026-09-02T04:15:00.Z"'),
    **refused('"2026-09-02T04:15:00+25:00"', '"2026-09/02"', '"2026-09-02T04:15:00Z "', "true"),
    **refused("20260902", '"20260902"', "0", "-1788322500", "17883225000", '"2026-09-02T"'),
}
VALUES = {
    "int": WHOLE_NUMBERS
    | {"2147483647": 2**31 - 1, "-2147483648": -(2**31)}
    | refused("2147483648", "-2147483649"),
    "long": WHOLE_NUMBERS
    | {str(n): n for n in (2**63 - 1, -(2**63), 2**53 + 1)}
    | {"9007199254740993.000": 2**53 + 1}
    | refused(str(2**63), str(-(2**63) - 1), str(2**64 + 5), "1" + "0" * 50),
    "double": {"1": 1.0, "-0": -0.0, "0.1": 0.1, '"1e-3"': 0.001, "5e-324": 5e-324, "1e-999": 0.0}
    | {"NaN": NAN, '"NaN"': NAN, "Infinity": INF, "-Infinity": -INF, '"-Infinity"': -INF}
    | {"9007199254740993": 2.0**53, "9007199254740993." + "0" * 900 + "1": 2.0**53 + 2}
    | refused("1e309", '"nan"', '"1.5x"', "true", '"0x10"', '"."'),
    "float": {"0.1": single(0.1), "16777217": 2.0**24, "NaN": NAN, "1e-45": single(1e-45)}
    # Just above a halfway point: rounding to a double first would land on it, and then go down.
    | {"16777217.000000001": 2.0**24 + 2, "1.00000005960464477539062500001": 1 + 2.0**-23}
    | refused("3.5e38", "1e300"),
    "decimal(9, 2)": {"1.1": Decimal("1.10"), '"-0.07"': Decimal("-0.07"), "1e2": Decimal(100)}
    | {"9999999.99": Decimal("9999999.99"), "1.2300000": Decimal("1.23")}
    | refused("1.005", "10000000", "NaN", '"$5"', "false"),
    "decimal(38, 0)": {"9" * 38: Decimal("9" * 38), "-" + "9" * 38: Decimal("-" + "9" * 38)}
    | refused("1" + "0" * 38),
    "boolean": dict.fromkeys(["true", '"true"', '"TRUE"', "1"], True)
    | dict.fromkeys(["false", '"False"', "0"], False)
    | refused("2", '"yes"', '"1"', "1.0", "[]"),
    "string": {'""': "", '"a\\u0000\\n\\/\\"é"': 'a\0\n/"é', '"\\ud83d\\ude00"': "😀"}
    | {"1.50": "1.50", "true": "true", '{ "a b" : [1, "\\n"] }': '{"a b":[1,"\\n"]}'},
    "timestamptz": TIMES,
    "timestamp": {text: BAD if v is BAD else v.replace(tzinfo=None) for text, v in TIMES.items()},
    "date": {'"2026-09-02"': date(2026, 9, 2), '"1969/12/31"': date(1969, 12, 31)}
    | refused('"2026-09-02T00:00:00Z"', '"2026-04-31"', '"02/09/2026"', "20260902"),
    "time": {'"04:15"': time(4, 15), '"23:59:59.999999"': time(23, 59, 59, 999999)}
    | {'"04:15:00Z"': time(4, 15)}
    | refused('"04:15:00+02:00"', '"2026-09-02T04:15:00"', '"24:00"', '"04:15:00.0000001"', "4"),
    "uuid": {f'"{ID}"': UUID(ID), f'"{ID.upper()}"': UUID(ID)}
    | refused(f'"{ID.replace("-", "")}"', f'"{ID[:-1]}g"', "1"),
    "binary": {'"AAH/"': b"\0\1\xff", '"YQ=="': b"a"} | refused('"a*b"', "12"),
    "fixed[2]": {'"YWI="': b"ab"} | refused('"YQ=="', '"YWJj"'),
}


def check_column(cases, **options):
    result = shred([f'{{"v":{text}}}' for text in cases], **options)
    rejected = {entry.record for entry in result.bad}
    values = iter(result.table["v"].to_pylist())
    found = {text: BAD if i in rejected else next(values) for i, text in enumerate(cases)}
    assert exactly(found) == exactly(cases)
    return result


@pytest.mark.parametrize("simd", ["", "scalar"])
@pytest.mark.parametrize("kind", VALUES)
def test_values(kind, simd):
    result = check_column(
        {'""': None, "null": None} | VALUES[kind], schema=column_of(kind), simd=simd
    )
    assert {(entry.cause, entry.field) for entry in result.bad} <= {("malformed", "v")}


@pytest.mark.parametrize(
    ("kind", "cases"),
    [
        ("long", {"12": 12, "12.0": 12} | refused('"12"', '""')),
        ("double", {"1": 1.0} | refused('"1"', '"NaN"', "NaN")),
        ("boolean", {"true": True} | refused("1", '"true"')),
        ("string", {'"a"': "a"} | refused("1", "{}")),
        ("date", {'"2026-09-02"': date(2026, 9, 2)} | refused('"2026/09/02"')),
        (
            "timestamptz",
            {'"2026-09-02T05:15:00+01:00"': QUARTER_PAST}
            | refused("1788322500", '"2026-09-02 04:15:00Z"', '"2026-09-02T04:15:00"'),
        ),
    ],
)
def test_strict_aws_takes_exact_types(kind, cases):
    check_column(cases, schema=column_of(kind), strict=True)


@pytest.mark.parametrize(
    ("unit", "cases"),
    [
        ("s", {"0": at(1970, 1, 1), "-0.0000001": at(1969, 12, 31, 23, 59, 59, 999999)}),
        ("s", {"1788322500": QUARTER_PAST} | refused("1788322500000", '"20260902"')),
        ("ms", {"1788322500": at(1970, 1, 21, 16, 45, 22, 500000)}),
        ("ms", {"1500": at(1970, 1, 1, 0, 0, 1, 500000), '"2026-09-02T04:15Z"': QUARTER_PAST}),
        ("us", {"7": at(1970, 1, 1, 0, 0, 0, 7)}),
        ("ns", {"-1": at(1969, 12, 31, 23, 59, 59, 999999), "1999": at(1970, 1, 1, 0, 0, 0, 1)}),
    ],
)
def test_epoch_units(unit, cases):
    column = {"type": "string", "format": "date-time", "x-calve-unit": unit}
    check_column(cases, json_schema=object_of(v=column))


def test_nanosecond_timestamps():
    texts = ['"2026-09-02T04:15:00.1234567899Z"', "1788322500123456789", '"2263-01-01"']
    result = shred([f'{{"v":{text}}}' for text in texts], schema=column_of("timestamptz_ns"))
    assert result.table["v"].cast(pa.int64()).to_pylist() == [1788322500123456789] * 2
    assert [entry.record for entry in result.bad] == [2]


def test_enum():
    cases = {'"a"': "a", '"\\u0061"': "a", "2": "2", "0.1": "0.1", "null": None}
    cases |= refused('"A"', '""', "3")
    check_column(cases, json_schema=object_of(v={"enum": ["a", 2, 0.1, None]}))


def test_json_text_keeps_a_string_apart_from_a_number():
    cases = {'"1"': '"1"', "1": "1", '{"a": [ ]}': '{"a":[]}', "null": None}
    check_column(cases, json_schema=object_of(v={"type": ["string", "integer", "object"]}))


def test_five_kinds_of_emptiness_stay_apart():
    values = [None, [], [None], [{"q": None}], [{"q": 3}]]
    cases = {json.dumps(value): value for value in values} | {'""': None}
    cases |= refused("{}", "3", "[3]", '[{"q":3},{"q":"x"}]')
    schema = object_of(v={"type": "array", "items": object_of(q="integer")})
    result = check_column(cases, json_schema=schema)
    assert [entry.field for entry in result.bad] == ["v", "v", "v.element", "v.element.q"]


def test_map_keys_are_never_folded_and_the_last_wins():
    cases = {'{"a":1,"A":2}': [("a", 1), ("A", 2)], "{}": [], '{"":null}': [("", None)]}
    cases |= {'{"a":"x","b":2,"\\u0061":3}': [("a", 3), ("b", 2)], "[]": BAD}
    values = {"type": "object", "additionalProperties": {"type": "integer"}}
    check_column(cases, json_schema=object_of(v=values))


def test_map_keys_of_other_types():
    kind = {"type": "map", "key-id": 2, "key": "int", "value-id": 3, "value": "string"}
    cases = {'{"1":"a"}': [(1, "a")]} | refused('{"x":"a"}', '{"1":"a","01":"b"}', '{"1":null}')
    check_column(cases, schema=column_of(kind | {"value-required": True}))


def test_an_absent_field_takes_its_default_and_null_stays_null():
    inner = {"id": 4, "name": "n", "required": False, "type": "int", "write-default": 7}
    fields = [
        {"id": 1, "name": "a", "required": True, "type": "string", "write-default": "none"},
        {"id": 2, "name": "b", "required": False, "type": "double", "write-default": 0.5},
        {"id": 3, "name": "s", "required": False, "type": {"type": "struct", "fields": [inner]}},
    ]
    records = ["{}", '{"b":null,"s":{}}', '{"a":null}']
    result = shred(records, schema={"type": "struct", "fields": fields})
    assert result.rows == [
        {"a": "none", "b": 0.5, "s": None},
        {"a": "none", "b": None, "s": {"n": 7}},
    ]
    assert [(entry.cause, entry.field) for entry in result.bad] == [("missing", "a")]


def test_variants_read_back_in_duckdb(tmp_path):
    import duckdb

    values = [
        {"b": [1, -300, 70000, 2**40, 1.5, "x" * 70, None, True], "a": {"é\n": False, "b": {}}},
        {f"k{i}": list(range(i % 3)) for i in range(300)},
        list(range(30000)),
        "",
        1e300,
    ]
    records = [json.dumps({"v": value}) for value in values] + ['{"v":{"a":1,"a":2}}']
    result = shred([*records, '{"v":[1e999]}'], object_of(v={}), variant=True)
    assert result.types == {"v": "variant"}
    assert [entry.record for entry in result.bad] == [len(records)]
    (tmp_path / "v.parquet").write_bytes(result.content)
    with duckdb.connect(config={"autoinstall_known_extensions": False}) as database:
        found = database.execute(
            "SELECT v::JSON FROM read_parquet(?)", [str(tmp_path / "v.parquet")]
        )
        assert [json.loads(text) for (text,) in found.fetchall()] == [*values, {"a": 2}]


def test_keys():
    schema = object_of(["userId"], userId="integer", **{"a.b c": "string", "Größe": "integer"})
    records = [
        '{"userId":1,"a.b c":"x","GRößE":2}',
        '{"USERID":2,"GRÖßE":2}',
        '{"user\\u0049d":"bad","userId":3,"other":{"x":1},"other":2}',
        '{"userId":4,"userid":4,"other":1}',
        '{"other":1}',
        '{"userId":null}',
        '{"userId":""}',
    ]
    result = shred(records, schema)
    assert [tuple(row.values()) for row in result.rows] == [
        (1, "x", 2),
        (2, None, None),
        (3, None, None),
    ]
    assert [entry.cause for entry in result.bad] == ["malformed", "missing", "missing", "malformed"]
    assert '"userId" and "userid"' in result.bad[0].detail
    assert result.unknown == {"GRÖßE": 1, "other": 1}

    strict = shred(['{"userId":1}', '{"userid":2}'], schema, strict=True)
    assert [row["userid"] for row in strict.rows] == [1]


def test_keys_that_are_data_are_counted_within_a_limit():
    records = [json.dumps({"v": i, f"key-{i}": {"v": 0}}) for i in range(9000)]
    result = shred(records, object_of(v="integer"))
    assert result.table["v"].to_pylist() == list(range(9000))
    assert len(result.unknown) == 1001
    assert result.unknown[""] == 8000
