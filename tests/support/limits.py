"""The rows of docs/limits.md, and cases that try a limit from both sides."""

import os
import re
from collections.abc import Callable
from dataclasses import dataclass

import pytest
from botocore.exceptions import ClientError

from support import athena, parquet, table_tool
from support.paths import ROOT

KIB, MIB, GIB = 1 << 10, 1 << 20, 1 << 30

slow = pytest.mark.skipif("CALVE_TEST_SLOW" not in os.environ, reason="runs with CALVE_TEST_SLOW=1")


class RefusedError(Exception):
    pass


REFUSALS = (ClientError, RefusedError, athena.QueryError, parquet.Refused, table_tool.Refused)


def page_rows():
    """Each row's whole text, by its section and first cell, as in "Streams: Tags"."""
    rows, section, is_in_table = {}, None, False
    for line in (ROOT / "docs/limits.md").read_text().splitlines():
        if line.startswith("## "):
            section = line.removeprefix("## ")
        elif is_in_table and line.startswith("|"):
            name = f"{section}: {line.split('|')[1].strip().replace('`', '')}"
            rows[name] = rows.get(name, "") + line
        is_in_table = line.startswith("|") and (is_in_table or line.startswith("|-"))
    return rows


def find_row(rows, start):
    """The name of the row that is named so, or else of the only one whose name starts so."""
    found = [start] if start in rows else [name for name in rows if name.startswith(start)]
    assert len(found) == 1, f"{start!r} stands for {found} in docs/limits.md"
    return found[0]


def succeeding(reply):
    """Passes a raw reply on, unless it is a refusal."""
    assert reply.status < 500, reply.body
    if reply.status >= 400:
        raise RefusedError(f"{reply.status} {reply.body.decode()}")
    return reply


@dataclass(frozen=True)
class Limit:
    """`attempt(subject, size)` must work at the limit, and be refused just over it and far over."""

    row: str
    most: int
    refusal: str  # A pattern.
    attempt: Callable
    far: int | None = None  # By default ten times the limit; 0 for things that are made singly.
    slack: int = 0  # For a size that `attempt` can only approach.

    def check(self, subject):
        self.attempt(subject, self.most - self.slack)
        far = 10 * self.most if self.far is None else self.far
        for size in filter(None, (self.most + self.slack + 1, far)):
            with pytest.raises(REFUSALS, match=self.refusal):
                self.attempt(subject, size)

    def is_stated_in(self, text):
        units = {"": 1, " KiB": KIB, " MiB": MIB, " GiB": GIB}
        return any(
            int(digits.replace(",", "")) * units[unit] == self.most
            for digits, unit in re.findall(r"(\d[\d,]*)( [KMG]iB|)", text)
        )

    def __str__(self):
        return f"{self.row} {self.most}"
