"""The unit and the Docker files, which cannot be started here, at least name real settings."""

import re

from support.paths import ROOT
from support.server import run_calve


def test_every_variable_is_one_that_the_server_reads():
    flags = re.findall(r"^  --([a-z-]+)", run_calve("serve", "--help").stdout, re.MULTILINE)
    known = {"CALVE_" + flag.upper().replace("-", "_") for flag in flags}
    for owner in ("ROOT", "STORE"):
        known |= {f"CALVE_{owner}_ACCESS_KEY_ID", f"CALVE_{owner}_SECRET_ACCESS_KEY"}
    for name in ("docker/Dockerfile", "docker/compose.yaml", "calve.service"):
        named = set(re.findall(r"CALVE_\w+", (ROOT / "packaging" / name).read_text()))
        assert named
        assert named - known == set(), name
