"""The questions that the console answers, asked as a person would ask them."""

import gzip
import json
import os
import re
import subprocess
import sys

import pytest
from playwright.sync_api import expect

from support.browser import MARKUP
from support.channels import EVENT_SCHEMA, Pipeline, event, kpl_aggregate
from support.paths import ROOT
from support.pipelines import Feed
from support.readers import duckdb_with_iceberg, rest_catalog
from support.server import ACCOUNT, KEY_ID, REGION, SECRET, eventually, unique

BIG = 2**63 - 25  # A JavaScript number would round it.
LAKE = f"arn:aws:s3tables:{REGION}:{ACCOUNT}:bucket/lake"


@pytest.fixture(scope="module")
def marked(server):
    """A table with markup in a value and in a column's name."""
    feed = Feed(server, partition="hour(at)")
    feed.put(event(1, note="first"))
    return feed.put(event(BIG, note=MARKUP, user={"id": BIG}, **{MARKUP: 1.5}))


def test_is_my_data_flowing(start_server, tab):
    server = start_server()
    console = tab.open(server.url).sign_in()
    console.says("Nothing is flowing yet")

    feed = Feed(server, "flowing").put(*map(event, range(600)), {"id": MARKUP * 2, "at": {}})
    card = console.card("flowing")
    expect(card.locator(".badge")).to_have_text("Flowing")
    expect(card.get_by_role("link", name="lake.streams.flowing")).to_contain_text("601 rows")

    # The charts follow with no reload, and the focus stays where it is meanwhile.
    stream = card.locator(".stage").first
    stream.focus()
    feed.put(*map(event, range(600)), b"broken")
    expect(card.get_by_role("link", name="1 rejected")).to_be_visible()
    expect(console.figure("Rejected")).to_have_text("1")
    rate = card.locator(".legend .inflow b")
    eventually(lambda: feed.put(event(1), flush=False) and rate.text_content() != "0/s")
    expect(card.locator("g.inflow polyline")).to_be_attached()
    expect(stream).to_be_focused()

    card.get_by_role("img", name="Throughput").press("ArrowLeft")
    expect(card.locator(".axis").first).to_contain_text("UTC")
    console.page.get_by_role("radio", name="1 hour").check()
    expect(card.locator(".axis").last).to_contain_text("1 h ago")

    server.stop()
    console.page.get_by_role("radio", name="Live").check()
    console.says("The server cannot be reached")
    expect(card).to_be_visible()
    server.start()
    expect(console.page.get_by_role("alert")).to_have_count(0)


def test_a_stuck_channel_comes_first_and_says_why(console, server, marked):
    lake = Pipeline(server).to_bucket()
    lake.s3.delete_bucket(Bucket=lake.name)
    lake.put([event(1)])
    assert lake.try_flush().status == 409
    console.go("/")
    card = console.page.locator(".pipeline").first
    expect(card.locator(".badge")).to_have_text("Stuck")
    expect(card.get_by_role("alert")).to_contain_text(lake.progress()["reason"])
    lake.s3.create_bucket(Bucket=lake.name)
    lake.flush()
    expect(console.page.get_by_role("alert")).to_have_count(0)


def test_what_arrived_in_a_stream(console, server):
    # A browser would resolve this name if it were in a path.
    kinesis = server.client("kinesis")
    kinesis.create_stream(StreamName="..", ShardCount=1)
    console.go("/streams")
    console.link("..").click()
    console.says("No records")

    text = json.dumps({"id": BIG, "note": MARKUP})
    for data in (b"\xff\xfe", gzip.compress(b"packed"), kpl_aggregate([b"a", b"b"]), text):
        kinesis.put_record(StreamName="..", PartitionKey=MARKUP, Data=data)
    records = console.card("Latest records").get_by_role("listitem")
    expect(records.locator("code")).to_have_text([text, "a\nb", "packed", re.compile("//4=$")])
    expect(records.first).to_contain_text(f"key {MARKUP}")


def test_what_arrived_in_a_table(console, marked):
    console.go("/tables")
    console.link(marked.made["table"]).click()
    rows = console.cells("Rows")
    table = marked.table()
    names = [field.name for field in table.schema().fields]
    newest, oldest = (dict(zip(names, row, strict=True)) for row in rows)
    assert (newest["id"], newest["note"], newest[MARKUP]) == (str(BIG), MARKUP, "1.5")
    assert newest["user"] == f'{{"id":{BIG}}}'
    assert (oldest["note"], oldest["user"]) == ("first", "null")

    console.link("Schema").click()
    columns = {name: rest for name, *rest in console.cells("Columns")}
    assert columns["at"] == ["timestamptz", "partitioned by hour"]
    assert (columns["user.id"][0], columns[MARKUP][0]) == ("long", "double")

    console.link("History").click()
    history = console.cells("Snapshots")
    assert [row[-1] for row in history] == [str(s.snapshot_id) for s in table.snapshots()][::-1]
    assert history[0][1:5] == ["appendmain", "+1", "+1", "2"]


