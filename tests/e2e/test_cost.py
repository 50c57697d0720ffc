"""`calve cost`, and the route behind it."""

import json

import pytest

from support.channels import NAMESPACE, TABLE, Pipeline, event
from support.server import run_calve

GB = 2**30
DAY = 86400


def costs(report):
    return {item["id"]: item["cost"] for item in report["items"]}


def what_if(*flags):
    return json.loads(run_calve("cost", "--json", "--gb-per-day", *flags).stdout)


@pytest.fixture
def prices():
    return json.loads(run_calve("cost", "--print-prices").stdout)


def test_15000_gb_to_a_table_cost_525_dollars_and_675_by_firehose(server):
    report = what_if(500)
    assert report["usage"]["tableDelivery"] == 15000
    assert costs(report)["tableDelivery"] == pytest.approx(525)
    assert report["firehose"]["delivery"] == pytest.approx(675)
    assert report["total"] == pytest.approx(sum(costs(report).values()))
    assert report["firehose"]["total"] == pytest.approx(report["total"] + 150)
    assert server.request("GET", "/_calve/v1/cost?gbPerDay=500").json() == report
    assert "675.00 in place of 525.00" in run_calve("cost", "--gb-per-day", 500).stdout


def test_small_records_are_billed_as_a_whole_kib():
    assert costs(what_if(500))["streamIn"] == pytest.approx(1200)
    assert costs(what_if(500, "--record-bytes", 256))["streamIn"] == pytest.approx(4800)


def test_measured_usage_is_scaled_to_a_month_and_survives_a_restart(start_server):
    server = start_server()
    lake = Pipeline(server).to_table(partition=())
    rows = [event(number, note="x" * 1500) for number in range(10, 16)]
    for row in rows:
        lake.put([row])
        lake.flush()
    name = f"{lake.name}.{NAMESPACE}.{TABLE}"
    server.calve("sql", f"SELECT max(note) FROM {name}")
    maintained = json.loads(server.calve("maintain", name, "--json").stdout)
    lake.s3.put_object(Bucket=lake.name, Key="kept", Body=bytes(5000))
    assert "Less than a day" in server.calve("cost").stdout
    server.restart()
    server.advance_clock(3 * DAY)

    report = json.loads(server.calve("cost", "--json").stdout)
    # Figures of this age may be kept by the hour, and the window then starts on the hour.
    assert 3 * DAY <= report["window"]["seconds"] < 3 * DAY + 3600 + 900
    scale = 30 * DAY / report["window"]["seconds"]
    in_window = {item: quantity / scale for item, quantity in report["usage"].items()}
    assert in_window["streamIn"] * GB == pytest.approx(6 * 2048, rel=1e-3)
    json_bytes = 6 * len(json.dumps(rows[0]))
    assert in_window["tableDelivery"] * GB == pytest.approx(json_bytes, rel=0.01)
    compacted = maintained["jobs"]["icebergCompaction"]["filesReplaced"]
    assert in_window["compactedObjects"] * 1000 == pytest.approx(compacted, rel=1e-3)
    assert in_window["athena"] * 2**40 == pytest.approx(10 * 2**20, rel=1e-3)
    assert in_window["putRequests"] * 1000 >= 6 * 4
    assert report["usage"]["streamHours"] == 720
    assert report["usage"]["bucketStorage"] * GB >= 5000
    assert report["usage"]["monitoredObjects"] > 0
    assert "the last 3.0 days" in server.calve("cost").stdout

    recent = json.loads(server.calve("cost", "--json", "--days", 1).stdout)
    assert recent["window"]["seconds"] == pytest.approx(DAY + 1800, abs=1800)
    assert (recent["usage"]["tableDelivery"], recent["usage"]["athena"]) == (0, 0)


def test_prices_can_be_replaced(start_server, server, prices, tmp_path):
    prices["prices"] |= {"tableDelivery": 0.014, "streamHours": 1}
    path = tmp_path / "prices.json"
    path.write_text(json.dumps(prices | {"date": "2027-01-01"}))
    report = what_if(500, "--prices", path)
    assert costs(report)["tableDelivery"] == pytest.approx(210)
    assert report["prices"]["date"] == "2027-01-01"
    other = start_server("--prices", path)
    assert other.request("GET", "/_calve/v1/cost?gbPerDay=500").json() == report
    Pipeline(server)
    measured = json.loads(server.calve("cost", "--json", "--prices", path).stdout)
    assert costs(measured)["streamHours"] == 720


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda file: file.update(version=2), "it is of version 2"),
        (lambda file: file.pop("date"), "date"),
        (lambda file: file["prices"].pop("athena"), "prices.athena must be a number"),
        (lambda file: file["prices"].update(athena=-1), "prices.athena must be a number"),
        (lambda file: file["firehose"].update(athena=1), "firehose.athena is not a price"),
    ],
)
def test_a_bad_price_file_is_refused(prices, tmp_path, change, message):
    change(prices)
    path = tmp_path / "prices.json"
    path.write_text(json.dumps(prices))
    done = run_calve("cost", "--gb-per-day", 1, "--prices", path, check=False)
    assert (done.returncode, message in done.stderr) == (1, True), done.stderr


@pytest.mark.parametrize("volume", ["0", "-1", "nan", "inf", "1e30", "much", ""])
def test_a_senseless_volume_is_refused(server, volume):
    assert run_calve("cost", f"--gb-per-day={volume}", check=False).returncode == 1
    assert server.request("GET", f"/_calve/v1/cost?gbPerDay={volume}").status == 400
