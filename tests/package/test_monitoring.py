"""The dashboard and the alert rules, in a Prometheus that scrapes a real server."""

import contextlib
import json
import re
import subprocess
import urllib.parse
import urllib.request

import pytest

from support.access import allow
from support.channels import NAMESPACE, TABLE, Pipeline, event
from support.cluster import free_port
from support.paths import ROOT, TOOLS
from support.server import KEY_ID, SECRET, eventually

FILES = ROOT / "packaging/monitoring"
PROGRAMS = TOOLS / "prometheus/bin"
PANELS = json.loads((FILES / "grafana.json").read_text())["panels"]


class Prometheus:
    def __init__(self, folder, server):
        job = {
            "job_name": "calve",
            "metrics_path": "/_calve/metrics",
            "basic_auth": {"username": KEY_ID, "password": SECRET},
            "static_configs": [{"targets": [f"127.0.0.1:{server.port}"]}],
        }
        settings = {
            "global": {"scrape_interval": "1s", "evaluation_interval": "1s"},
            "rule_files": [str(FILES / "alerts.yaml")],
            "scrape_configs": [job],
        }
        (folder / "prometheus.yml").write_text(json.dumps(settings))
        self.address = f"127.0.0.1:{free_port()}"
        command = [PROGRAMS / "prometheus", f"--web.listen-address={self.address}"]
        self.process = subprocess.Popen(command, cwd=folder)

    def query(self, expression):
        url = f"http://{self.address}/api/v1/query?{urllib.parse.urlencode({'query': expression})}"
        with urllib.request.urlopen(url) as answer:
            return json.load(answer)["data"]["result"]

    def has_scraped_twice(self):
        assert self.process.poll() is None
        with contextlib.suppress(OSError):
            return self.query("sum_over_time(up[1m]) >= 2")

    def alerts(self):
        return {each["metric"]["alertname"]: each["metric"] for each in self.query("ALERTS")}

    def close(self):
        self.process.kill()
        self.process.wait()


@pytest.fixture(scope="module")
def lake(server):
    """A stream with a channel of each kind, and a table that has been maintained."""
    made = Pipeline(server).to_bucket().to_table()
    made.put([event(1)])
    server.calve("flush")
    server.calve("maintain", f"{made.name}.{NAMESPACE}.{TABLE}")
    return made


@pytest.fixture(scope="module")
def prometheus(server, lake, tmp_path_factory):
    with contextlib.closing(Prometheus(tmp_path_factory.mktemp("prometheus"), server)) as running:
        eventually(running.has_scraped_twice)
        yield running


def test_every_metric_that_is_named_is_served(server, lake):
    page = server.request("GET", "/_calve/metrics").body.decode()
    served = set(re.findall(r"^calve_\w+", page, re.MULTILINE))
    for path in FILES.iterdir():
        named = set(re.findall(r"\bcalve_\w+", path.read_text()))
        assert named
        assert named - served == set(), path


@pytest.mark.parametrize("panel", PANELS, ids=lambda panel: panel["title"])
def test_every_panel_has_data_and_a_legend(prometheus, panel):
    [target] = panel["targets"]
    found = prometheus.query(target["expr"].replace("$__rate_interval", "1m"))
    assert len(found) >= (2 if "channel_name" in target["expr"] else 1)
    assert set(re.findall(r"{{(\w+)}}", target["legendFormat"])) <= found[0]["metric"].keys()


def test_alerts_are_raised_by_real_trouble(server, lake, prometheus):
    def raised(name):
        return eventually(lambda: prometheus.alerts().get(name))

    assert prometheus.alerts().keys() <= {"CalveDiskFilling"}  # Which is the machine's affair.
    lake.put([b"bad"])
    server.calve("flush")
    assert raised("CalveRowsRejected")["channel_name"].startswith(lake.name)

    broken = f"{lake.name}.{NAMESPACE}.broken"
    server.calve("write", broken, "--property", "gc.enabled=false", input='{"id": 1}')
    server.calve("maintain", broken, check=False)
    assert raised("CalveMaintenanceFailing")["exported_job"].startswith("iceberg")

    lake.role.set_policy(allow("s3:GetObject"))
    lake.put([event(2)])
    server.advance_clock(3600)
    assert raised("CalveDeliveryFailing")["channel_name"].startswith(lake.name)
    assert raised("CalveChannelBehind")["channel_name"].startswith(lake.name)

    server.stop()
    assert raised("CalveDown")
