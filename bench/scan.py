"""DuckDB's scans of a table that Calve has compacted, beside its scans of its own file.

A channel delivers the workload in several commits and `calve maintain` merges them. Both sides are
local, unpartitioned Parquet with zstd level 1.
"""

import tempfile
from functools import partial
from pathlib import Path

from common import WORKLOADS, Cost, duck, print_table, race, workload_path
from common.figures import Figure
from common.load import deliver, download, maintain, open_table
from support.server import Server

DELIVERY_SECONDS = 5
TEN_MINUTES = "event_time BETWEEN '2026-09-02 05:00:00Z' AND '2026-09-02 05:10:00Z'"
# Hashes make DuckDB decode every value, where it could answer other aggregates from statistics.
SCANS = {
    "Every column": "SELECT sum(hash(COLUMNS(*))) FROM read_parquet(?)",
    "Ten minutes": f"SELECT sum(hash(COLUMNS(*))) FROM read_parquet(?) WHERE {TEN_MINUTES}",
    "One column": "SELECT sum(hash(event_time)) FROM read_parquet(?)",
}


def compacted(server: Server, workload: str, folder: Path) -> Path:
    with workload_path(workload).open("rb") as file:
        record_count = sum(1 for _ in file)
    pipeline = open_table(server, workload, by_hour=False)
    deliver(pipeline, workload, "--rate", record_count // DELIVERY_SECONDS)
    maintain(pipeline)
    if pipeline.table().current_snapshot().summary.operation.value != "replace":
        raise SystemExit(f"the table of {workload} was not compacted")
    return download(pipeline, folder / workload)


def race_scans(query: str, *tables: Path) -> list[Cost]:
    with duck.connect() as database:
        database.execute("SET enable_external_file_cache = false")

        def scan(files: Path) -> None:
            database.execute(query, [str(files)]).fetchall()

        return race(*(partial(scan, files) for files in tables))


def compare(server: Server, workload: str, folder: Path) -> list[tuple[float, float]]:
    """The milliseconds of CPU time for each scan, of Calve's files and of DuckDB's."""
    ours, theirs = compacted(server, workload, folder), folder / f"{workload}.parquet"
    duck.convert(workload, workload_path(workload), theirs)
    duck.check_same_rows(ours, theirs)
    races = [race_scans(query, ours, theirs) for query in SCANS.values()]
    return [(1000 * one.cpu_seconds, 1000 * other.cpu_seconds) for one, other in races]


def main() -> None:
    with tempfile.TemporaryDirectory() as folder, Server(folder) as server:
        results = {workload: compare(server, workload, Path(folder)) for workload in WORKLOADS}
    print_table(
        ["Calve's files, DuckDB's, ms", *SCANS],
        [[name, *(f"{a:.0f}, {b:.0f}" for a, b in costs)] for name, costs in results.items()],
    )
    for name, costs in results.items():
        ours, theirs = map(sum, zip(*costs, strict=True))
        Figure(
            f"DuckDB's scans of compacted files, {name}, CPU time",
            ours / theirs,
            calve=f"{ours:.0f} ms",
            peer=f"Of its own file: {theirs:.0f} ms",
            at_most=1.1,
        ).report()


if __name__ == "__main__":
    main()
