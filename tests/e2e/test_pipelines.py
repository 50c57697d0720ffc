"""`calve pipeline` and `calve dlq`."""

import base64
import json
import uuid
from concurrent.futures import ThreadPoolExecutor

import pytest

from support.access import User, allow, deny
from support.channels import Pipeline, event
from support.readers import rest_catalog
from support.server import eventually, unique

SCHEMA = {
    "type": "object",
    "properties": {"id": {"type": "integer"}, "ms": {"type": "integer"}},
    "required": ["id"],
}


class Made:
    """A pipeline to the default table."""

    def __init__(self, server, *flags):
        self.server = server
        self.name = unique()
        self.run("pipeline", "create", *flags)

    def run(self, command, verb, *more, **options):
        return self.server.calve(command, verb, self.name, *more, **options).stdout

    def put(self, *rows, flush=True):
        self.server.calve("put", self.name, input="\n".join(map(json.dumps, rows)))
        if flush:
            self.server.calve("flush", self.name)

    def table(self):
        return rest_catalog(self.server, "lake").load_table(("streams", self.name))

    def rows(self):
        return sorted(self.table().scan().to_arrow().to_pylist(), key=lambda row: row["id"])

    def ids(self):
        return [row["id"] for row in self.rows()]

    def letters(self, *ids):
        return [json.loads(line) for line in self.run("dlq", "show", *ids).splitlines()]


@pytest.fixture
def typed(server, tmp_path):
    (tmp_path / "schema.json").write_text(json.dumps(SCHEMA))
    return Made(server, "--schema", tmp_path / "schema.json")


def listed(server):
    lines = server.calve("pipeline", "list", "--json").stdout.splitlines()
    return {each["name"]: each for each in map(json.loads, lines)}


def resources(server, region="us-east-1"):
    def client(service):
        return server.client(service, region)

    return (
        client("kinesis").list_streams()["StreamNames"],
        client("iam").list_roles()["Roles"],
        client("glue").list_schemas()["Schemas"],
        client("s3").list_buckets()["Buckets"],
        client("s3tables").list_table_buckets()["tableBuckets"],
    )


def test_one_command_makes_a_stream_that_reaches_a_table(server):
    made = Made(server, "--partition", "hour(at)", "--freshness", 1)
    made.put(event(1), event(2, town="Oslo"), flush=False)
    eventually(lambda: made.ids() == [1, 2])  # Rows from a pipe may land in separate commits.
    assert [row["town"] for row in made.rows()] == [None, "Oslo"]
    assert [str(field.transform) for field in made.table().spec().fields] == ["hour"]
    assert f"lake.streams.{made.name}" in server.calve("pipeline", "list").stdout
    made.table().delete("id == 1")
    assert made.ids() == [2]


def test_a_pipeline_that_is_made_again_goes_on_where_it_was(server, typed):
    assert listed(server)[typed.name]["freshnessSeconds"] == 5
    typed.put({"id": 1})
    typed.put({"id": 2}, flush=False)
    typed.run("pipeline", "delete", "--no-flush")
    assert typed.name not in listed(server)
    typed.put({"id": 3}, flush=False)
    typed.run("pipeline", "create")
    typed.run("pipeline", "delete", "--with-stream")
    assert typed.ids() == [1, 2, 3]
    assert typed.name not in str(resources(server))


def test_redelivery_does_not_skip_what_an_earlier_channel_delivered(server, typed):
    typed.put({"id": 1})
    typed.put({"id": 2})
    typed.run("pipeline", "delete")
    typed.run("pipeline", "create")
    typed.put({"id": 3})
    first, second, _ = (snapshot.snapshot_id for snapshot in typed.table().snapshots())
    command = ["rollback", f"lake.streams.{typed.name}", "--redeliver", "--to"]
    assert "cannot be delivered again" in server.calve(*command, first, check=False).stderr
    server.calve(*command, second)
    typed.put({"id": 4})
    assert typed.ids() == [1, 2, 3, 4]


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        (["--partition", "fortnight(at)"], "cannot partition"),
        (["--partition", "hour(nothing)"], "not in the schema"),
        (["--table", "a.b"], "BUCKET.NAMESPACE.TABLE"),
        (["--table", "lake.No.x"], "No"),
        (["--freshness", "901"], "900"),
        (["--start", "resume"], "nothing to resume"),
        (["--destination", "nowhere"], "nowhere"),
        (["--with-stream"], "only for `delete`"),
    ],
)
def test_a_refused_pipeline_leaves_nothing(server, tmp_path, flags, message):
    region = "eu-north-1"
    (tmp_path / "s").write_text(json.dumps(SCHEMA))
    before = resources(server, region)
    command = ("pipeline", "create", unique(), "--schema", tmp_path / "s", *flags)
    assert message in server.calve(*command, region=region, check=False).stderr
    assert resources(server, region) == before


