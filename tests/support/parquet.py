"""Runs Calve's Parquet code, makes random Arrow tables, and says what JSON their rows must give."""

import base64
import itertools
import json
import math
import struct
import subprocess
import uuid
from datetime import datetime, timedelta
from decimal import Decimal

import pyarrow as pa

from support.paths import driver

REFUSED = 3
TICK_DIGITS = {"s": 0, "ms": 3, "us": 6, "ns": 9}


class Refused(Exception):
    pass


def run_tool(verb, source, *more, preexec_fn=None, **options):
    command = [driver("parquet_tool"), verb, source, json.dumps(options), *more]
    done = subprocess.run(
        command, capture_output=True, encoding="utf-8", errors="replace", preexec_fn=preexec_fn
    )
    if done.returncode == REFUSED:
        raise Refused(done.stderr)
    assert done.returncode == 0, done.stderr
    return done.stdout


def read_rows(source, **options):
    """Numbers with a fraction come as Decimals, so that the digits themselves are compared."""
    lines = run_tool("print", source, **options).split("\n")[:-1]
    return [json.loads(line, parse_float=Decimal) for line in lines]


def read_schema(source, **options):
    return json.loads(run_tool("schema", source, **options))


def rewrite(source, target, **options):
    """Returns the writer's summary."""
    return json.loads(run_tool("copy", source, target, **options), parse_float=Decimal)


def _moment(ticks, unit):
    seconds, fraction = divmod(ticks, 10 ** TICK_DIGITS[unit])
    digits = f"{fraction * 10 ** (9 - TICK_DIGITS[unit]):09d}"
    while digits.endswith("000"):
        digits = digits[:-3]
    whole = (datetime(1970, 1, 1) + timedelta(seconds=seconds)).isoformat()
    return f"{whole}.{digits}" if digits else whole


def _real(scalar):
    value = scalar.as_py()
    if not math.isfinite(value):
        return json.dumps(value)
    if pa.types.is_float64(scalar.type):
        return Decimal(repr(value))
    return Decimal(scalar.cast(pa.float32()).cast(pa.string()).as_py())


def _key(scalar):
    key = json_value(scalar)
    return key if isinstance(key, str) else json.dumps(key)


def json_value(scalar):
    """What Calve must print for one Arrow value."""
    kind = scalar.type
    if not scalar.is_valid:
        return None
    if pa.types.is_struct(kind):
        return {name: json_value(member) for name, member in scalar.items()}
    if pa.types.is_map(kind):
        return {_key(pair[0]): json_value(pair[1]) for pair in scalar.values}
    if pa.types.is_list(kind):
        return [json_value(item) for item in scalar.values]
    if pa.types.is_timestamp(kind):
        return _moment(scalar.value, kind.unit) + ("Z" if kind.tz else "")
    if pa.types.is_time(kind):
        return _moment(scalar.value, kind.unit).split("T")[1]
    if pa.types.is_floating(kind):
        return _real(scalar)
    value = scalar.as_py()
    if isinstance(value, bytes):
        return base64.b64encode(value).decode()
    return str(value) if pa.types.is_date(kind) or isinstance(value, uuid.UUID) else value


def json_rows(table):
    columns = [[json_value(scalar) for scalar in column] for column in table.columns]
    return [dict(zip(table.column_names, row, strict=True)) for row in zip(*columns, strict=True)]


def _integer(bits):
    half = 2 ** (bits - 1)
    return lambda rng: rng.choice(
        [rng.getrandbits(rng.randrange(1, bits)), rng.randrange(-half, half), -half, half - 1]
    )


def _float(code):
    odd = [0.0, -0.0, math.inf, -math.inf, math.nan]
    return lambda rng: rng.choices(
        [
            round(rng.uniform(-500, 500), 2),
            struct.unpack(code, rng.randbytes(struct.calcsize(code)))[0],
            rng.choice(odd),
        ],
        [50, 10, 1],
    )[0]


