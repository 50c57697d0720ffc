"""Records over plain HTTP, and the commands `calve put` and `calve tail`."""

import base64
import gzip
import json
import subprocess

import pytest

from support.channels import Pipeline
from support.paths import CALVE
from support.server import KEY_ID, SECRET, Server

BASIC = {"Authorization": "Basic " + base64.b64encode(f"{KEY_ID}:{SECRET}".encode()).decode()}


@pytest.fixture
def pipe(server):
    return Pipeline(server)


def post(pipe, body, key=None, query="", **headers):
    headers |= BASIC | ({"Idempotency-Key": key} if key else {})
    path = f"/_calve/v1/streams/{pipe.name}/records{query}"
    return pipe.server.request("POST", path, body, headers, service=None)


def stored(pipe):
    """Every record's data, in order, as Kinesis gives it."""
    records = []
    for shard in pipe.kinesis.list_shards(StreamName=pipe.name)["Shards"]:
        iterator = pipe.kinesis.get_shard_iterator(
            StreamName=pipe.name, ShardId=shard["ShardId"], ShardIteratorType="TRIM_HORIZON"
        )["ShardIterator"]
        while (page := pipe.kinesis.get_records(ShardIterator=iterator))["Records"]:
            records += page["Records"]
            iterator = page["NextShardIterator"]
    return [each["Data"] for each in sorted(records, key=lambda each: int(each["SequenceNumber"]))]


@pytest.mark.parametrize(
    "body",
    [
        b'{"n":1}\n{"n":2}\n',
        b'\xef\xbb\xbf{"n":1}\r\n\r\n{"n":2}',
        b'[{"n":1},\n {"n":2}]',
        gzip.compress(b'{"n":1}{"n":2}', mtime=0),
    ],
)
def test_each_row_becomes_a_record(pipe, body):
    assert post(pipe, body).json() == {"records": 2, "malformed": 0, "repeated": False}
    assert stored(pipe) == [b'{"n":1}', b'{"n":2}']


def test_curl_needs_only_a_key(pipe):
    url = f"{pipe.server.url}/_calve/v1/streams/{pipe.name}/records"
    command = ["curl", "-sf", "--noproxy", "*", "-d", '{"n":1}', url, "-u"]
    assert subprocess.run([*command, f"{KEY_ID}:wrong"], check=False).returncode != 0
    subprocess.run([*command, f"{KEY_ID}:{SECRET}"], check=True, capture_output=True)
    assert stored(pipe) == [b'{"n":1}']


def test_a_broken_line_does_not_cost_its_neighbours(pipe):
    assert post(pipe, b'{"n":1}\n{"n":\n{"n":3}\n').json()["malformed"] == 1
    assert [each.strip() for each in stored(pipe)] == [b'{"n":1}', b'{"n":', b'{"n":3}']


def test_a_refused_request_stores_nothing(pipe):
    assert post(pipe, gzip.compress(b" " * (9 << 20))).status == 413
    assert post(pipe, b"{}" * 100_001).status == 413
    assert post(pipe, gzip.compress(b'{"n":1}')[:-4]).status == 400
    assert post(pipe, b"{}", **{"Content-Encoding": "br"}).status == 400
    assert post(pipe, b"{}", query="?region=eu-west-1").status == 404
    assert "Row 2" in post(pipe, b'{}\n{"a":"%s"}' % (b"x" * (1 << 20))).json()["message"]
    assert stored(pipe) == []


def test_a_repeat_stores_nothing_even_after_a_crash(tmp_path):
    with Server(tmp_path) as server:
        pipe = Pipeline(server)
        assert not post(pipe, b'{"n":1}', "a").json()["repeated"]
        pipe.put([b"other"])
        assert post(pipe, b'{"n":1}', "a").json()["repeated"]
        assert post(pipe, b'{"n":2}', "a").status == 409
        server.kill()
        server.start()
        assert post(pipe, gzip.compress(b'{"n":1}'), "a").json()["repeated"]
        assert not post(pipe, b'{"n":1}', "b").json()["repeated"]
        assert stored(pipe) == [b'{"n":1}', b"other", b'{"n":1}']
        server.advance_clock(25 * 3600)
        assert not post(pipe, b'{"n":2}', "a").json()["repeated"]


def test_a_key_whose_put_never_reached_the_log_is_stored_by_the_repeat(pipe):
    body = b'{"a":"%s"}' % (b"x" * (1 << 20))
    assert post(pipe, body, "k").status == 400
    pipe.kinesis.update_max_record_size(StreamARN=pipe.stream_arn, MaxRecordSizeInKiB=2048)
    assert [post(pipe, body, "k").json()["repeated"] for _ in range(2)] == [False, True]
    assert stored(pipe) == [body]


def test_put_reads_files_and_pipes_and_tail_gives_them_back(pipe, tmp_path):
    rows = [{"n": number, "pad": "x" * 60} for number in range(45_000)]
    (tmp_path / "a.json").write_text(json.dumps(rows[:10], indent=2))
    lines = "".join(json.dumps(row) + "\n" for row in rows[10:-1])
    (tmp_path / "b.gz").write_bytes(gzip.compress(lines.encode()))
    done = pipe.server.calve("put", pipe.name, tmp_path / "a.json", tmp_path / "b.gz")
    assert "44999 records" in done.stdout
    pipe.server.calve("put", pipe.name, input=json.dumps(rows[-1]))
    text = pipe.server.calve("tail", pipe.name, "--from", "oldest", "--no-follow").stdout
    assert json.loads("[" + text.replace("}\n{", "},{") + "]") == rows


def test_tail_follows_a_pipe_that_stays_open(pipe):
    options = {"env": pipe.server.env(), "stdout": subprocess.PIPE}
    with (
        subprocess.Popen([CALVE, "put", pipe.name], stdin=subprocess.PIPE, **options) as put,
        subprocess.Popen([CALVE, "tail", pipe.name, "--from", "oldest"], **options) as tail,
    ):
        try:
            for line in (b'{"n":1}\n', b'{"n":2}\n'):
                put.stdin.write(line)
                put.stdin.flush()
                assert tail.stdout.readline() == line
            pipe.put([gzip.compress(b'{"n":3}')])
            assert tail.stdout.readline() == b'{"n":3}\n'
        finally:
            tail.kill()


def test_put_stores_nothing_if_a_later_file_is_mistyped(pipe, tmp_path):
    (tmp_path / "a.json").write_text('{"n": 1}')
    for wrong in (tmp_path / "absent.json", tmp_path):
        done = pipe.server.calve("put", pipe.name, tmp_path / "a.json", wrong, check=False)
        assert (done.returncode, str(wrong) in done.stderr) == (1, True)
    assert stored(pipe) == []


def test_the_commands_name_what_is_wrong(pipe):
    assert "not found" in pipe.server.calve("put", "nowhere", input="", check=False).stderr
    assert "RFC 3339" in pipe.server.calve("tail", pipe.name, "--from", "x", check=False).stderr
