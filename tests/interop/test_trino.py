"""Trino, which here cannot sign, reads a channel's table through OAuth2."""

import contextlib
import json
import subprocess
import urllib.request

import pytest

from support.access import User
from support.channels import NAMESPACE, TABLE, Pipeline, event
from support.cluster import free_port
from support.pages import engine_settings
from support.paths import ROOT, TOOLS
from support.server import eventually

HOME = TOOLS / "trino" / "opt" / "trino-server"


class QueryError(Exception):
    pass


def write_properties(path, properties):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text("".join(f"{key}={value}\n" for key, value in properties.items()))


class Trino:
    """A cluster of one node, on loopback, with the Iceberg catalog `lake`."""

    def __init__(self, folder, catalog):
        subprocess.run([ROOT / "scripts" / "install-interop", "trino"], check=True)
        port = free_port()
        self.url = f"http://127.0.0.1:{port}"
        self.log = folder / "trino.log"
        settings = {
            "node.environment": "test",
            "node.bind-ip": "127.0.0.1",
            "node.internal-address": "127.0.0.1",
            "http-server.http.port": port,
            "discovery.uri": self.url,
            "plugin.dir": folder / "plugin",
        }
        write_properties(folder / "etc/config.properties", settings)
        write_properties(folder / "etc/catalog/lake.properties", catalog)
        (folder / "plugin").mkdir()
        (folder / "plugin/iceberg").symlink_to(HOME / "plugin/iceberg")
        command = [TOOLS / "trino/bin/java", "-Xmx1G", "-XX:+UseG1GC", "-XX:TieredStopAtLevel=1"]
        command += ["-Djdk.attach.allowAttachSelf=true", "-Dconfig=etc/config.properties"]
        command += ["-cp", HOME / "lib/*", "io.trino.server.TrinoServer"]
        with self.log.open("w") as log:
            self.process = subprocess.Popen(command, cwd=folder, stdout=log, stderr=log)

    def has_started(self):
        assert self.process.poll() is None, self.log.read_text()[-4000:]
        return "SERVER STARTED" in self.log.read_text()

    def close(self):
        self.process.kill()
        self.process.wait()

    def query(self, sql):
        rows, url, body = [], f"{self.url}/v1/statement", sql.encode()
        while url:
            request = urllib.request.Request(url, body, {"X-Trino-User": "analyst"})
            with urllib.request.urlopen(request) as response:
                page = json.load(response)
            if "error" in page:
                raise QueryError(json.dumps(page["error"]))
            rows += page.get("data", [])
            url, body = page.get("nextUri"), None
        return rows


def test_an_analyst_reads_a_channels_table_and_can_change_nothing(server, tmp_path):
    lake = Pipeline(server).to_table()
    for first in (0, 600):
        lake.put([event(number, note=f"é{number % 2}") for number in range(first, first + 600)])
        lake.flush()
    analyst = User(server)
    analyst.iam.attach_user_policy(
        UserName=analyst.name, PolicyArn="arn:aws:iam::aws:policy/AmazonS3TablesReadOnlyAccess"
    )
    catalog = engine_settings("connector.name", server, lake.warehouse, analyst.keys)
    table = f"lake.{NAMESPACE}.{TABLE}"
    with contextlib.closing(Trino(tmp_path, catalog)) as trino:
        eventually(trino.has_started, timeout=200)
        assert trino.query(f"SHOW TABLES FROM lake.{NAMESPACE}") == [[TABLE]]
        totals = trino.query(f"SELECT note, count(*), sum(id) FROM {table} GROUP BY 1 ORDER BY 1")
        assert totals == [["é0", 600, sum(range(0, 1200, 2))], ["é1", 600, sum(range(1, 1200, 2))]]
        late = f"SELECT count(*) FROM {table} WHERE at >= TIMESTAMP '2026-09-02 02:00:00 UTC'"
        assert trino.query(late) == [[400]]
        with pytest.raises(QueryError, match="not authorized to perform: s3tables:CreateNamespace"):
            trino.query("CREATE SCHEMA lake.mine")
