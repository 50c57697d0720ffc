"""JSON Schemas as Iceberg schemas, and schemas inferred from records."""

import json

import pytest

from support.shredding import SchemaError, object_of, shred

TEXT = {"type": "string"}


@pytest.mark.parametrize(
    ("definition", "expected"),
    [
        (TEXT | {"format": "email"}, "string"),
        (TEXT | {"format": "date-time"}, "timestamptz"),
        (TEXT | {"format": "date"}, "date"),
        (TEXT | {"format": "time"}, "time"),
        (TEXT | {"format": "uuid"}, "uuid"),
        (TEXT | {"format": "byte"}, "binary"),
        (TEXT | {"contentEncoding": "base64"}, "binary"),
        ({"type": "integer"}, "long"),
        ({"type": "integer", "maximum": 2**31}, "int"),
        ({"type": "integer", "exclusiveMaximum": 100}, "int"),
        ({"type": "integer", "maximum": 2**31 + 1, "exclusiveMaximum": True}, "long"),
        ({"type": "integer", "maximum": 2**64 - 1}, "long"),
        ({"type": "integer", "x-calve-unit": "ms"}, "timestamptz"),
        ({"type": "number"}, "double"),
        ({"type": "number", "multipleOf": 0.001}, "decimal(38, 3)"),
        ({"type": "number", "multipleOf": 0.25}, "decimal(38, 2)"),
        ({"type": "number", "multipleOf": 10}, "decimal(38, 0)"),
        ({"type": "boolean"}, "boolean"),
        ({"enum": [1, 2]}, "string"),
        (object_of(["Q"], Q="integer") | {"additionalProperties": False}, {"q!": "long"}),
        ({"type": "object", "additionalProperties": {"type": "number"}}, ("string", "double")),
        ({"type": "array", "items": TEXT}, ["string"]),
        ({"$ref": "#/$defs/a~1b"}, "boolean"),
        ({"$ref": "#/%24defs%2Fa~1b"}, "boolean"),
        ({"allOf": [{"$ref": "#/$defs/a~1b"}]}, "boolean"),
        ({"type": "object"}, "string"),
        ({"type": "array"}, ["string"]),
        ({"oneOf": [TEXT, {"type": "integer"}]}, "string"),
    ],
)
def test_types(definition, expected):
    schema = object_of(["v"], v=definition) | {"$defs": {"a/b": {"type": "boolean"}}}
    assert shred([], schema).types == {"v!": expected}


def test_a_union_with_null_is_optional_unless_forced():
    null = {"type": "null"}
    schema = object_of(
        "abc",
        a={"type": ["integer", "null"]},
        b={"anyOf": [null, {"type": "number"}]},
        c={"oneOf": [object_of(Time="string", x="string"), null]},
    )
    assert shred([], schema).types == {
        "a": "long",
        "b": "double",
        "c": {"time": "string", "x": "string"},
    }
    assert shred([], schema, required=["c.Time"]).types["c!"] == {"time!": "string", "x": "string"}


def nest(depth):
    return object_of(v=nest(depth - 1)) if depth else TEXT


@pytest.mark.parametrize(
    ("schema", "message"),
    [
        ("{", "not valid JSON"),
        ("[]", "not defined by a JSON object"),
        (TEXT, "must describe an object"),
        (object_of(userId="string", USERID="string"), '"userId" and "USERID"'),
        (object_of(a=object_of(b="text")), '"a.b" has the unknown type "text"'),
        (object_of(a={"$ref": "other.json#/x"}), "not in this schema"),
        (object_of(a={"$ref": "#/properties/a"}), "leads back to itself"),
        (object_of(a={"$ref": "#"}), "16"),
        (object_of(a=TEXT | {"format": "date-time", "x-calve-unit": "days"}), "s, ms, us or ns"),
        (object_of(a=TEXT | {"x-calve-unit": "s"}), "neither a date-time nor a number"),
        (object_of(a={"type": "number", "multipleOf": 0}), "positive"),
        (object_of(a={"enum": []}), "enum"),
        (object_of(**{f"c{i}": "string" for i in range(2001)}), "2000"),
        (nest(18), "16"),
    ],
)
def test_bad_schemas_name_the_cause(schema, message):
    with pytest.raises(SchemaError) as refusal:
        shred([], schema)
    assert message in str(refusal.value)


def test_strict_aws_refuses_shapeless_values():
    with pytest.raises(SchemaError, match='"v" needs one type'):
        shred([], object_of(v="object"), strict=True)