def test_sql(console, marked):
    console.go(marked.table_path)
    console.link("Query").click()
    console.button("Run").click()
    assert any(str(BIG) in row and MARKUP in row for row in console.cells("Results"))

    editor = console.field("SQL")
    editor.fill("SELECT n, NULL, '' FROM UNNEST(sequence(1, 250)) AS t (n) ORDER BY n")
    editor.press("Control+Enter")
    console.says("The first 200 rows")
    console.button("Show more").click()
    console.says("250 rows")
    assert console.cells("Results") == [[str(n), "null", ""] for n in range(1, 251)]

    editor.fill(f'SELECT "{MARKUP}"')
    editor.press("Control+Enter")
    expect(console.page.get_by_role("alert")).to_contain_text(MARKUP)


def test_a_query_can_be_stopped(console, server):
    console.go("/sql")
    numbers = "UNNEST(sequence(1, 9000))"
    console.field("SQL").fill(
        f"SELECT max(a*b*c) FROM {numbers} x(a), {numbers} y(b), {numbers} z(c)"
    )
    with console.page.expect_response(f"{server.url}/") as started:
        console.button("Run").click()
    console.button("Stop").click()
    console.says("The query was stopped")
    execution = server.client("athena").get_query_execution(**started.value.json())
    assert execution["QueryExecution"]["Status"]["State"] == "CANCELLED"


def test_what_was_rejected(console, server):
    feed = Feed(server, schema=json.dumps(EVENT_SCHEMA)).put(event(0, items=[{"n": 1}]))
    nested = event(1, n="fine", Items=[{"n": MARKUP, "other": 2}])
    feed.put(
        nested, {"note": "a"}, {"note": "b"}, f'{{"id": {MARKUP}'.encode(), event(BIG, extra=1.5)
    )
    console.go("/rejected")
    console.link(feed.name).click()
    groups = console.page.locator("main h2")
    expect(groups).to_have_count(3)
    expect(groups.first).to_have_text("A required field is missing: id")
    expect(console.card("Not a JSON object").locator("code")).to_have_text(f'{{"id": {MARKUP}')
    unfit = console.card("A value does not fit its column: items.element.n")
    expect(unfit.locator("mark")).to_have_text(f'"n": {json.dumps(MARKUP)}')

    console.card("A required field is missing: id").get_by_role("button", name="Replay").click()
    console.says("0 rows delivered, 2 rejected again")
    unfit.get_by_role("button", name="Correct").click()
    console.field("Corrected row").fill(json.dumps(event(1, items=[{"n": 7}])))
    console.button("Replay this row").click()
    console.says("1 row delivered")
    expect(groups).to_have_count(2)

    with feed.table().update_schema() as update:
        update.make_column_optional("id")
    console.button("Replay all").click()
    console.says("2 rows delivered, 1 rejected again")
    assert sorted(row["note"] or str(row["id"]) for row in feed.rows()) == [
        "0",
        "1",
        str(BIG),
        "a",
        "b",
    ]


def test_is_my_table_healthy(console, server):
    feed = Feed(server, partition="hour(at)")
    for number in (0, 3, 6, 1):
        feed.put(event(number))
    console.go(f"{feed.table_path}/health")
    expect(console.figure("Data files")).to_have_text("4")
    expect(console.page.get_by_role("listitem", name="< 8 KiB: 4 files")).to_be_visible()
    assert [row[:3] for row in console.cells("Partitions")] == [
        ["at_hour=2026-09-02 01:00 ", "1", "1"],
        ["at_hour=2026-09-02 00:00 ", "3", "3"],
    ]

    console.button("Run now").click()
    expect(console.card("Compaction")).to_contain_text("3 files replaced")
    expect(console.figure("Data files")).to_have_text("2")

    def save(job):
        console.card(job).get_by_role("button", name="Save").click()
        expect(console.card(job)).to_contain_text("Saved")

    console.field("Target size (MB)").fill("128")
    save("Compaction")
    console.field("Hide after (days)").fill("4")
    save("File removal")
    save("Snapshot expiry")
    console.field("Keep rows for (days)").fill("36500")
    console.card("Record expiration").get_by_label("Enabled").check()
    console.page.once("dialog", lambda question: question.accept())
    save("Record expiration")

    tables = server.client("s3tables")
    name = {"tableBucketARN": LAKE, "namespace": "streams", "name": feed.name}
    compaction = tables.get_table_maintenance_configuration(**name)["configuration"]
    assert "'targetFileSizeMB': 128" in str(compaction["icebergCompaction"])
    expiration = tables.get_table_record_expiration_configuration(
        tableArn=tables.get_table(**name)["tableARN"]
    )
    assert expiration["configuration"] == {"status": "enabled", "settings": {"days": 36500}}
    retention = server.request("GET", f"/_calve/v1{feed.table_path}/maintenance").json()[
        "retention"
    ]
    assert (retention["unreferencedDays"], retention["thinned"]) == (4, True)


