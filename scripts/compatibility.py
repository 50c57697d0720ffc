"""Writes docs/compatibility.md from the server's operation tables.

Usage: python scripts/compatibility.py PATH_TO_CALVE > docs/compatibility.md
"""

import json
import subprocess
import sys
from collections import defaultdict
from typing import Any

Row = dict[str, Any]

INTRODUCTION = """\
# Compatibility

What Calve serves, what it refuses and how it differs from AWS, operation by operation.
`scripts/compatibility.py` writes this page from the server's own tables, which `calve operations`
prints. An operation that is not listed gets an error too; none is accepted and ignored. Calve is
tested with AWS's SDKs and CLI, and has not been compared with AWS itself.

## The default and `--strict-aws`

By default Calve accepts more than AWS does. `calve serve --strict-aws` refuses what AWS refuses,
for use as a test double.

| | Default | `--strict-aws` |
|---|---|---|
| Channel freshness | 1 to 900 s | 300 to 900 s |
| Call rates and shard throughput | Not limited | AWS's limits |
| [Quotas](limits.md#quotas) | AWS's, with no cap on streams; any can change | AWS's; only those that AWS adjusts can change |
| Partitioning | None, or any Iceberg transforms | One `TIME_HOUR` field |
| [Records](records.md) | Several framings, any key case, values converted where exact | One object, exact keys and types, RFC 3339 |
| Dead letters | AWS's fields, the cause and the record | AWS's fields |
| Channel tags `calve:…` | Honoured | Refused |
| [REST catalog](catalog.md) | The specification, with vended credentials | AWS's subset, without them |
| A table's files | The whole S3 API | No listing, copying or deleting |"""  # noqa: E501


def cell(text: str) -> str:
    text = text.replace("|", "\\|").replace("<", "\\<").rstrip(".")
    return text[0].upper() + text[1:] + "."


def names(rows: list[Row]) -> str:
    return ", ".join(f"`{name}`" for name in sorted({row["name"] for row in rows}))


def table(headings: str, rows_by_text: dict[str, list[Row]]) -> list[str]:
    lines = [f"| {names(rows)} | {cell(text)} |" for text, rows in rows_by_text.items()]
    return ["", f"| {headings} |", "|---|---|", *sorted(lines)] if lines else []


def section(api: Row) -> list[str]:
    served = [row for row in api["operations"] if "unsupported" not in row]
    differences: dict[str, list[Row]] = defaultdict(list)
    refusals: dict[str, list[Row]] = defaultdict(list)
    for row in api["operations"]:
        if "unsupported" in row:
            refusals[row["unsupported"]].append(row)
        if "note" in row:
            differences[row["note"]].append(row)
        for member, reason in row["unsupported_members"].items():
            differences[f"`{member}` is refused: {reason}"].append(row)
    return [
        "",
        f"## {api['title']}",
        "",
        f"Served: {names(served)}.",
        *table("Operation | How it differs", differences),
        *table("Refused | Why", refusals),
    ]


def page(calve: str) -> str:
    apis = json.loads(subprocess.check_output([calve, "operations"]))
    lines = [INTRODUCTION]
    for api in sorted(apis, key=lambda api: api["title"]):
        lines += section(api)
    return "\n".join(lines) + "\n"


if __name__ == "__main__":
    sys.stdout.write(page(sys.argv[1]))