@pytest.mark.parametrize(
    "action",
    [
        "kinesis:CreateChannel",
        "kinesis:CreateStream",
        "glue:CreateSchema",
        "iam:CreateRole",
        "iam:PutRolePolicy",
        "iam:PassRole",
        "s3tables:CreateTableBucket",
        "s3:CreateBucket",
    ],
)
def test_each_step_needs_the_callers_right(server, action):
    region = "eu-south-1"
    keys = User(server, allow("*"), deny(action)).keys
    before = resources(server, region)
    body = {"name": unique(), "schema": json.dumps(SCHEMA)}
    reply = server.request("POST", "/_calve/v1/pipelines", body, keys=keys, region=region)
    assert (reply.status, action in reply.json()["message"]) == (403, True)
    assert resources(server, region) == before


def test_corrected_letters_are_replayed_once(typed):
    typed.put({"id": 1}, {"id": 2, "ms": "slow"}, {"id": 3, "ms": "slower"}, {"ms": 4})
    assert len(typed.run("dlq", "list").splitlines()) == 3
    two, three, nameless = typed.letters()
    assert typed.letters(three["id"]) == [three]
    fixes = [two | {"data": '{"id":2,"ms":9000}'}, three | {"data": '{"id":3,"ms":"still"}'}]
    file = "\n".join(map(json.dumps, fixes))
    assert "1 row delivered, and 1 failed" in typed.run("dlq", "replay", "--file=-", input=file)
    assert "1 of those given are not" in typed.run("dlq", "replay", "--file=-", input=file)
    assert typed.rows() == [{"id": 1, "ms": None}, {"id": 2, "ms": 9000}]
    again, untouched = typed.letters()
    assert (again["id"], again["data"], untouched) == (three["id"], fixes[1]["data"], nameless)
    typed.run("dlq", "purge")
    assert typed.letters() == []


def test_racing_replays_of_many_letters_double_nothing(server, typed):
    for batch in range(35):
        rows = "\n".join(json.dumps({"ms": batch * 40 + index}) for index in range(40))
        server.request("POST", f"/_calve/v1/streams/{typed.name}/records", rows.encode())
        server.request("POST", "/_calve/v1/flush", {"channel": typed.name})
    assert "1400 failed again" in typed.run("dlq", "replay")
    assert len({letter["id"] for letter in typed.letters()}) == 1400

    # The letters of a pipeline's earlier life are its own too.
    typed.run("pipeline", "delete")
    with typed.table().update_schema() as change:
        change.make_column_optional("id")
    typed.run("pipeline", "create")
    with ThreadPoolExecutor() as pool:
        list(pool.map(lambda _: typed.run("dlq", "replay"), range(3)))
    assert sorted(typed.table().scan().to_arrow()["ms"].to_pylist()) == list(range(1400))
    assert typed.letters() == []


def test_a_replay_needs_the_rights_that_s3_and_kinesis_would_ask(server, typed):
    typed.put({"ms": 1})
    path = f"/_calve/v1/channels/{typed.name}/dead-letters"
    for method, rest, action in [
        ("GET", "", "s3:GetObject"),
        ("DELETE", "", "s3:DeleteObject"),
        ("POST", "/replay", "s3:DeleteObject"),
        ("POST", "/replay", "kinesis:PutRecords"),
    ]:
        keys = User(server, allow("*"), deny(action)).keys
        assert server.request(method, path + rest, keys=keys).status == 403
    assert len(typed.letters()) == 1


def test_letters_of_registry_records_and_of_buckets_replay_too(server):
    pipe = Pipeline(server).to_table(records="GSR_JSON")
    name = pipe.channel["ChannelName"]
    header = b"\x03\x00" + uuid.UUID(pipe.registered["SchemaVersionId"]).bytes
    pipe.put([header + json.dumps(event(0) | {"id": "x"}).encode(), event(2)])
    pipe.flush()
    assert "2 failed again" in server.calve("dlq", "replay", name).stdout
    shown = server.calve("dlq", "show", name).stdout
    server.calve("dlq", "replay", name, "--file=-", input=shown.replace('\\"x\\"', "1"))
    assert pipe.ids() == [1, 2]

    name = pipe.to_bucket().channel["ChannelName"]
    pipe.put([b"\xff"])
    pipe.flush()
    letter = json.loads(server.calve("dlq", "show", name).stdout)
    assert base64.b64decode(letter.pop("rawData")) == b"\xff"
    server.calve("dlq", "replay", name, "--file=-", input=json.dumps(letter | {"data": "[1]"}))
    assert (pipe.lines(), pipe.dead_letters()) == ([[1]], [])