def _decimal(precision, scale):
    def make(rng):
        limit = 10 ** rng.choice([1, precision])
        return Decimal(f"{rng.randrange(1 - limit, limit)}e-{scale}")

    return pa.decimal128(precision, scale), make


def _text(rng):
    start = rng.choice(["", "", "https://shop.example/", "ÿ" * 31, "\U0010ffff" * 15])
    return start + "".join(rng.choices('ab"\\\n\0\x7fé東😀', k=rng.choice([0, 1, 3, 9, 40])))


PRIMITIVES = [
    (pa.bool_(), lambda rng: rng.random() < 0.7),
    (pa.int32(), _integer(32)),
    (pa.int64(), _integer(64)),
    (pa.float32(), _float("f")),
    (pa.float64(), _float("d")),
    _decimal(9, 2),
    _decimal(18, 0),
    _decimal(19, 19),
    _decimal(38, 10),
    (pa.date32(), lambda rng: rng.randrange(-700_000, 2_900_000)),
    (pa.time64("us"), lambda rng: rng.randrange(86_400_000_000)),
    (pa.timestamp("us"), lambda rng: rng.randrange(-(10**16), 10**17)),
    (pa.timestamp("us", "UTC"), lambda rng: rng.randrange(10**9) * 1_000_000),
    (pa.timestamp("ns"), lambda rng: rng.randrange(-(2**62), 2**62)),
    (pa.timestamp("ns", "UTC"), lambda rng: rng.randrange(10**12) * 1_000_000),
    (pa.string(), _text),
    (pa.string(), _text),
    (pa.binary(), lambda rng: b"\xff" * rng.choice([0, 0, 70]) + rng.randbytes(rng.randrange(20))),
    (pa.binary(5), lambda rng: rng.randbytes(5)),
]


def _random_primitive(rng):
    """Values are all different, or few, or come in runs: each suits another encoding."""
    kind, make = rng.choice(PRIMITIVES)
    pool = [make(rng) for _ in range(rng.choice([1, 2, 5, 300]))]
    runs = (value for value in itertools.cycle(pool) for _ in range(rng.randrange(1, 70)))
    return kind, rng.choice([lambda: make(rng), lambda: rng.choice(pool), lambda: next(runs)])


def _random_type(rng, depth, ids):
    shape = rng.choice(["struct", "list", "map"] + ["primitive"] * 4) if depth else "primitive"
    if shape == "primitive":
        return _random_primitive(rng)
    if shape == "struct":
        members = [_random_field(rng, f"f{i}", depth - 1, ids) for i in range(rng.randrange(1, 4))]
        kind = pa.struct([field for field, _ in members])
        return kind, lambda: {field.name: make() for field, make in members}
    item, make = _random_field(rng, "element" if shape == "list" else "value", depth - 1, ids)
    if shape == "list":
        return pa.list_(item), lambda: [make() for _ in range(rng.randrange(4))]
    key_type, as_key = rng.choice([(pa.string(), str), (pa.int32(), int)])
    key = field_with_id("key", key_type, next(ids), nullable=False)
    return pa.map_(key, item), lambda: [(as_key(i), make()) for i in range(rng.randrange(3))]


def field_with_id(name, kind, field_id, nullable=True):
    return pa.field(name, kind, nullable, {"PARQUET:field_id": str(field_id)})


def _random_field(rng, name, depth, ids):
    kind, make = _random_type(rng, depth, ids)
    null_share = rng.choice([None, None, 0, 0.02, 0.3, 0.3, 0.98])
    field = field_with_id(name, kind, next(ids), nullable=null_share is not None)
    return field, lambda: None if rng.random() < (null_share or 0) else make()


def random_table(rng, row_count):
    ids = itertools.count(1)
    columns = [_random_field(rng, f"c{i}", 3, ids) for i in range(rng.randrange(2, 7))]
    arrays = [pa.array([make() for _ in range(row_count)], field.type) for field, make in columns]
    return pa.Table.from_arrays(arrays, schema=pa.schema([field for field, _ in columns]))
