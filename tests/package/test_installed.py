"""Calve, built from a clone and installed, works without its checkout for a user who is not root.

This installs the Debian package on the machine, and purges it afterwards.
"""

import contextlib
import os
import pwd
import shutil
import subprocess
import tempfile
from pathlib import Path

import pytest

from support.pages import run_page
from support.paths import ROOT
from support.systemd import Unit

pytestmark = pytest.mark.timeout(1800)
GUIDE = "docs/guides/first-pipeline.md"
UNIT = Path("/usr/lib/systemd/system/calve.service")


def run(*command, **options):
    done = subprocess.run(command, capture_output=True, text=True, check=False, **options)
    assert done.returncode == 0, done.stdout[-3000:] + done.stderr[-3000:]
    return done.stdout


@pytest.fixture(scope="module")
def place():
    """A folder that other users can enter, unlike pytest's."""
    assert os.geteuid() == 0, "installing a package needs root"
    assert not Path("/usr/bin/calve").exists(), "this would replace the Calve that is installed"
    with tempfile.TemporaryDirectory(prefix="calve-package-") as folder:
        os.chmod(folder, 0o755)
        yield Path(folder)


@pytest.fixture(scope="module")
def built(place):
    """Leaves the package and an installed tree, and no sources."""
    clone = place / "clone"
    run("git", "clone", "--quiet", "--depth", "1", ROOT.as_uri(), clone)
    run(clone / "scripts/package")
    run("cmake", "--install", clone / "build/release", "--prefix", place / "prefix")
    [package] = clone.glob("build/calve_*.deb")
    shutil.move(package, place / "calve.deb")
    shutil.rmtree(clone)
    return place


@pytest.fixture(scope="module")
def duckdb(built):
    run(built / "prefix/bin/calve-install-sql", "duckdb", cwd=built)
    return built / "duckdb"


@pytest.fixture(scope="module")
def installed(built):
    with contextlib.ExitStack() as undo:
        if not any(user.pw_name == "calve" for user in pwd.getpwall()):
            undo.callback(run, "userdel", "calve")
        undo.callback(run, "dpkg", "--purge", "calve")
        run("dpkg", "--install", built / "calve.deb")
        yield
    assert not UNIT.exists()


def run_guide_as(name, place, programs, duckdb, before_start=None):
    user = pwd.getpwnam(name)
    home = Path(tempfile.mkdtemp(dir=place))
    os.chown(home, user.pw_uid, user.pw_gid)

    def become_user():
        os.setgroups([])
        os.setgid(user.pw_gid)
        os.setuid(user.pw_uid)
        if before_start:
            before_start()

    # The test tools, and so the AWS CLI, may be where only root can read.
    env = {"HOME": str(home), "CALVE_DUCKDB": str(duckdb), "PATH": f"{programs}:/usr/bin:/bin"}
    run_page(GUIDE, home, programs, env, until="aws ", preexec_fn=become_user)
    assert (home / "calve-data/metadata.db").stat().st_uid == user.pw_uid


def test_the_tree_that_cmake_installs(built, duckdb):
    run_guide_as("nobody", built, built / "prefix/bin", duckdb)


def test_the_package_under_the_units_restrictions(built, duckdb, installed):
    run_guide_as("calve", built, "/usr/bin", duckdb, Unit(UNIT).restrictor())


def test_the_unit_is_valid_and_hardened(installed):
    verified = subprocess.run(
        ["systemd-analyze", "verify", "--man=no", UNIT], capture_output=True, text=True, check=True
    )
    assert "calve" not in verified.stderr
    run("systemd-analyze", "security", "--offline=true", "--threshold=20", UNIT)


def test_what_the_package_holds_and_needs(built):
    listing = run("dpkg-deb", "--contents", built / "calve.deb")
    for path in (
        "share/man/man1/calve.1",
        "share/bash-completion/completions/calve",
        "share/zsh/vendor-completions/_calve",
        "share/fish/vendor_completions.d/calve.fish",
        "share/calve/monitoring/alerts.yaml",
        "share/doc/calve/docs/guides/operations.md",
        "include/calve.h",
    ):
        assert f" ./usr/{path}\n" in listing
        assert (built / "prefix" / path).stat().st_size > 0
    needs = run("dpkg-deb", "--field", built / "calve.deb", "Depends")
    assert {"libcurl4", "libsqlite3-0", "libuv1"} <= {each.split()[0] for each in needs.split(",")}
    wants = run("dpkg-deb", "--field", built / "calve.deb", "Recommends")
    assert {"libpq5", "librdkafka1"} <= set(wants.strip().split(", "))
