"""Random schemas and records: Python's json says what they hold, and PyArrow reads the file."""

import base64
import json
import random
import struct
from datetime import UTC, date, datetime, timedelta, timezone
from decimal import Decimal
from fractions import Fraction
from uuid import UUID

import pytest

from support.shredding import exactly, object_of, shred

SCALARS = {
    "string": {"type": "string"},
    "long": {"type": "integer"},
    "int": {"type": "integer", "maximum": 100},
    "double": {"type": "number"},
    "decimal": {"type": "number", "multipleOf": 0.001},
    "boolean": {"type": "boolean"},
    "date-time": {"type": "string", "format": "date-time"},
    "date": {"type": "string", "format": "date"},
    "uuid": {"type": "string", "format": "uuid"},
    "byte": {"type": "string", "format": "byte"},
}
CHARACTERS = 'abcdefgh /"\\\n\0\x1f\x7fé東😀\uffff'


class Number(str):
    """A number as it is written."""


class Members(list):
    """An object's pairs, repeats and all."""


class BadRowError(Exception):
    pass


def random_text(rng):
    length = rng.choice([0, 1, 7, 8, 15, 16, 31, 32, 33, 64, rng.randrange(200)])
    return "".join(rng.choices(rng.choice(["xyz", CHARACTERS]), k=length))


def random_type(rng, depth):
    """A scalar's name, ("list", T), ("map", T) or ("struct", {name: (T, required)})."""
    kind = (
        rng.choice(["scalar"] * (2 + 2 * depth) + ["list", "map", "struct"]) if depth else "struct"
    )
    if kind == "scalar" or depth == 5:
        return rng.choice(list(SCALARS))
    if kind != "struct":
        return (kind, random_type(rng, depth + 1))
    count = rng.choice([3, 9, 70]) if depth == 0 else rng.randrange(1, 5)
    stems = ["", "é", "key_", "a fairly long name ", 'a "very" long name, longer than one vector ']
    names = [f"{rng.choice(stems)}{i}{rng.choice(['', '_suffix_x'])}" for i in range(count)]
    return (kind, {name: (random_type(rng, depth + 1), rng.random() < 0.2) for name in names})


def json_schema_of(kind):
    if isinstance(kind, str):
        return SCALARS[kind]
    if kind[0] == "list":
        return {"type": "array", "items": json_schema_of(kind[1])}
    if kind[0] == "map":
        return {"type": "object", "additionalProperties": json_schema_of(kind[1])}
    required = [name for name, (_, is_required) in kind[1].items() if is_required]
    return object_of(required, **{name: json_schema_of(t) for name, (t, _) in kind[1].items()})


def random_real(rng):
    digits = str(rng.randrange(10 ** rng.randrange(1, 24)))
    point = rng.randrange(1, len(digits) + 1)
    plain = rng.choice(["", "-"]) + f"{digits[:point]}.{digits[point:]}".rstrip(".")
    any_double = struct.unpack("d", rng.randbytes(8))[0]
    with_exponent = f"{plain}{rng.choice('eE')}{rng.randrange(-30, 15):+}"
    return Number(
        rng.choice([plain, plain, with_exponent, json.dumps(any_double), repr(rng.random())])
    )


def random_scalar(rng, kind):
    if kind in ("long", "int"):
        return Number(
            rng.randrange(-(bound := 2 ** rng.randrange(64 if kind == "long" else 32)), bound)
        )
    if kind == "double":
        return random_real(rng)
    if kind == "decimal":
        return Number(
            f"{rng.randrange(-(10**30), 10**30) >> rng.randrange(99)}.{rng.randrange(999)}"
        )
    if kind == "boolean":
        return rng.random() < 0.5
    if kind in ("date-time", "date"):
        zone = timezone(timedelta(minutes=rng.choice([0, 0, rng.randrange(-900, 900)])))
        span = rng.choice([10**8, 10**16])
        moment = datetime(2026, 9, 2, tzinfo=zone) + timedelta(
            microseconds=rng.randrange(-span, span)
        )
        text = moment.isoformat(timespec=rng.choice(["seconds", "milliseconds", "microseconds"]))
        return text[:10] if kind == "date" else text.replace("+00:00", "Z")
    if kind == "uuid":
        return str(UUID(bytes=rng.randbytes(16)))
    if kind == "byte":
        return base64.b64encode(rng.randbytes(rng.randrange(1, 60))).decode()
    return random_text(rng)


def random_value(rng, kind, chaos, is_row=False):
    if kind != "string" and not is_row and rng.random() < chaos / 10:
        return rng.choice([[[]], "?", None])
    if isinstance(kind, str):
        return random_scalar(rng, kind)
    if kind[0] != "struct":
        count = rng.choice([0, 1, 2, 4])
        items = [
            random_value(rng, kind[1], chaos) if rng.random() < 0.9 else None for _ in range(count)
        ]
        return items if kind[0] == "list" else Members((random_text(rng), item) for item in items)
    members = Members()
    for name, (member, required) in kind[1].items():
        if rng.random() < (chaos / 10 if required else 0.2):
            continue
        key = name.replace("key", "KEY") if rng.random() < chaos else name
        members.append(
            (key, random_value(rng, member, chaos) if required or rng.random() < 0.9 else None)
        )
        if rng.random() < chaos / 5:
            members.append((name, random_value(rng, member, chaos)))
    if rng.random() < chaos:
        members.append(("?" + random_text(rng), random_value(rng, random_type(rng, 3), chaos)))
        rng.shuffle(members)
    return members


