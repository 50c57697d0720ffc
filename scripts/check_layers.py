"""Checks that each folder under src/ includes only from the rows below its own, or from its own
row where that makes no cycle. docs/architecture.md shows the rows."""

import re
import sys
from graphlib import CycleError, TopologicalSorter
from pathlib import Path

ROWS = [
    ["base"],
    ["format"],
    ["net"],
    ["store"],
    ["stream", "catalog", "bucket", "registry", "access", "telemetry"],
    ["table"],
    ["delivery", "maintenance", "query", "cost"],
    ["api"],
    ["cli", "library"],
]
ROW_OF = {folder: number for number, row in enumerate(ROWS) for folder in row}

# table/ is linked with no server and no database, so beyond formats it may see only interfaces.
TABLE_MAY_INCLUDE = (
    "base/",
    "format/",
    "table/",
    "store/object/object_store.h",
    "catalog/catalog_client.h",
)


def objection(folder: str, header: str) -> str | None:
    if folder == "table" and not header.startswith(TABLE_MAY_INCLUDE):
        return "table/ must reach catalogs and objects through their interfaces"
    if ROW_OF[header.split("/")[0]] > ROW_OF[folder]:
        return f"it lies above {folder}/"
    return None


def main() -> int:
    source = Path(__file__).resolve().parents[1] / "src"
    uses: dict[str, set[str]] = {folder: set() for folder in ROW_OF}
    problems = []
    for path in sorted(source.rglob("*.[ch]")):
        name = path.relative_to(source)
        folder = name.parts[0]
        if folder not in ROW_OF:
            problems.append(f"src/{name}: {folder}/ is in no row")
            continue
        for header in re.findall(r'^#include "(\w+/[^"]+)"', path.read_text(), re.MULTILINE):
            if reason := objection(folder, header):
                problems.append(f"src/{name}: includes {header}, but {reason}")
            elif not header.startswith(f"{folder}/"):
                uses[folder].add(header.split("/")[0])
    try:
        TopologicalSorter(uses).prepare()
    except CycleError as cycle:
        problems.append("folders include each other: " + " -> ".join(cycle.args[1]))
    for problem in problems:
        print(problem, file=sys.stderr)
    return 1 if problems else 0


if __name__ == "__main__":
    sys.exit(main())
