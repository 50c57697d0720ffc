"""For scripts/bench: checks that the machine is quiet, and prints or publishes a run's figures."""

import argparse
import datetime
import json
import os
import re
import time
from pathlib import Path

from common import MEGABYTES, markdown_table
from common.chart import bar_chart
from common.figures import Figure

START, END = "<!-- scripts/bench --publish writes from here -->", "<!-- to here -->"
MOST_BUSY_PROCESSORS = 0.25
CONTENDERS = ["calve convert", "Calve, whole server", "DuckDB", "PyArrow and PyIceberg"]


def busy_processors() -> float:
    def idle_seconds() -> float:
        return float(Path("/proc/uptime").read_text().split()[1])

    began, idle = time.monotonic(), idle_seconds()
    time.sleep(2)
    return (os.cpu_count() or 1) - (idle_seconds() - idle) / (time.monotonic() - began)


def hardware() -> str:
    model = re.search(r"model name\s*: (.*)", Path("/proc/cpuinfo").read_text())
    memory = os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE") / 2**30
    processor = model[1] if model else os.uname().machine
    return f"{len(os.sched_getaffinity(0))} processors ({processor}) with {memory:.0f} GiB"


def table(figures: list[Figure]) -> str:
    rows = [[f.measure, f.calve, f.peer, f.show(f.value), f.target, f.verdict] for f in figures]
    return markdown_table(["Measure", "Calve", "Peer", "Result", "Target", "Verdict"], rows)


def publish(figures: list[Figure], page: Path) -> None:
    series: dict[str, dict[str, float]] = {name: {} for name in CONTENDERS}
    for figure in figures:
        for name, values in (figure.bars or {}).items():
            series[name] |= values
    title = "JSON to Parquet or Iceberg, MB per CPU-second"
    chart = page.with_suffix(".svg")
    chart.write_text(bar_chart(title, series))
    source = (
        f"From one run of `scripts/bench --publish` on {datetime.date.today()}, with workloads of "
        f"{MEGABYTES:g} MB,\non {hardware()}."
    )
    before, _, rest = page.read_text().partition(START)
    parts = [before + START, source, f"![{title}]({chart.name})", table(figures), END]
    page.write_text("\n\n".join(parts) + rest.partition(END)[2])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("figures", type=Path, nargs="?", help="without it, check the machine")
    parser.add_argument("--publish", type=Path, metavar="PAGE")
    args = parser.parse_args()
    if not args.figures:
        if (busy := busy_processors()) > MOST_BUSY_PROCESSORS:
            raise SystemExit(f"Other work keeps {busy:.1f} processors busy, which skews figures.")
        return
    figures = [Figure(**json.loads(line)) for line in args.figures.read_text().splitlines()]
    if figures:
        print(f"== targets\n{table(figures)}")
    if args.publish:
        publish(figures, args.publish)


if __name__ == "__main__":
    main()