def write(value, space, ascii_only):
    def inner(item):
        return space() + write(item, space, ascii_only) + space()

    if isinstance(value, Members):
        return "{" + (",".join(f"{inner(k)}:{inner(v)}" for k, v in value) or space()) + "}"
    if isinstance(value, list):
        return "[" + (",".join(map(inner, value)) or space()) + "]"
    return value if isinstance(value, Number) else json.dumps(value, ensure_ascii=ascii_only)


def random_record(rng, kind):
    spaces = rng.choice([[""], [""], [" "], ["", " ", "\t", "\r\n  "]])
    value = random_value(rng, kind, chaos=rng.choice([0, 0, 0.2]), is_row=True)
    return write(value, lambda: rng.choice(spaces), rng.random() < 0.5).encode()


def need(condition):
    if not condition:
        raise BadRowError


def expected_scalar(kind, value):
    if kind in ("long", "int", "double", "decimal"):
        need(isinstance(value, Number))
        return {"double": float, "decimal": Decimal}.get(kind, int)(value)
    if kind == "boolean":
        need(isinstance(value, bool))
        return value
    need(kind == "string" or (isinstance(value, str) and value != "?"))
    readers = {
        "date-time": lambda text: datetime.fromisoformat(text).astimezone(UTC),
        "date": date.fromisoformat,
        "uuid": UUID,
        "byte": base64.b64decode,
    }
    return readers.get(kind, str)(value)


def expected_value(kind, value):
    if value is None:
        return None
    if isinstance(kind, str):
        return expected_scalar(kind, value)
    if kind[0] == "list":
        need(type(value) is list)
        return [expected_value(kind[1], item) for item in value]
    need(isinstance(value, Members))
    if kind[0] == "map":
        return [(key, expected_value(kind[1], item)) for key, item in dict(value).items()]
    row = {}
    for name, (member, required) in kind[1].items():
        spellings = [item for key, item in dict(value).items() if key.lower() == name]
        need(len(spellings) <= 1)
        row[name] = expected_value(member, spellings[0]) if spellings else None
        need(row[name] is not None or not required)
    return row


def parse(record):
    hooks = dict.fromkeys(["parse_int", "parse_float", "parse_constant"], Number)
    return json.loads(record.decode(), object_pairs_hook=Members, **hooks)


@pytest.mark.parametrize("seed", range(40))
def test_random_rows(seed):
    rng = random.Random(seed)
    kind = random_type(rng, 0)
    records = [random_record(rng, kind) for _ in range(80)]
    rows, bad = [], []
    for record in records:
        try:
            rows.append(expected_value(kind, parse(record)))
        except BadRowError:
            bad.append(record)
    assert rows

    vector = shred(records, json_schema_of(kind))
    assert [entry.raw for entry in vector.bad] == bad
    assert exactly(vector.rows) == exactly(rows)
    scalar = shred(records, json_schema_of(kind), simd="scalar")
    assert (scalar.content, scalar.bad, scalar.unknown) == (
        vector.content,
        vector.bad,
        vector.unknown,
    )
    text = rng.choice([b"\n".join(records), b"[" + b",".join(records) + b"]"])
    pieces = shred([], json_schema_of(kind), file=text, pieceBytes=rng.randrange(1, 5000))
    assert exactly(pieces.rows) == exactly(rows)


def is_valid_object(record):
    try:
        value = parse(record)
        json.dumps(value, ensure_ascii=False).encode()  # Fails on a lone surrogate.
    except ValueError:
        return False
    return isinstance(value, Members)


def damage(rng, record):
    place = rng.randrange(len(record))
    noise = rng.choice([b"", rng.randbytes(1), bytes([rng.choice(b'{}[],:"\\0.e- ud')])])
    return record[:place] + noise + record[place + rng.randrange(2) :]


@pytest.mark.parametrize("seed", range(8))
def test_a_damaged_line_never_takes_another_with_it(seed):
    rng = random.Random(seed)
    kind = random_type(rng, 0)
    lines, intact = [], []
    for number in range(300):
        body = random_record(rng, kind).replace(b"\r\n", b"")
        line = b'{"body":%s,"id":%d}' % (body, number)
        if number % 2 == 0 and rng.random() < 0.5:
            line = rng.choice(
                [damage(rng, line), line[: rng.randrange(len(line))], rng.randbytes(9)]
            )
        else:
            intact.append(number)
        lines.append(line)
    schema, text = object_of(id="integer", body={}), b"\n".join(lines)
    whole = shred([text], schema)
    assert set(intact) <= set(whole.table["id"].to_pylist())
    pieces = shred([], schema, file=text, pieceBytes=rng.randrange(1, 3000))
    assert pieces.rows == whole.rows
    assert [(e.line, e.raw) for e in pieces.bad] == [(e.line, e.raw) for e in whole.bad]


