"""The demo and the examples do what they say."""

import os
import re
import subprocess
import sys
from pathlib import Path

from support.paths import BUILD, CALVE, ROOT
from support.s3 import object_files
from support.server import eventually


def run(script, env):
    path = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
    env = os.environ | {"PATH": path} | env
    done = subprocess.run([ROOT / script], env=env, capture_output=True, text=True, check=False)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


def test_the_demo():
    output = run("scripts/demo", {"CALVE_BUILD": str(BUILD)})
    assert "The table has 1000 rows" in output
    assert sorted(re.findall(r"Iceberg\.(\w+): ", output)) == [
        "InvalidPayload",
        "MalformedFieldWithinRecord",
        "MissingColumnWithinRecord",
    ]


def test_two_destinations(start_server):
    server = start_server()
    output = run("examples/two-destinations.sh", server.env() | {"CALVE": str(CALVE)})
    assert "to-bucket\tACTIVE\nto-table\tACTIVE\n" in output
    assert re.search(r"customer\tkinesis\.amazonaws\.com\ts3://\S+--table-s3\n", output)
    facts = dict(re.findall(r"^([\w. ]+): (.*)$", output, re.MULTILINE))
    assert (facts["Rows in the table"], facts["Records in the bucket"]) == ("2000", "2002")
    assert facts["Iceberg.MissingColumnWithinRecord"].endswith('"bad","latency_ms":1}')
    assert "not-a-number" in facts["Iceberg.MalformedFieldWithinRecord"]
    assert facts["DeliveryToIceberg.BytesIn"] == facts["DeliveryToS3.BytesIn"] != "0"
    assert facts["DeliveryToS3.BytesOut"] == facts["Bytes in the bucket"]
    eventually(lambda: object_files(server) == [])
