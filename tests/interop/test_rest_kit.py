"""Iceberg's own REST compatibility kit. What does not pass is in rest_kit/exceptions.toml."""

import os
import subprocess
import tomllib
from pathlib import Path
from xml.etree import ElementTree

import pytest

from support.iceberg import Warehouse
from support.interop import jars

SUITES = ["RESTCompatibilityKitCatalogTests", "RESTCompatibilityKitViewCatalogTests"]
SWITCHES = {
    "rck.local": "false",
    "rck.requires-namespace-create": "true",
    "rck.supports-serverside-retry": "true",
    "rck.overrides-requested-location": "true",
    "rck.supports-variant": "true",
}


def run_kit(suite, lake, folder):
    """Returns each test's name with how it ended: "passed", "skipped" or why it failed."""
    properties = lake.java_properties() | SWITCHES
    properties["io-impl"] = "org.apache.iceberg.aws.s3.S3FileIO"
    command = ["java", "-XX:TieredStopAtLevel=1", "-XX:+UseSerialGC"]
    command += [f"-D{key}={value}" for key, value in properties.items()]
    command += ["-cp", os.pathsep.join(jars("rest_kit"))]
    command += ["org.junit.platform.console.ConsoleLauncher", "execute", "--details=none"]
    command += [f"--select-class=org.apache.iceberg.rest.{suite}", f"--reports-dir={folder}"]
    subprocess.run(command, cwd=folder, capture_output=True, check=False)

    outcomes = {}
    for case in ElementTree.parse(folder / "TEST-junit-jupiter.xml").iter("testcase"):
        problems = [*case.iter("failure"), *case.iter("error")]
        outcome = "passed" if case.find("skipped") is None else "skipped"
        outcomes[case.get("name").partition("(")[0]] = problems[0].text if problems else outcome
    return outcomes


@pytest.mark.timeout(900)
@pytest.mark.parametrize("suite", SUITES)
def test_the_kit_passes_but_for_the_listed_exceptions(server, tmp_path, suite):
    outcomes = run_kit(suite, Warehouse(server), tmp_path)
    listing = Path(__file__).with_name("rest_kit") / "exceptions.toml"
    expected = {
        name: exception["shows"]
        for exception in tomllib.loads(listing.read_text())[suite]
        for name in exception["tests"]
    }
    assert expected.keys() <= outcomes.keys()
    surprises = {
        name: outcome[:500]
        for name, outcome in outcomes.items()
        if expected.get(name, "passed") not in outcome
    }
    assert not surprises
