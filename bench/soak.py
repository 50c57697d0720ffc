"""A channel commits once a second of the server's clock, which is moved on so that hours pass.

CALVE_SOAK_COMMITS (20,000) and CALVE_SOAK_ROWS (100 clicks in each) size the run. Every two minutes
of that clock it waits for the jobs that are due, as real seconds would have. It prints a row for
each tenth of the run, and fails if the table does not level off.
"""

import json
import os
import random
import re
import statistics
import tempfile
import time
from collections import Counter
from datetime import UTC, datetime

from common import print_table, schema_path
from support.channels import Pipeline
from support.maintenance import COMPACTION, MINUTE, REMOVAL, Upkeep
from support.server import Server, eventually
from workloads.generate import clicks

COMMITS = int(os.environ.get("CALVE_SOAK_COMMITS", "20000"))
ROWS = int(os.environ.get("CALVE_SOAK_ROWS", "100"))
JOB_INTERVAL = 2 * MINUTE + 2
HEADINGS = ["Commits", "Commit p50, ms", "p99, ms", "metadata.json, kB", "Snapshots", "Data files"]
HEADINGS += ["Live, MB", "Warehouse, MB"]


class Soak:
    def __init__(self, server: Server) -> None:
        self.server = server
        self.pipeline = Pipeline(server, json.loads(schema_path("clicks").read_text()))
        self.pipeline.to_table(partition=[("TIME_HOUR", "event_time")])
        self.upkeep = Upkeep(server, self.pipeline.warehouse, self.pipeline.table())
        self.rng = random.Random(1)
        self.start = time.time()
        self.costs: list[float] = []
        self.largest_metadata = 0

    def now(self) -> float:
        return time.time() + int(self.server.clock_offset_ms) / 1000

    def commit(self) -> None:
        self.server.advance_clock(max(0, self.start + len(self.costs) - self.now()))
        moment = datetime.fromtimestamp(self.now(), UTC).isoformat()
        lines = "\n".join(json.dumps(clicks(self.rng, moment)) for _ in range(ROWS))
        self.pipeline.put([lines.encode()])
        began = time.perf_counter()
        self.pipeline.flush()
        self.costs.append(time.perf_counter() - began)

    def wait_for_jobs(self) -> None:
        def have_run() -> bool:
            runs = self.upkeep.last_runs()
            times = (runs[job].get("lastRunTimestamp") for job in (COMPACTION, REMOVAL))
            since = self.now() - JOB_INTERVAL
            return all(at and datetime.fromisoformat(at).timestamp() > since for at in times)

        eventually(have_run, timeout=600)

    def measure(self, recent: list[float]) -> tuple[list[str], float]:
        """A row for the table, and the warehouse's size as a multiple of the live data."""
        files = self.upkeep.files()
        stored = self.upkeep.stored()
        metadata = max(size for key, size in stored.items() if key.endswith(".metadata.json"))
        self.largest_metadata = max(self.largest_metadata, metadata)
        live = sum(file.file_size_in_bytes for file in files)
        percentiles = statistics.quantiles(recent, n=100)
        figures = [len(self.costs), 1000 * percentiles[49], 1000 * percentiles[98], metadata / 1e3]
        figures += [len(self.upkeep.table.snapshots()), len(files), live / 1e6]
        figures += [sum(stored.values()) / 1e6]
        return [f"{figure:,.0f}" for figure in figures], sum(stored.values()) / live

    def rewrites_per_row(self) -> float:
        metrics = self.server.request("GET", "/_calve/metrics").body.decode()
        written = re.findall(r"^calve_maintenance_rows_written_total\S* (\S+)", metrics, re.M)
        return sum(map(float, written)) / (len(self.costs) * ROWS)

    def files_of_finished_hours(self) -> list[int]:
        by_hour = Counter(file.partition[0] for file in self.upkeep.files())
        last_finished = (self.now() - 15 * MINUTE) // 3600 - 1
        return [count for hour, count in sorted(by_hour.items()) if hour <= last_finished]


def main() -> None:
    rows, tenth = [], COMMITS // 10
    with tempfile.TemporaryDirectory() as folder, Server(folder) as server:
        soak = Soak(server)
        for number in range(1, 10 * tenth + 1):
            soak.commit()
            if number % JOB_INTERVAL == 0:
                soak.wait_for_jobs()
            if number % tenth == 0:
                row, disk_ratio = soak.measure(soak.costs[-tenth:])
                rows.append(row)
                print("...", *row, f"{soak.rewrites_per_row():.2f} rewrites", flush=True)
        rewrites, hours = soak.rewrites_per_row(), soak.files_of_finished_hours()
        # Not with DuckDB, which refuses a table whose history lies in its future.
        ids = soak.pipeline.table().scan(selected_fields=("event_id",)).to_arrow()["event_id"]
        if (len(ids), len(ids.unique())) != (10 * tenth * ROWS,) * 2:
            raise SystemExit("the table does not hold each record once")
    print_table(HEADINGS, rows)
    print(f"Each row was rewritten {rewrites:.2f} times on average.")
    print(f"Files in each finished hour: {hours}")
    print(f"The warehouse ends at {disk_ratio:.2f} times the live data.")
    print(f"The run took {time.time() - soak.start:.0f} s.")
    if soak.largest_metadata > 1e6 or rewrites > 5 or disk_ratio > 3 or set(hours) - {1}:
        raise SystemExit("the table did not stay within its bounds")


if __name__ == "__main__":
    main()