def holds_nothing(value):
    items = value.values() if isinstance(value, dict) else value
    return value is None or (isinstance(value, dict | list) and all(map(holds_nothing, items)))


def assert_kept(stored, value):
    """The inferred column holds the value: as it is, as a time, or as its JSON text."""
    if stored is None:
        assert holds_nothing(value)
    elif isinstance(stored, dict):
        for key in value.keys() | stored.keys():
            assert_kept(stored.get(key), value.get(key))
    elif isinstance(stored, list):
        for pair in zip(stored, value, strict=True):
            assert_kept(*pair)
    elif isinstance(stored, datetime):
        assert stored == datetime.fromisoformat(value)
    elif isinstance(stored, str) and not isinstance(value, str):
        assert json.loads(stored) == value
    else:
        assert stored == value


def random_json(rng, depth):
    kind = rng.choice(
        ["null", "long", "double", "boolean", "date-time", "string"] + ["[]", "{}"] * (3 - depth)
    )
    if kind == "[]":
        return [random_json(rng, depth + 1) for _ in range(rng.randrange(3))]
    if kind == "{}":
        return {key: random_json(rng, depth + 1) for key in rng.sample("abcdef", rng.randrange(3))}
    if kind in ("long", "double"):
        return rng.getrandbits(rng.randrange(1, 66)) if kind == "long" else rng.random()
    return None if kind == "null" else random_scalar(rng, kind)


@pytest.mark.parametrize("seed", range(8))
def test_inference_loses_and_changes_nothing(seed):
    rng = random.Random(seed)
    rows = [{f"k{rng.randrange(60)}": random_json(rng, 0) for _ in range(3)} for _ in range(40)]
    result = shred([json.dumps(row) for row in rows], evolving=True)
    assert result.bad == []
    assert_kept(result.rows, rows)


@pytest.mark.parametrize("simd", ["", "scalar"])
def test_damaged_records_are_broken_exactly_when_python_says_so(simd):
    rng = random.Random(1)
    fields = {name: (name, False) for name in ("string", "long", "double", "boolean", "date-time")}
    kind = ("struct", fields | {"l": (("list", "long"), False), "m": (("map", "double"), False)})
    records = []
    while len(records) < 6000:
        record = damage(rng, random_record(rng, kind))
        if b"NaN" not in record and b"Infinity" not in record:
            records.append(record)
    result = shred(records, json_schema_of(kind), strict=True, simd=simd)
    broken = [e.raw for e in result.bad if e.cause in ("payload", "not an object")]
    assert broken == [record for record in records if not is_valid_object(record)]


@pytest.mark.parametrize("simd", ["", "scalar"])
def test_utf8_is_judged_as_python_does(simd):
    rng = random.Random(2)
    edges = bytes.fromhex("41 7f 80 8f 90 9f a0 bf c0 c1 c2 df e0 e1 ed ef f0 f1 f4 f5 ff")
    texts = [bytes([a, b]) + b"\x80" * more for a in edges for b in edges for more in range(4)]
    texts += [bytes(rng.choices(edges, k=rng.randrange(1, 6))) for _ in range(2000)]
    records = [b'{"s":"' + b"x" * rng.randrange(130) + text + b'"}' for text in texts]
    result = shred(records, object_of(s="string"), simd=simd)
    assert result.rows == [json.loads(record) for record in records if is_valid_object(record)]


def nearest_float32(text):
    exact = Fraction(text)
    rough = struct.unpack("I", struct.pack("f", float(text)))[0]
    near = [
        (struct.unpack("f", struct.pack("I", bits))[0], bits)
        for bits in range(rough - 1, rough + 2)
    ]
    return min(near, key=lambda pair: (abs(Fraction(pair[0]) - exact), pair[1] % 2))[0]


def test_numbers_are_correctly_rounded():
    rng = random.Random(3)
    doubles = [random_real(rng) for _ in range(20000)]
    # Halfway between two doubles, and one unit of the last digit to either side.
    for _ in range(3000):
        places = rng.randrange(4)
        halfway = ((rng.getrandbits(52) | 1 << 52) * 2 + 1) * 5**places
        doubles += [str(Decimal(halfway + step).scaleb(-places)) for step in (-1, 0, 1)]
    floats = [
        f"{rng.randrange(1, 10 ** rng.randrange(1, 22))}e{rng.randrange(-35, 15)}"
        for _ in range(3000)
    ]
    for kind, texts, read in (("double", doubles, float), ("float", floats, nearest_float32)):
        schema = {
            "type": "struct",
            "fields": [{"id": 1, "name": "v", "required": True, "type": kind}],
        }
        result = shred([f'{{"v":{text}}}' for text in texts], schema=schema)
        assert exactly(result.table["v"].to_pylist()) == exactly([read(text) for text in texts])
