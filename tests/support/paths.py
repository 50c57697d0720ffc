"""Where the programs under test, the tools and the public test data are."""

import os
import subprocess
from pathlib import Path

import pytest

ROOT = Path(__file__).resolve().parents[2]
BUILD = ROOT / os.environ.get("CALVE_BUILD", "build/dev")
CALVE = BUILD / "calve"
TOOLS = Path(os.environ.get("CALVE_TOOLS", Path.home() / ".cache" / "calve"))


def driver(name):
    """A program built from tests/drivers."""
    return BUILD / "tests" / name


def public_data(name):
    """A public test file. These are kept beside the checkout; without them the test is skipped."""
    folder = ROOT.parent / "shared" / "data"
    if not folder.is_dir():
        pytest.skip("the folder of public test data is absent")
    return folder / name


def install_pinned(folder):
    """Where the npm or Python packages that a folder pins are, once they have been installed."""
    command = [ROOT / "scripts" / "install-pinned", folder]
    return Path(subprocess.check_output(command, text=True).strip())
