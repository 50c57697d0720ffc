"""The manual agrees with the product."""

import re
import subprocess
import sys

import pytest

from support.paths import CALVE, ROOT

PAGES = sorted([ROOT / "README.md", *(ROOT / "docs").rglob("*.md")])


def anchors(page):
    headings = re.findall(r"^#+ (.*)", page.read_text(), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


def test_the_compatibility_page_is_current():
    made = subprocess.check_output([sys.executable, ROOT / "scripts/compatibility.py", CALVE])
    assert (ROOT / "docs/compatibility.md").read_bytes() == made, "see scripts/compatibility.py"


@pytest.mark.parametrize("page", PAGES, ids=lambda page: str(page.relative_to(ROOT)))
def test_every_link_leads_somewhere(page):
    for link in re.findall(r"\]\((?!https?:)([^)\s]+)\)", page.read_text()):
        path, _, anchor = link.partition("#")
        target = page.parent / path if path else page
        assert target.exists(), link
        assert not anchor or anchor in anchors(target), link
