"""`calve bench`: what it reports is what the server stored."""

import json
import os
import signal
import subprocess

import pytest

from support.channels import Pipeline, event
from support.paths import CALVE
from support.server import Server, eventually


def bench(server, *arguments):
    return json.loads(server.calve("bench", "--json", *arguments).stdout)


def own_streams(server):
    names = server.client("kinesis").list_streams()["StreamNames"]
    return [name for name in names if name.startswith("calve-bench-")]


def test_each_line_is_stored_once(server, tmp_path):
    lines = [json.dumps(event(number)) for number in range(1234)]
    (tmp_path / "in.jsonl").write_text("\n\n".join(lines))
    pipeline = Pipeline(server).to_table()
    figures = bench(server, tmp_path / "in.jsonl", "--stream", pipeline.name, "--once")
    assert (figures["puts"], figures["records"]) == (3, 1234)
    assert figures["bytes"] == sum(map(len, lines))
    assert 0 < figures["p50Ms"] <= figures["p99Ms"] <= figures["maxMs"]
    pipeline.flush()
    assert pipeline.ids() == list(range(1234))


def test_a_rate_is_never_exceeded_and_its_own_stream_is_deleted(server):
    figures = bench(server, "--seconds", 1, "--rate", 100, "--batch", 10)
    assert 10 <= figures["records"] <= 100
    eventually(lambda: not own_streams(server))


def test_an_interrupted_run_reports_and_tidies_up(server):
    before = server.log_bytes()
    command = [CALVE, "bench", "--seconds", "3600", "--rate", "2000"]
    with subprocess.Popen(
        command, env=os.environ | server.env(), stdout=subprocess.PIPE
    ) as running:
        try:
            eventually(lambda: server.log_bytes() > before + 200_000)
        finally:
            running.send_signal(signal.SIGINT)
        assert b"records/s" in running.stdout.read()
    assert running.returncode == 0
    eventually(lambda: not own_streams(server))


def test_throttled_records_are_not_counted_as_stored(tmp_path):
    with Server(tmp_path, "--strict-aws") as strict:
        figures = bench(strict, "--once")
    assert figures["throttledRecords"] > 0
    assert figures["records"] + figures["throttledRecords"] == 50_000


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["--stream", "absent"], "absent"),
        (["--stream", 'a"b'], "streamName"),
        (["--batch", 501], "--batch"),
        (["--once", "--seconds", 1], "not both"),
        ([os.devnull], "has no records"),
    ],
)
def test_refusals_name_their_cause(server, arguments, cause):
    done = server.calve("bench", *arguments, check=False)
    assert done.returncode != 0
    assert cause in done.stderr
    eventually(lambda: not own_streams(server))