def evolve(rows, earlier=None):
    records = [row if isinstance(row, str) else json.dumps(row) for row in rows]
    state = {"schema": earlier.schema, "inferred": earlier.inferred} if earlier else {}
    return shred(records, evolving=True, **state)


def test_inferred_types():
    cases = {
        "true false": "boolean",
        "1 null -9223372036854775808": "long",
        "20 20.5": "double",
        "1.0": "double",
        "1 NaN": "double",
        "100000000000000000000": "double",
        "0.10000000000000000555": "double",
        "9007199254740993 0.5": "string",
        "18446744073709551615": "string",
        "0.1234567890123456789012": "string",
        "1e999": "string",
        '"2026-09-02T04:15:00Z" "2026-09-02T04:15:00.5+02:00"': "timestamptz",
        '"2026-09-02T04:15:00Z" "2026-09-02"': "string",
        '1 "1"': "string",
        "1 true": "string",
        "[] 1": "string",
        '{"A":1} {} {"a":2,"b":[]}': {"a": "long"},
        "[1] [] [null,2.5]": ["double"],
        '[[{"q":true}]]': [[{"q": "boolean"}]],
        'null {} {"a":[null]}': None,
    }
    rows = [f'{{"c{i}":{text}}}' for i, texts in enumerate(cases) for text in texts.split()]
    result = evolve(rows)
    assert {texts: result.types.get(f"c{i}") for i, texts in enumerate(cases)} == cases
    assert (len(result.rows), result.bad) == (len(rows), [])


def test_growth_only_adds():
    first = evolve([{"a": 1, "s": {"x": "t"}, "l": [{"p": 1}], "later": None}])
    same = evolve([{"A": 2, "later": [], "s": {"x": 5, "y": None}}], first)
    assert (same.inferenceRan, same.schema) == (False, first.schema)

    grown = evolve([{"later": True, "s": {"Y": 1.5}, "l": [{"q": "z"}]}, "{broken"], first)
    assert grown.types == {
        "a": "long",
        "s": {"x": "string", "y": "double"},
        "l": [{"p": "long", "q": "string"}],
        "later": "boolean",
    }
    assert [f["id"] for f in grown.schema["fields"]] == [1, 2, 3, 7]
    assert sorted(map(int, grown.inferred.split(","))) == list(range(1, 10))


def test_inferred_columns_do_not_coerce():
    first = evolve([{"n": 1, "t": "2026-09-02T04:15:00Z", "s": {"x": 1}}])
    result = evolve([{"n": "12"}, {"n": ""}, {"t": 1788322500}, {"s": ""}, {"n": 12.0}], first)
    assert [entry.field for entry in result.bad] == ["n", "n", "t", "s"]
    assert not result.inferenceRan


def test_a_fraction_asks_to_widen_only_an_inferred_long():
    declared = shred(['{"fixed":1,"s":{"n":1}}'], object_of(fixed="integer"), evolving=True)
    result = evolve([{"s": {"n": 20.5}}, {"fixed": 0.5}], declared)
    assert result.widen == ["s.n"]
    assert ["calve widen" in entry.detail for entry in result.bad] == [True, False]


def test_keys_past_the_cap_are_kept_as_json():
    first = evolve([{"l": [{"p": 1}]} | {f"k{i}": i for i in range(501)}])
    assert len(first.types) == 501
    assert json.loads(first.rows[0]["_extra"]) == {"k499": 499, "k500": 500}

    later = evolve([{"k0": 1, "l": [{"p": 1}, {"p": 2, "q": [3]}], "New": "x"}, {"k0": 2}], first)
    assert not later.inferenceRan
    assert [row["_extra"] for row in later.rows] == ['{"l":[null,{"q":[3]}],"New":"x"}', None]


def test_keys_that_cannot_name_a_column_are_kept_as_json():
    homeless = {"": 1, "a\0b": 2, "_extra": 3, "k" * 300: 4, "a.b": 5, "_deleted": True}
    result = evolve([{"a": {"b": 0}} | homeless])
    assert result.types == {"a": {"b": "long"}, "_extra": "string"}
    assert json.loads(result.rows[0]["_extra"]) == homeless


def test_what_is_too_deep_for_a_schema_becomes_text():
    result = evolve(['{"v":' * 30 + "1" + "}" * 30])
    value = result.rows[0]
    for _ in range(16):
        value = value["v"]
    assert value == '{"v":' * 14 + "1" + "}" * 14
