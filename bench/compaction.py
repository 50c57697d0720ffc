"""Compaction: its speed beside DuckDB's, its memory while sorting, and what sorting saves a filter.

CALVE_BENCH_MEGABYTES of clicks make the 1,000 small files. CALVE_SORT_MEMORY_MIB (64) is the
server's --memory for the sorts, whose table holds ten times that in Parquet.
"""

import io
import os
import random
import tempfile
from pathlib import Path

import duckdb
import pyarrow as pa
import pyarrow.parquet as pq
from pyiceberg.schema import Schema
from pyiceberg.table.sorting import SortField, SortOrder
from pyiceberg.transforms import IdentityTransform
from pyiceberg.types import BinaryType, LongType, NestedField

from common import measure, print_table, schema_path, workload_path
from common.load import process_cpu_seconds
from support.maintenance import COMPACTION, Upkeep
from support.server import Server, run_calve
from support.table_tool import Tables

SMALL_FILES = 1000
ROUNDS = 3
SORT_MEMORY_MIB = int(os.environ.get("CALVE_SORT_MEMORY_MIB", "64"))
DIGEST = "SELECT count(*), sum(hash(found)) FROM read_parquet(?) found"


def local_paths(upkeep: Upkeep) -> list[str]:
    objects = upkeep.server.data / "objects"
    return [str(objects / file.file_path.removeprefix("s3://")) for file in upkeep.files()]


def small_files(server: Server, folder: Path) -> Upkeep:
    """The workload in one commit of many files."""
    run_calve("convert", "--schema", schema_path("clicks"), workload_path("clicks"), folder / "all")
    clicks, tables = pq.read_table(folder / "all"), Tables(server)
    clicks = pa.table(clicks.columns, clicks.column_names)  # Without field ids, for add_files.
    upkeep = Upkeep(server, tables.arn, tables.create(clicks.schema))
    upkeep.configure(COMPACTION, "disabled")
    locations = []
    count = len(clicks) // SMALL_FILES
    for index in range(SMALL_FILES):
        body, key = io.BytesIO(), f"data/{index}.parquet"
        part = clicks.slice(index * count, count)
        pq.write_table(part, body, compression="zstd")
        upkeep.s3.put_object(Bucket=upkeep.warehouse, Key=key, Body=body.getvalue())
        locations.append(f"s3://{upkeep.warehouse}/{key}")
    upkeep.table.add_files(locations)
    return upkeep


def compare_speed(folder: Path) -> None:
    with Server(folder / "speed") as server, duckdb.connect(config={"threads": 1}) as database:
        upkeep = small_files(server, folder)
        inputs, start = local_paths(upkeep), upkeep.table.current_snapshot().snapshot_id
        copy = (
            "COPY (FROM read_parquet($inputs)) TO $output (COMPRESSION zstd, COMPRESSION_LEVEL 1)"
        )
        paths = {"inputs": inputs, "output": str(folder / "duckdb.parquet")}
        upkeep.configure(COMPACTION, "enabled")
        ours, theirs = [], []
        for _ in range(ROUNDS):
            server.calve("rollback", upkeep.name, "--to", start)
            before = process_cpu_seconds(server.process.pid)
            if upkeep.run()[COMPACTION].get("filesReplaced") != SMALL_FILES:
                raise SystemExit("the files were not compacted in this run")
            ours.append(process_cpu_seconds(server.process.pid) - before)
            theirs.append(measure(lambda: database.execute(copy, paths)).cpu_seconds)
        outputs = local_paths(upkeep)
        if len({database.execute(DIGEST, [files]).fetchone() for files in (inputs, outputs)}) > 1:
            raise SystemExit("compaction changed the rows")
        megabytes = sum(map(os.path.getsize, inputs)) / 1e6
        sizes = [
            sum(map(os.path.getsize, outputs)) / 1e6,
            (folder / "duckdb.parquet").stat().st_size / 1e6,
        ]
    print_table(
        [f"{SMALL_FILES:,} files, {megabytes:.0f} MB", "MB/CPU-s", "Output, MB"],
        [
            [name, f"{megabytes / min(costs):.1f}", f"{size:.1f}"]
            for name, costs, size in zip(("Calve", "DuckDB"), (ours, theirs), sizes, strict=True)
        ],
    )
    print(f"Calve is {min(theirs) / min(ours):.2f} times as fast per CPU-second.\n")


def scattered_rows(server: Server) -> Upkeep:
    """Random points, each with 200 bytes that do not compress."""
    schema = Schema(
        NestedField(1, "x", LongType()),
        NestedField(2, "y", LongType()),
        NestedField(3, "padding", BinaryType()),
    )
    order = SortOrder(SortField(1, IdentityTransform()), SortField(2, IdentityTransform()))
    tables = Tables(server)
    upkeep = Upkeep(server, tables.arn, tables.create(schema, sort_order=order))
    upkeep.configure(COMPACTION, "disabled", targetFileSizeMB=64)
    rng, rows = random.Random(1), range(80_000)
    while sum(file.file_size_in_bytes for file in upkeep.files()) < 10 * SORT_MEMORY_MIB << 20:
        padding = [rng.randbytes(200) for _ in rows]
        columns = [rng.choices(range(limit), k=len(rows)) for limit in (1000, 10**12)] + [padding]
        upkeep.table.append(pa.table(columns, schema=schema.as_arrow()))
    return upkeep


def describe_layout(upkeep: Upkeep, name: str, peak_mib: float | None) -> list[str]:
    filters = ("true", "x = 100", "y >= 100000000000 and y < 101000000000")
    counts = [len(upkeep.files(row_filter=text)) for text in filters]
    return [name, *map(str, counts), f"{peak_mib:.0f}" if peak_mib else ""]


def compare_layouts(folder: Path) -> None:
    with Server(folder / "sort", "--memory", f"{SORT_MEMORY_MIB}MiB") as server:
        upkeep = scattered_rows(server)
        mebibytes = sum(file.file_size_in_bytes for file in upkeep.files()) >> 20
        rows = [describe_layout(upkeep, "as written", None)]
        digests = set()
        for strategy in ("sort", "z-order"):
            digests.add(duckdb.execute(DIGEST, [local_paths(upkeep)]).fetchone())
            server.restart()  # So that the peak is the sort's.
            upkeep.configure(COMPACTION, "enabled", strategy=strategy)
            upkeep.run()
            rows.append(describe_layout(upkeep, strategy, server.peak_memory_bytes() / 2**20))
        if digests != {duckdb.execute(DIGEST, [local_paths(upkeep)]).fetchone()}:
            raise SystemExit("sorting changed the rows")
    print_table(["Layout", "Files", "Read for one x", "Read for 0.1% of y", "Peak, MiB"], rows)
    print(f"The table holds {mebibytes} MiB, and --memory is {SORT_MEMORY_MIB} MiB.")


def main() -> None:
    with tempfile.TemporaryDirectory() as folder:
        compare_speed(Path(folder))
        compare_layouts(Path(folder))


if __name__ == "__main__":
    main()
