"""How long a record takes from its put to being readable through the catalog, at freshness 1 s.

Full load is the rate at which the clicks workload gets from puts to committed rows. `calve bench`
puts at half of that while `calve maintain` compacts the table again and again. A reader polls the
REST catalog and sees how many rows the current snapshot holds: puts are due in order, so that says
which have arrived.
"""

import bisect
import os
import statistics
import tempfile
import time
from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import dataclass, field
from urllib.parse import quote

from common import print_table, warm_memory, workload_path
from common.figures import Figure
from common.load import Load, deliver, maintain, open_table, put_load
from support.channels import NAMESPACE, TABLE, Pipeline
from support.server import Server

SECONDS = int(os.environ.get("CALVE_BENCH_SECONDS", "15"))
WORKLOAD = "clicks"
RECORDS_PER_PUT = 500
POLL_SECONDS = 0.02
PAUSE_BETWEEN_COMPACTIONS_SECONDS = 2


@dataclass
class Sightings:
    """The row counts that the catalog showed, and when its answers came."""

    counts: list[int] = field(default_factory=lambda: [0])
    times: list[float] = field(default_factory=lambda: [time.time()])


def watch(pipeline: Pipeline, load: Future[Load]) -> Sightings:
    warehouse = quote(pipeline.warehouse, safe="")
    path = f"/iceberg/v1/{warehouse}/namespaces/{NAMESPACE}/tables/{TABLE}?snapshots=refs"
    seen = Sightings()
    while not load.done() or seen.counts[-1] < load.result().records:
        if time.time() - seen.times[0] > SECONDS + 120:
            raise SystemExit(f"only {seen.counts[-1]} rows arrived")
        time.sleep(POLL_SECONDS)
        metadata = pipeline.server.request("GET", path, service="s3tables").json()["metadata"]
        for snapshot in metadata["snapshots"]:
            if snapshot["snapshot-id"] == metadata["current-snapshot-id"]:
                seen.counts.append(int(snapshot["summary"]["total-records"]))
                seen.times.append(time.time())
    return seen


def keep_compacting(pipeline: Pipeline, load: Future[Load]) -> None:
    while not load.done():
        maintain(pipeline)
        time.sleep(PAUSE_BETWEEN_COMPACTIONS_SECONDS)


def waits_of(load: Load, rate: int, seen: Sightings) -> list[float]:
    """From when each put was due."""
    waits = []
    for first in range(0, load.records, RECORDS_PER_PUT):
        index = bisect.bisect_left(seen.counts, min(first + RECORDS_PER_PUT, load.records))
        waits.append(seen.times[index] - (load.started_ms / 1000 + first / rate))
    return waits


def main() -> None:
    warm_memory(200 * SECONDS)
    with tempfile.TemporaryDirectory() as folder, Server(folder) as server:
        rate = round(max(deliver(open_table(server, WORKLOAD), WORKLOAD) for _ in range(2)) / 2)
        pipeline = open_table(server, WORKLOAD)
        flags = ["--stream", pipeline.name, "--seconds", SECONDS, "--rate", rate]
        with ThreadPoolExecutor() as pool:
            running = pool.submit(put_load, server, workload_path(WORKLOAD), *flags)
            compacting = pool.submit(keep_compacting, pipeline, running)
            seen = watch(pipeline, running)
        compacting.result()
        load, table = running.result(), pipeline.table()
        if table.scan().count() != load.records:
            raise SystemExit("the table does not hold as many rows as were put")
        operations = [snapshot.summary.operation.value for snapshot in table.snapshots()]

    if "replace" not in operations:
        raise SystemExit("no compaction was committed during the run")
    waits = waits_of(load, rate, seen)
    percentiles = statistics.quantiles(waits, n=100, method="inclusive")
    p50, p99 = percentiles[49], percentiles[98]
    counts = [f"{load.rate:,.0f}", *(str(operations.count(kind)) for kind in ("append", "replace"))]
    print_table(
        ["Records/s", "Commits", "Compactions", "p50, s", "p99, s", "Longest, s"],
        [[*counts, *(f"{each:.2f}" for each in (p50, p99, max(waits)))]],
    )
    Figure(
        "Put to readable at half load, while compacting, p99",
        p99,
        "s",
        calve=f"p50 {p50:.2f} s at {load.rate:,.0f} records/s",
        at_most=1.5,
    ).report()


if __name__ == "__main__":
    main()
