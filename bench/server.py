"""The whole server, from signed PutRecords to committed rows, beside DuckDB's bare conversion of
the same file and beside PyArrow with a PyIceberg append. Also its memory and its time to start.

The table is partitioned by hour and has a freshness of one second. The server's CPU time counts,
the kernel's share included, and the load generator's does not.
"""

import re
import statistics
import tempfile
import time
from dataclasses import dataclass
from pathlib import Path

import pyarrow as pa
import pyarrow.json

from common import MEGABYTES, WORKLOADS, duck, measure, print_table, warm_memory, workload_path
from common.figures import Figure
from common.load import deliver, download, open_table, process_cpu_seconds, put_load
from support.channels import NAMESPACE, Pipeline
from support.server import Server

ROUNDS = 2
JUDGED_WORKLOADS = ("clicks", "orders")
MIB = 2**20
WARMED_MEGABYTES = 4 * MEGABYTES  # The log, and the generator's file and requests.


@dataclass(frozen=True)
class Result:
    """In MB per CPU-second, and records a second."""

    ours: float
    duckdb: float
    pyiceberg: float
    rate: float


def append_with_pyiceberg(pipeline: Pipeline, source: Path) -> float:
    """The client's CPU-seconds for an unpartitioned table, with zstd level 1."""
    properties = {"write.parquet.compression-level": "1"}
    schema = pipeline.table().schema()
    table = pipeline.catalog.create_table((NAMESPACE, "peer"), schema, properties=properties)
    narrow = pa.schema(narrow_field(field) for field in schema.as_arrow())
    reading = pyarrow.json.ReadOptions(use_threads=False)
    parsing = pyarrow.json.ParseOptions(explicit_schema=narrow)

    def append() -> None:
        table.append(pyarrow.json.read_json(source, reading, parsing).cast(narrow))

    return measure(append).cpu_seconds


def narrow_field(field: pa.Field) -> pa.Field:
    """PyArrow's JSON reader makes no large lists."""
    kind = field.type
    if pa.types.is_large_list(kind):
        kind = pa.list_(narrow_field(kind.value_field))
    elif pa.types.is_struct(kind):
        kind = pa.struct(map(narrow_field, kind))
    return pa.field(field.name, kind, field.nullable)


def compare(server: Server, workload: str, folder: Path) -> Result:
    source, converted = workload_path(workload), folder / f"{workload}.parquet"
    ours, theirs, rates = [], [], []
    for _ in range(ROUNDS):
        pipeline = open_table(server, workload)
        warm_memory(WARMED_MEGABYTES)
        before = process_cpu_seconds(server.process.pid)
        rates.append(deliver(pipeline, workload))
        ours.append(process_cpu_seconds(server.process.pid) - before)
        warm_memory(WARMED_MEGABYTES)
        theirs.append(measure(lambda: duck.convert(workload, source, converted)).cpu_seconds)
    duck.check_same_rows(converted, download(pipeline, folder / workload))
    warm_memory(WARMED_MEGABYTES)
    appending = append_with_pyiceberg(pipeline, source)
    megabytes = source.stat().st_size / 1e6
    return Result(megabytes / min(ours), megabytes / min(theirs), megabytes / appending, max(rates))


def report(workload: str, result: Result) -> None:
    Figure(
        f"Whole server, {workload}, MB per CPU-second",
        result.ours / result.duckdb,
        calve=f"{result.ours:,.0f}",
        peer=f"DuckDB, converting only: {result.duckdb:,.0f}",
        at_least=1 if workload in JUDGED_WORKLOADS else None,
        bars={
            "Calve, whole server": {workload: result.ours},
            "PyArrow and PyIceberg": {workload: result.pyiceberg},
        },
    ).report()
    if workload in JUDGED_WORKLOADS:
        Figure(
            f"Whole server, {workload}, MB per CPU-second",
            result.ours / result.pyiceberg,
            calve=f"{result.ours:,.0f}",
            peer=f"PyArrow and PyIceberg: {result.pyiceberg:,.0f}",
        ).report()


def peak_at_full_load(server: Server) -> float:
    """Over all that the server has done, ending with more puts than a channel keeps up with."""
    pipeline = open_table(server, "clicks")
    flags = ["--stream", pipeline.name, "--seconds", "3", "--connections", "16"]
    put_load(server, workload_path("clicks"), *flags)
    pipeline.flush()
    return float(server.peak_memory_bytes() / MIB)


def report_restarts(server: Server) -> None:
    """With the streams, channels and tables that the other measures left."""
    waits = []
    for _ in range(5):
        server.stop()
        began = time.perf_counter()
        server.start()
        if server.request("GET", "/_calve/health", service=None).status != 200:
            raise SystemExit("the server is not healthy")
        waits.append(1000 * (time.perf_counter() - began))
    Figure("Start to ready", statistics.median(waits), "ms", at_most=100).report()
    time.sleep(2)
    status = Path(f"/proc/{server.process.pid}/status").read_text()
    (resident_kib,) = re.findall(r"VmRSS:\s+(\d+) kB", status)
    Figure("Memory, idle after a start", int(resident_kib) / 1024, "MiB", at_most=25).report()


def main() -> None:
    with tempfile.TemporaryDirectory() as folder, Server(folder) as server:
        results = {workload: compare(server, workload, Path(folder)) for workload in WORKLOADS}
        for workload, result in results.items():
            report(workload, result)
        Figure("Memory, peak at full load", peak_at_full_load(server), "MiB", at_most=256).report()
        report_restarts(server)
    print_table(
        ["Workload", "Server MB/CPU-s", "DuckDB", "PyArrow and PyIceberg", "Records/s"],
        [
            [name, *(f"{x:,.0f}" for x in (r.ours, r.duckdb, r.pyiceberg, r.rate))]
            for name, r in results.items()
        ],
    )


if __name__ == "__main__":
    main()