def copy(console, card, tool):
    console.card(card).get_by_role("radio", name=tool).check()
    console.card(card).get_by_role("button").click()
    shown = console.card(card).locator("pre").text_content()
    assert console.page.evaluate("navigator.clipboard.readText()") == shown
    assert SECRET not in shown
    return shown


def test_how_do_i_start(console, server):
    name = unique("My-pipe.")
    note = f'it\'s "$(exit 1)" `exit 1` \\n ü 🧊 {MARKUP}'
    sample = json.dumps(event(BIG, note=note, user={"tags": ["a"]}), ensure_ascii=False, indent=1)
    console.go("/start")
    console.field("Sample JSON").fill('{"id": ')
    console.says("A row would be rejected")
    console.field("Sample JSON").fill(sample)
    inferred = dict(console.cells("Columns"))
    assert inferred == {
        "id": "long",
        "at": "timestamptz",
        "note": "string",
        "user": "struct",
        "user.tags": "list<string>",
    }

    console.field("Name").fill(name)
    console.field("Partitioning").select_option("day(at)")
    console.field("Table").fill(f"{MARKUP}.a.b")
    console.button("Create the pipeline").click()
    console.says("Could not create the pipeline")
    console.field("Table").fill("my-lake.select.order")  # SQL takes these only in quotes.
    console.button("Create the pipeline").click()
    console.says("1 record sent")

    env = os.environ | {"AWS_ACCESS_KEY_ID": KEY_ID, "AWS_SECRET_ACCESS_KEY": SECRET}

    def run(*command):
        return subprocess.check_output(command, env=env, text=True)

    run("sh", "-ec", copy(console, "Send records", "curl"))
    run(sys.executable, "-c", copy(console, "Send records", "boto3"))
    server.calve("flush", name)
    table = rest_catalog(server, "my-lake").load_table(("select", "order"))
    assert [row["note"] for row in table.scan().to_arrow().to_pylist()] == [note] * 3
    assert [field.name for field in table.spec().fields] == ["at_day"]
    assert {field.name for field in table.schema().fields} == set(inferred) - {"user.tags"}

    assert str(BIG) in run(sys.executable, "-c", copy(console, "Read the table", "PyIceberg"))
    sql = copy(console, "Read the table", "DuckDB")
    sql = re.sub(
        r"getenv\('(\w+)'\)", lambda found: f"'{env[found[1]]}'", sql
    )  # Only the shell has it.
    assert duckdb_with_iceberg().execute(sql).df()["id"].tolist() == [BIG] * 3

    # Spark is too slow to start here, so this shows only what the shell would hand to it.
    spark = copy(console, "Read the table", "Spark").replace("spark-sql", "printf '%s\\n'", 1)
    assert run("sh", "-ec", spark).endswith("-e\nSELECT * FROM lake.`select`.`order` LIMIT 10\n")


def test_what_would_it_cost(console, server, marked):
    console.go("/cost")
    expect(console.figure("A month on AWS")).to_contain_text("$")
    console.page.get_by_role("radio", name="What if").check()
    console.field("GB a day").fill("500")
    console.button("Estimate").click()
    expect(console.figure("Of that, delivery")).to_have_text("$525.00")
    expect(console.figure("Of that, Firehose")).to_have_text("$675.00")
    estimate = server.request("GET", "/_calve/v1/cost?gbPerDay=500").json()
    expect(console.figure("A month on AWS")).to_have_text(f"${estimate['total']:,.2f}")
    assert len(console.cells("Costs")) == len(estimate["items"])


def test_costs_are_in_the_price_files_currency(start_server, tab, tmp_path):
    path = tmp_path / "prices.json"
    path.write_text((ROOT / "src/cost/prices.json").read_text().replace("USD", "EUR"))
    console = tab.open(start_server("--prices", path).url).sign_in()
    console.go("/cost")
    expect(console.figure("Of that, delivery")).to_have_text("0.00 EUR")
    assert "$" not in console.page.locator("main").text_content()


def test_more_dead_letters_than_are_read(console, server):
    feed = Feed(server).put(event(0)).put(*[{"id": "no"}] * 5001)
    console.go(f"/rejected/{feed.name}")
    console.says("These are the first 5,000")
    console.button("Show more").click()
    expect(console.page.locator(".records li")).to_have_count(28)
    console.button("Replay all").click()
    console.says("5,001 rejected again")
