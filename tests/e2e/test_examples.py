"""The demo and the examples do what they say."""

import os
import re
import subprocess
import sys
from itertools import takewhile
from pathlib import Path
from urllib.request import urlopen

import botocore

from support.paths import BUILD, CALVE, ROOT
from support.readers import duckdb_with_iceberg
from support.server import eventually, run_calve


def run(script, env):
    path = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
    env = os.environ | {"PATH": path} | env
    done = subprocess.run([ROOT / script], env=env, capture_output=True, text=True, check=False)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


def test_the_demo():
    output = run("scripts/demo", {"CALVE_BUILD": str(BUILD)})
    assert "The table has 1000 rows" in output
    assert re.search(r"\d{56}:0 .*slow", output)
    assert "1 row delivered, and 0 failed again" in output


def test_the_queries_and_the_console_that_the_demo_points_at(monkeypatch, capsys):
    env = os.environ | {"CALVE_BUILD": str(BUILD)}
    command = [ROOT / "scripts/demo", "--keep"]
    with subprocess.Popen(command, env=env, stdout=subprocess.PIPE, text=True) as demo:
        try:
            output = "".join(takewhile(lambda line: "Ctrl-C" not in line, demo.stdout))
            data, sql, python = re.search(
                r"--data (\S+)\).*# DuckDB[^\n]*(.*)# PyIceberg(.*?)\n==", output, re.DOTALL
            ).groups()
            exports = dict(re.findall(r"(\w+)='(.*)'", run_calve("env", "--data", data).stdout))
            for name, value in exports.items():
                monkeypatch.setenv(name, value)
                sql = sql.replace(f"getenv('{name}')", f"'{value}'")  # Only the shell has it.
            assert [row[1] for row in duckdb_with_iceberg().execute(sql).fetchall()] == [250] * 4
            exec(python, {})
            assert "Oslo" in capsys.readouterr().out

            with urlopen(re.search(r"console: (\S+)", output)[1]) as page:
                assert b"<title>Calve" in page.read()
            scan = ("scan", "lake.web.clicks", "--columns", "time", "--data", data)
            earlier = eventually(lambda: run_calve(*scan).stdout)
            eventually(lambda: len(run_calve(*scan).stdout) > len(earlier))
        finally:
            demo.terminate()
    assert not Path(data).exists()


def test_two_destinations(start_server, tmp_path, monkeypatch):
    # Version 1 of the CLI carries a model of Kinesis from before channels; boto3's has them.
    models = tmp_path / "models"
    models.mkdir()
    (models / "kinesis").symlink_to(Path(botocore.__file__).parent / "data" / "kinesis")
    monkeypatch.setenv("AWS_DATA_PATH", str(models))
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
    assert (facts["Table count"], facts["Table count scanned"]) == ("2000", "0")
    assert (facts["Table actions"], facts["Bucket actions"]) == ("view 2000", "view 2001 NULL 1")
    assert facts["Bucket actions scanned"] == facts["Bytes in the bucket"]
    assert 0 < int(facts["Table actions scanned"]) < int(facts["Bucket actions scanned"]) / 4
    eventually(lambda: server.stored_objects() == [])


def test_table_upkeep(start_server):
    server = start_server()
    output = run("examples/table_upkeep.py", server.env() | {"CALVE": str(CALVE)})
    assert "It exists already\nCatalog: s3tablescatalog\n" in output
    facts = dict(re.findall(r"^([\w ]+): (.*)$", output, re.MULTILINE))
    assert facts["Before"] == "rows 10, files 10, snapshots 10"
    assert facts["icebergCompaction"].startswith("{'targetFileSizeMB': 256")
    assert "'maxSnapshotAgeHours': 240" in facts["icebergSnapshotManagement"]
    assert "'nonCurrentDays': 8" in facts["icebergUnreferencedFileRemoval"]
    assert facts["After"] == "rows 10, files 1, snapshots 11"
    assert re.match(r"Failed: .*history\.expire\.max-snapshot-age-ms", facts["With it"])
    assert facts["Without it"] == "Successful"
    assert "Too early" in facts
    eventually(lambda: server.stored_objects() == [])
