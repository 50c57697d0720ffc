"""The examples of the README and the guides work as they are printed."""

import pytest

from support.pages import run_page
from support.paths import CALVE, ROOT

GUIDES = sorted(str(path.relative_to(ROOT)) for path in (ROOT / "docs/guides").glob("*.md"))


@pytest.mark.parametrize("page", [*GUIDES, "docs/cli.md", "docs/costs.md"])
def test_a_page(page, tmp_path):
    run_page(page, tmp_path, CALVE.parent)


def test_the_readme(tmp_path):
    (tmp_path / "build").symlink_to(CALVE.parent)
    (tmp_path / "events.jsonl").write_text('{"page": "/"}\n')
    run_page("README.md", tmp_path, CALVE.parent)
