"""Signed, synced PutRecords beside kinesalite, which checks no signature and syncs nothing.

`calve bench` sends both the same requests of 500 records. Then Calve alone runs at half its full
rate, for its latency beside a bare write and sync of the same bytes at the same rate.
"""

import itertools
import os
import statistics
import tempfile
import time
from pathlib import Path

from common import print_table, warm_memory, workload_path
from common.figures import Figure
from common.load import process_cpu_seconds, put_load
from support.server import Server
from support.sources import kinesalite

SECONDS = int(os.environ.get("CALVE_BENCH_SECONDS", "3"))
RECORDS_PER_PUT = 500
DISTINCT_PUTS = 16
WARMED_MEGABYTES = 500 * SECONDS


def bare_syncs_ms(path: Path, payload: bytes, per_second: float) -> tuple[float, float, float]:
    """The median, the 99th percentile and the longest. A late sync does not count its wait."""
    costs, started = [], time.perf_counter()
    with path.open("wb", buffering=0) as file:
        while (began := time.perf_counter()) < started + SECONDS:
            file.write(payload)
            os.fdatasync(file.fileno())
            costs.append(1000 * (time.perf_counter() - began))
            time.sleep(max(0, started + len(costs) / per_second - time.perf_counter()))
    percentiles = statistics.quantiles(costs, n=100, method="inclusive")
    return percentiles[49], percentiles[98], max(costs)


def compare(workload: str, folder: Path) -> list[str]:
    with workload_path(workload).open("rb") as file:
        lines = list(itertools.islice(file, RECORDS_PER_PUT * DISTINCT_PUTS))
    source = folder / "records.jsonl"
    source.write_bytes(b"".join(lines))

    with Server(folder / "calve") as server, kinesalite(folder / "kinesalite") as (url, pid):
        # The streams stay to the end: deleting gigabytes would disturb the next measure.
        for name in ("full", "half"):
            server.client("kinesis").create_stream(StreamName=name, ShardCount=4)
        warm_memory(WARMED_MEGABYTES)
        ours = put_load(server, source, "--seconds", SECONDS, "--stream", "full")
        our_cpu = process_cpu_seconds(server.process.pid)
        half_rate = round(ours.rate / 2)
        warm_memory(WARMED_MEGABYTES)
        half = put_load(
            server, source, "--seconds", SECONDS, "--stream", "half", "--rate", half_rate
        )
        payload = b"".join(lines[:RECORDS_PER_PUT])
        warm_memory(WARMED_MEGABYTES)
        sync_p50, sync_p99, sync_max = bare_syncs_ms(
            folder / "probe", payload, half_rate / RECORDS_PER_PUT
        )
        warm_memory(WARMED_MEGABYTES)
        theirs = put_load(server, source, "--seconds", SECONDS, "--endpoint", url)
        their_cpu = process_cpu_seconds(pid)

    Figure(
        f"PutRecords alone, {workload}, records a second",
        ours.rate / theirs.rate,
        calve=f"{ours.rate:,.0f}",
        peer=f"kinesalite: {theirs.rate:,.0f}",
        at_least=40,
    ).report()
    Figure(
        f"Put latency at half load, {workload}, p99",
        half.p99_ms,
        "ms",
        calve=f"p50 {half.p50_ms:.1f} ms",
        peer=f"Bare sync: p50 {sync_p50:.1f}, p99 {sync_p99:.1f}, longest {sync_max:.0f} ms",
        at_most=3 * sync_p99 + 2,
    ).report()
    return [
        workload,
        f"{ours.rate:,.0f}",
        f"{theirs.rate:,.0f}",
        f"{ours.records / our_cpu:,.0f}",
        f"{theirs.records / their_cpu:,.0f}",
        f"{half.p50_ms:.1f}, {half.p99_ms:.1f}",
        f"{sync_p50:.1f}, {sync_p99:.1f}",
    ]


def main() -> None:
    rows = []
    for workload in ("events", "clicks", "orders"):
        with tempfile.TemporaryDirectory() as folder:
            rows.append(compare(workload, Path(folder)))
        os.sync()
    headings = ["Workload", "Records/s", "kinesalite", "Per CPU-second", "kinesalite"]
    print_table([*headings, "Half load p50, p99, ms", "Bare sync p50, p99, ms"], rows)


if __name__ == "__main__":
    main()
