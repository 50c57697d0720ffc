"""A figure beside its peer's and its target. Benchmarks report them; summary.py gathers them."""

import json
import os
from dataclasses import asdict, dataclass


@dataclass(frozen=True)
class Figure:
    measure: str
    value: float  # What the target judges.
    unit: str = "×"
    calve: str = ""
    peer: str = ""
    at_least: float | None = None
    at_most: float | None = None
    # The same measure of each contender, in MB per CPU-second, for the chart.
    bars: dict[str, dict[str, float]] | None = None

    @property
    def verdict(self) -> str:
        if self.at_least is not None:
            return "met" if self.value >= self.at_least else "**missed**"
        if self.at_most is not None:
            return "met" if self.value <= self.at_most else "**missed**"
        return ""

    @property
    def target(self) -> str:
        if self.at_least is not None:
            return f"≥ {self.show(self.at_least)}"
        return "" if self.at_most is None else f"≤ {self.show(self.at_most)}"

    def show(self, number: float) -> str:
        digits = f"{number:,.0f}" if number >= 100 else f"{number:.3g}"
        return digits + self.unit if self.unit == "×" else f"{digits} {self.unit}"

    def report(self) -> None:
        if path := os.environ.get("CALVE_BENCH_FIGURES"):
            with open(path, "a") as file:
                print(json.dumps(asdict(self)), file=file)
