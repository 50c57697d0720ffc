"""A data directory of each format version, oldest first. tests/fixtures/make.py made them."""

import json
import tarfile

from support.paths import ROOT

ARCHIVES = sorted((ROOT / "tests" / "fixtures").glob("data-v*.tar.xz"))


def unpack(archive, folder):
    """Leaves the directory at `folder`/data, and returns what is known to be in it."""
    with tarfile.open(archive) as packed:
        packed.extraction_filter = getattr(tarfile, "data_filter", None)  # Debian 12's lacks it.
        packed.extractall(folder)
    return json.loads((folder / "facts.json").read_text())
