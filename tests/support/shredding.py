"""Runs tests/drivers/shred.c, and reads its Parquet file with PyArrow."""

import base64
import json
import math
import os
import subprocess
import tempfile
from pathlib import Path
from types import SimpleNamespace

import pyarrow.parquet as pq

from support.paths import driver


class SchemaError(Exception):
    pass


def encode(data):
    return base64.b64encode(data.encode() if isinstance(data, str) else data).decode()


def object_of(required=(), **properties):
    """A JSON Schema. A property given as a string is that type."""
    properties = {k: {"type": v} if isinstance(v, str) else v for k, v in properties.items()}
    return {"type": "object", "properties": properties, "required": list(required)}


def shred(records=(), json_schema=None, *, file=None, simd="", **job):
    """The driver's report, with the rows as `table` and `rows`."""
    if json_schema is not None:
        job["jsonSchema"] = json_schema if isinstance(json_schema, str) else json.dumps(json_schema)
    if file is not None:
        job["file"] = encode(file)
    job["records"] = [encode(record) for record in records]
    with tempfile.TemporaryDirectory() as folder:
        job_path, parquet = Path(folder) / "job.json", Path(folder) / "out.parquet"
        job_path.write_text(json.dumps(job))
        env = os.environ | ({"CALVE_SIMD": simd} if simd else {})
        done = subprocess.run([driver("shred"), job_path, parquet], capture_output=True, env=env)
        assert done.returncode == 0, done.stderr.decode(errors="replace")
        report = json.loads(done.stdout)
        if "error" in report:
            raise SchemaError(report["error"])
        content = parquet.read_bytes()
        table = pq.ParquetFile(parquet).read(use_threads=False)
    bad = [
        SimpleNamespace(**entry | {"raw": base64.b64decode(entry["raw"])})
        for entry in report.pop("rejections")
    ]
    assert all(entry.detail for entry in bad)
    return Shredded(**report, table=table, bad=bad, content=content)


class Shredded(SimpleNamespace):
    @property
    def rows(self):
        return self.table.to_pylist()

    @property
    def types(self):
        return describe_type(self.schema)


def describe_type(iceberg):
    """A struct as a dict, with "!" after required names; a list as [T]; a map as (K, V)."""
    if isinstance(iceberg, str):
        return iceberg
    if iceberg["type"] == "list":
        return [describe_type(iceberg["element"])]
    if iceberg["type"] == "map":
        return (describe_type(iceberg["key"]), describe_type(iceberg["value"]))
    return {f["name"] + "!" * f["required"]: describe_type(f["type"]) for f in iceberg["fields"]}


def exactly(value):
    """A form in which NaN equals itself, and -0.0, 0.0, 0 and False all differ."""
    if isinstance(value, float):
        return ("float", "nan" if math.isnan(value) else value.hex())
    if isinstance(value, bool):
        return ("bool", value)
    if isinstance(value, dict):
        return {key: exactly(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [exactly(item) for item in value]
    return value
