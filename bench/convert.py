"""`calve convert` beside DuckDB: JSON Lines to Parquet, columns given, zstd level 1, one thread."""

import json
import statistics
import subprocess
import tempfile
from pathlib import Path
from typing import Any

import duckdb

from common import CALVE, WORKLOADS, print_table, race, schema_path, workload_path

SCALAR_TYPES = {"string": "VARCHAR", "integer": "BIGINT", "number": "DOUBLE", "boolean": "BOOLEAN"}


def duckdb_type(schema: dict[str, Any]) -> str:
    if schema["type"] == "object":
        members = (f'"{name}" {duckdb_type(item)}' for name, item in schema["properties"].items())
        return f"STRUCT({', '.join(members)})"
    if schema["type"] == "array":
        return duckdb_type(schema["items"]) + "[]"
    return "TIMESTAMPTZ" if schema.get("format") == "date-time" else SCALAR_TYPES[schema["type"]]


def connect() -> duckdb.DuckDBPyConnection:
    database = duckdb.connect(config={"threads": 1, "autoinstall_known_extensions": False})
    database.execute("SET enable_progress_bar = false")
    return database


def duckdb_convert(workload: str, source: Path, target: Path) -> None:
    properties = json.loads(schema_path(workload).read_text())["properties"]
    columns = {name: duckdb_type(item) for name, item in properties.items()}
    with connect() as database:
        database.execute(
            "COPY (FROM read_json($source, format = 'newline_delimited', columns = $columns)) "
            "TO $target (FORMAT parquet, COMPRESSION zstd, COMPRESSION_LEVEL 1)",
            {"source": str(source), "columns": columns, "target": str(target)},
        )


def calve_convert(workload: str, source: Path, target: Path, threads: int) -> None:
    options = ["--schema", str(schema_path(workload)), "--threads", str(threads)]
    subprocess.run([CALVE, "convert", *options, source, target], check=True, capture_output=True)


def check_same_rows(*files: Path) -> None:
    query = "SELECT count(*), sum(hash(found)) FROM read_parquet(?) found"
    with connect() as database:
        digests = {database.execute(query, [str(path)]).fetchone() for path in files}
    if len(digests) > 1:
        raise SystemExit(f"these files differ in their rows: {files}")


def compare(workload: str, folder: Path) -> tuple[float, list[str]]:
    """The ratio of bytes per CPU-second, and a row for the table."""
    source = workload_path(workload)
    theirs, ours, ours_threaded = (folder / f"{name}.parquet" for name in ("duckdb", "one", "two"))
    peer, one_thread, two_threads = race(
        lambda: duckdb_convert(workload, source, theirs),
        lambda: calve_convert(workload, source, ours, threads=1),
        lambda: calve_convert(workload, source, ours_threaded, threads=2),
    )
    check_same_rows(theirs, ours, ours_threaded)
    megabytes = source.stat().st_size / 1e6
    ratio = peer.cpu_seconds / one_thread.cpu_seconds
    return ratio, [
        workload,
        f"{megabytes / one_thread.cpu_seconds:.0f}",
        f"{megabytes / peer.cpu_seconds:.0f}",
        f"{ratio:.2f}",
        f"{ours.stat().st_size / theirs.stat().st_size:.3f}",
        f"{one_thread.wall_seconds / two_threads.wall_seconds:.2f}",
    ]


def main() -> None:
    with tempfile.TemporaryDirectory() as folder:
        results = {workload: compare(workload, Path(folder)) for workload in WORKLOADS}
    print_table(
        ["Workload", "Calve MB/CPU-s", "DuckDB MB/CPU-s", "Ratio", "Size ratio", "2 threads vs 1"],
        [row for _, row in results.values()],
    )
    mean = statistics.geometric_mean(results[name][0] for name in ("events", "clicks", "orders"))
    print(f"Geometric mean of events, clicks and orders: {mean:.2f} (DuckDB {duckdb.__version__})")


if __name__ == "__main__":
    main()
