"""`calve convert` beside DuckDB: JSON Lines to Parquet, columns given, zstd level 1, one thread."""

import statistics
import subprocess
import tempfile
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path

from common import CALVE, WORKLOADS, duck, print_table, race, schema_path, workload_path
from common.figures import Figure

USUAL_WORKLOADS = ("events", "clicks", "orders")


@dataclass(frozen=True)
class Result:
    ours: float  # MB per CPU-second.
    theirs: float
    size_ratio: float
    scaling: float  # Of two threads over one, by the clock.
    ceiling: float  # The same for two separate conversions at once, which share nothing.

    @property
    def ratio(self) -> float:
        return self.ours / self.theirs


def calve_convert(workload: str, source: Path, target: Path, threads: int) -> None:
    options = ["--schema", str(schema_path(workload)), "--threads", str(threads)]
    subprocess.run([CALVE, "convert", *options, source, target], check=True, capture_output=True)


def convert_twice_at_once(workload: str, source: Path, folder: Path) -> None:
    with ThreadPoolExecutor() as pool:
        list(pool.map(lambda name: calve_convert(workload, source, folder / name, 1), "ab"))


def compare(workload: str, folder: Path) -> Result:
    source = workload_path(workload)
    theirs, ours, ours_threaded = (folder / f"{name}.parquet" for name in ("duckdb", "one", "two"))
    peer, one_thread, two_threads, two_processes = race(
        lambda: duck.convert(workload, source, theirs),
        lambda: calve_convert(workload, source, ours, threads=1),
        lambda: calve_convert(workload, source, ours_threaded, threads=2),
        lambda: convert_twice_at_once(workload, source, folder),
    )
    duck.check_same_rows(theirs, ours, ours_threaded)
    megabytes = source.stat().st_size / 1e6
    return Result(
        megabytes / one_thread.cpu_seconds,
        megabytes / peer.cpu_seconds,
        ours.stat().st_size / theirs.stat().st_size,
        one_thread.wall_seconds / two_threads.wall_seconds,
        2 * one_thread.wall_seconds / two_processes.wall_seconds,
    )


def report(results: dict[str, Result]) -> None:
    for name, result in results.items():
        Figure(
            f"`calve convert`, {name}, MB per CPU-second",
            result.ratio,
            calve=f"{result.ours:,.0f}",
            peer=f"{duck.NAME}: {result.theirs:,.0f}",
            at_least=2.2 if name in USUAL_WORKLOADS else 1.5,
            bars={"calve convert": {name: result.ours}, "DuckDB": {name: result.theirs}},
        ).report()
    mean = statistics.geometric_mean(results[name].ratio for name in USUAL_WORKLOADS)
    Figure("Geometric mean of events, clicks and orders", mean, at_least=3).report()
    largest = max(results, key=lambda name: results[name].size_ratio)
    measure = f"Size of the output against DuckDB's, at worst ({largest})"
    Figure(measure, results[largest].size_ratio, at_most=1.02).report()
    scalings = [result.scaling for result in results.values()]
    ceiling = statistics.geometric_mean(result.ceiling for result in results.values())
    Figure(
        "Two threads against one, geometric mean",
        statistics.geometric_mean(scalings),
        calve=f"{min(scalings):.2f} to {max(scalings):.2f}",
        peer=f"Two separate processes: {ceiling:.2f}",
        at_least=1.7,
    ).report()


def main() -> None:
    with tempfile.TemporaryDirectory() as folder:
        results = {workload: compare(workload, Path(folder)) for workload in WORKLOADS}
    print_table(
        ["Workload", "Calve MB/CPU-s", "DuckDB MB/CPU-s", "Ratio", "Size ratio", "2 threads vs 1"],
        [
            [name, *(f"{x:.2f}" for x in (r.ours, r.theirs, r.ratio, r.size_ratio, r.scaling))]
            for name, r in results.items()
        ],
    )
    report(results)


if __name__ == "__main__":
    main()
