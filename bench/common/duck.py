"""DuckDB, on one thread: the peer of most benchmarks, and the judge of their output."""

import json
from pathlib import Path
from typing import Any

import duckdb

from common import schema_path

NAME = f"DuckDB {duckdb.__version__}"
SCALAR_TYPES = {"string": "VARCHAR", "integer": "BIGINT", "number": "DOUBLE", "boolean": "BOOLEAN"}


def column_type(schema: dict[str, Any]) -> str:
    if schema["type"] == "object":
        members = (f'"{name}" {column_type(item)}' for name, item in schema["properties"].items())
        return f"STRUCT({', '.join(members)})"
    if schema["type"] == "array":
        return column_type(schema["items"]) + "[]"
    return "TIMESTAMPTZ" if schema.get("format") == "date-time" else SCALAR_TYPES[schema["type"]]


def connect() -> duckdb.DuckDBPyConnection:
    database = duckdb.connect(config={"threads": 1, "autoinstall_known_extensions": False})
    database.execute("SET enable_progress_bar = false")
    return database


def convert(workload: str, source: Path, target: Path) -> None:
    properties = json.loads(schema_path(workload).read_text())["properties"]
    columns = {name: column_type(item) for name, item in properties.items()}
    with connect() as database:
        database.execute(
            "COPY (FROM read_json($source, format = 'newline_delimited', columns = $columns)) "
            "TO $target (FORMAT parquet, COMPRESSION zstd, COMPRESSION_LEVEL 1)",
            {"source": str(source), "columns": columns, "target": str(target)},
        )


def check_same_rows(*tables: Path) -> None:
    """Each is a Parquet file or a pattern for several."""
    query = "SELECT count(*), sum(hash(found)) FROM read_parquet(?) found"
    with connect() as database:
        digests = {database.execute(query, [str(path)]).fetchone() for path in tables}
    if len(digests) > 1:
        raise SystemExit(f"these files differ in their rows: {tables}")
