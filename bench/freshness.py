"""How long a record takes from its put to being readable through the catalog, at freshness 1 s.

A producer puts numbered records at a steady rate. A reader polls the REST catalog and sees how many
rows the current snapshot holds: puts go one after another, so that says which have arrived. At the
end PyIceberg reads them all. A disk's sync is timed beside it, since a delivery waits for several.
"""

import bisect
import os
import statistics
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from urllib.parse import quote

from common import print_table
from support.channels import NAMESPACE, TABLE, Pipeline, event
from support.server import Server

SECONDS = float(os.environ.get("CALVE_BENCH_SECONDS", "20"))
POLL_SECONDS = 0.02
# Puts a second, and records in each.
LOADS = {"quiet": (0.7, 1), "steady": (50, 20), "busy": (20, 500)}


def produce(pipeline: Pipeline, rate: float, size: int) -> list[float]:
    """When each put began."""
    started, times = time.monotonic(), []
    for index in range(int(SECONDS * rate)):
        records = [event(index * size + offset, note="x" * 200) for offset in range(size)]
        time.sleep(max(0, started + index / rate - time.monotonic()))
        times.append(time.monotonic())
        pipeline.put(records)
    return times


def watch(pipeline: Pipeline, total: int) -> tuple[list[int], list[float]]:
    """The row counts that the catalog showed, and when its answers came."""
    warehouse = quote(pipeline.warehouse, safe="")
    path = f"/iceberg/v1/{warehouse}/namespaces/{NAMESPACE}/tables/{TABLE}?snapshots=refs"
    counts, times = [0], [time.monotonic()]
    while counts[-1] < total:
        if time.monotonic() - times[0] > SECONDS + 120:
            raise SystemExit(f"only {counts[-1]} of {total} rows arrived")
        time.sleep(POLL_SECONDS)
        metadata = pipeline.server.request("GET", path, service="s3tables").json()["metadata"]
        for snapshot in metadata["snapshots"]:
            if snapshot["snapshot-id"] == metadata["current-snapshot-id"]:
                counts.append(int(snapshot["summary"]["total-records"]))
                times.append(time.monotonic())
    return counts, times


def measure_load(server: Server, name: str) -> list[str]:
    rate, size = LOADS[name]
    total = int(SECONDS * rate) * size
    pipeline = Pipeline(server).to_table(freshness=1)
    with ThreadPoolExecutor() as pool:
        watched = pool.submit(watch, pipeline, total)
        puts = produce(pipeline, rate, size)
        counts, times = watched.result()
    if pipeline.ids() != list(range(total)):
        raise SystemExit("the table does not hold each record once")

    waits = [
        times[bisect.bisect_left(counts, (index + 1) * size)] - began
        for index, began in enumerate(puts)
    ]
    percentiles = statistics.quantiles(waits, n=100, method="inclusive")
    figures = (percentiles[49], percentiles[98], max(waits))
    achieved = (len(puts) - 1) * size / (puts[-1] - puts[0])
    commits = len(pipeline.table().snapshots())
    return [name, f"{achieved:,.1f}", str(commits), *(f"{each:.2f}" for each in figures)]


def sync_milliseconds(folder: Path) -> float:
    costs = []
    with (folder / "probe").open("wb", buffering=0) as file:
        for _ in range(50):
            file.write(bytes(4096))
            began = time.monotonic()
            os.fdatasync(file.fileno())
            costs.append(time.monotonic() - began)
    return 1000 * statistics.median(costs)


def main() -> None:
    with tempfile.TemporaryDirectory() as folder, Server(folder) as server:
        rows = [measure_load(server, name) for name in LOADS]
        sync = sync_milliseconds(Path(folder))
    print_table(["Load", "Records/s", "Commits", "p50, s", "p99, s", "Longest, s"], rows)
    print(f"One sync of this disk takes {sync:.1f} ms.")


if __name__ == "__main__":
    main()
