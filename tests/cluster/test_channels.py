"""Channels and upkeep across nodes: handing over, waking from a pause, and sharing a backlog."""

import json
import threading
import time
from concurrent.futures import ThreadPoolExecutor

import pytest
from botocore.exceptions import ClientError

from support.access import Role, allow
from support.channels import Pipeline, event
from support.faulty_cluster import FaultyCluster
from support.faulty_proxy import FaultyProxy, is_commit
from support.iceberg import Warehouse
from support.maintenance import COMPACTION, DAY, REMOVAL, Upkeep
from support.readers import rest_catalog
from support.server import KEY_ID, SECRET, Node, eventually, unique

SHARED = {"calve:table": "shared"}
A_DATA_FILE = b"PAR1"
A_DEAD_LETTER = b'"errorCode"'
A_MANIFEST = b"manifest_entry"
A_COMMIT = b"manifest_file"


@pytest.fixture(scope="module")
def nodes(tmp_path_factory):
    with FaultyCluster(tmp_path_factory.mktemp("cluster")) as running:
        yield running


@pytest.fixture
def threads():
    with ThreadPoolExecutor() as pool:
        yield pool


@pytest.fixture
def cluster(nodes, threads):
    yield nodes
    nodes.heal()


def holder_of(pipeline):
    """The channel's node, which from now on gets no requests. The channel has settled there."""
    pipeline.flush()
    holder = eventually(lambda: pipeline.server.holder_of(pipeline.channel))
    holder.takes_requests = False
    pipeline.catalog = rest_catalog(pipeline.server.next_node(), pipeline.warehouse)
    return holder


def pause_in_delivery(pipeline, threads, marker, count=1):
    holder = pipeline.server.holder_of(pipeline.channel)
    wire = holder.on_sending(holder.pause, marker, count)
    flush = threads.submit(pipeline.flush)
    wire.wait()
    return flush


def let_it_finish(node):
    """Wakes a node, and stops it only when it has had the time to go on with what it was doing."""
    node.heal()
    time.sleep(1.5)
    node.restart()


def replay(pipeline, node, **body):
    path = f"/_calve/v1/channels/{pipeline.channel['ChannelId']}/dead-letters/replay"
    reply = node.request("POST", path, body)
    assert reply.status == 200, reply.body
    return reply.json()


def correction_of(pipeline, row):
    (letter,) = pipeline.dead_letters()
    return [{"id": f"{letter['sequenceNumber']}:0", "data": json.dumps(row)}]


def test_every_node_tells_the_same_of_a_channel(cluster):
    pipeline = Pipeline(cluster).to_table()
    pipeline.put([event(1, surplus=True), event(2), b"broken"])
    pipeline.flush()
    pipeline.s3.delete_object(Bucket=pipeline.name, Key=pipeline.listing("dlq/")[0]["Key"])
    pipeline.s3.delete_bucket(Bucket=pipeline.name)
    pipeline.put([b"broken"])
    assert [pipeline.try_flush().status for _ in cluster.nodes] == [409] * 3
    cluster.advance_clock(60)
    reports = [pipeline.progress() for _ in cluster.nodes]
    assert all(report.pop("lagMs") >= 60_000 for report in reports)
    assert reports[0] == reports[1] == reports[2]
    assert reports[0]["paused"] and pipeline.name in reports[0]["reason"]
    assert (reports[0]["deliveredRows"], reports[0]["unknownKeys"]) == (2, {"surplus": 1})

    pipeline.s3.create_bucket(Bucket=pipeline.name)
    pipeline.flush()
    assert not any(pipeline.progress()["paused"] for _ in cluster.nodes)


def test_pipelines_made_on_all_nodes_at_once_share_their_buckets(cluster, threads):
    def create(node):
        return node.calve("pipeline", "create", unique(), region="eu-north-1", check=False)

    assert [done.stderr for done in threads.map(create, cluster.nodes * 2) if done.returncode] == []
    buckets = cluster.client("s3tables", region="eu-north-1").list_table_buckets()["tableBuckets"]
    assert [bucket["name"] for bucket in buckets] == ["lake"]


@pytest.mark.parametrize("ending", ["kill", "stop"])
def test_another_node_takes_over(cluster, ending):
    pipeline = Pipeline(cluster).to_table(freshness=1)
    holder = holder_of(pipeline)
    pipeline.put([event(1)])
    pipeline.flush()
    getattr(holder, ending)()
    ended = time.monotonic()
    pipeline.put([event(2)])
    eventually(lambda: pipeline.progress()["deliveredRows"] == 2)
    print(f"the channel resumed {time.monotonic() - ended:.1f} s after a {ending}")
    assert pipeline.ids() == [1, 2]


@pytest.mark.parametrize("kind", ["table", "bucket"])
def test_an_overtaken_round_changes_nothing_and_is_no_fault(cluster, threads, kind):
    pipeline = getattr(Pipeline(cluster), f"to_{kind}")()
    holder = holder_of(pipeline)
    pipeline.put([event(1), b"broken"])
    flush = pause_in_delivery(pipeline, threads, A_DEAD_LETTER)
    cluster.evict(holder)
    flush.result()
    let_it_finish(holder)
    assert (pipeline.ids() if kind == "table" else [row["id"] for row in pipeline.lines()]) == [1]
    assert len(pipeline.dead_letters()) == 1
    assert f"{pipeline.channel['ChannelName']} is paused" not in cluster.log
    assert cluster.stored_objects(f"calve_outbox/{pipeline.channel['ChannelId']}") == []


def test_a_late_publisher_neither_revives_nor_sweeps_dead_letters(cluster, threads):
    pipeline = Pipeline(cluster).to_table()
    holder = holder_of(pipeline)
    pipeline.put([b"replayed"])
    flush = pause_in_delivery(pipeline, threads, A_DEAD_LETTER, count=2)  # It has committed.
    cluster.evict(holder)
    flush.result()
    replay(pipeline, cluster.next_node(), letters=correction_of(pipeline, event(1)))
    pipeline.put([event(2)])  # Until the next commit, every round repeats the replay's removal.

    successor = holder_of(pipeline)
    pipeline.put([b"staged"])
    flush = pause_in_delivery(pipeline, threads, A_COMMIT)
    let_it_finish(holder)
    successor.heal()
    flush.result()
    assert pipeline.ids() == [1, 2]
    assert [letter["rawData"] for letter in pipeline.dead_letters()] == [b"staged"]


def test_a_round_cannot_commit_after_its_channel_was_deleted(cluster, threads):
    pipeline = Pipeline(cluster).to_table(Tags=SHARED)
    holder = holder_of(pipeline)
    pipeline.put([event(1)])
    pipeline.flush()
    pipeline.put([event(2), b"broken"])
    flush = pause_in_delivery(pipeline, threads, A_DATA_FILE)
    deleted = pipeline.channel
    pipeline.kinesis.delete_channel(ChannelARN=deleted["ChannelARN"])
    flush.result()
    let_it_finish(holder)
    assert pipeline.ids() == [1]
    assert cluster.stored_objects(f"calve_outbox/{deleted['ChannelId']}") == []
    pipeline.to_table(Tags=SHARED | {"calve:start": "resume"}).flush()
    assert pipeline.ids() == [1, 2]
    assert len(pipeline.dead_letters()) == 1


def test_a_channel_does_not_resume_from_a_position_that_has_since_moved(cluster, threads):
    pipeline = Pipeline(cluster).to_table(Tags=SHARED)
    holder = holder_of(pipeline)
    pipeline.put([event(1)])
    pipeline.flush()
    pipeline.put([event(2)])
    late = next(node for node in cluster.nodes if node is not holder)
    late.takes_requests = False
    resuming = SHARED | {"calve:start": "resume"}
    request = pipeline.table_request(Tags=resuming)
    wire = late.on_sending(late.pause, b".metadata.json HTTP")
    creation = threads.submit(late.client("kinesis").create_channel, **request)
    wire.wait()
    pipeline.flush()
    pipeline.kinesis.delete_channel(ChannelARN=pipeline.channel["ChannelARN"])
    late.heal()

    pipeline.channel = creation.result()["ChannelDescription"]
    described = pipeline.describe()
    assert described["ChannelStatus"] == "FAILED"
    assert "while this one was being made" in described["ChannelStatusReason"]
    pipeline.kinesis.delete_channel(ChannelARN=pipeline.channel["ChannelARN"])
    pipeline.to_table(Tags=resuming).flush()
    assert pipeline.ids() == [1, 2]


def test_deleting_a_channel_waits_for_its_commit_to_a_remote_table(cluster, threads, tmp_path):
    committing = threading.Event()

    def delay_commits(method, path):
        if is_commit(method, path):
            committing.set()
            time.sleep(1.5)

    with Node(tmp_path) as far, FaultyProxy(far) as proxy:
        warehouse = Warehouse(far).arn
        place = ["--table-bucket-arn", warehouse, "--remote-endpoint", proxy.url]
        keys = ["--access-key-id", KEY_ID, "--secret-access-key", SECRET]
        cluster.calve("destination", "add", "far", *place, *keys)
        pipeline = Pipeline(cluster)
        pipeline.role = Role(cluster, allow(["s3:*", "glue:*", "calve:UseDestination"]))
        pipeline.to_table(table={"TableBucketARN": warehouse}, Tags={"calve:destination": "far"})
        holder_of(pipeline)
        pipeline.put([b"broken"])
        pipeline.flush()
        proxy.choose = delay_commits
        threads.submit(
            replay, pipeline, cluster.next_node(), letters=correction_of(pipeline, event(1))
        )
        assert committing.wait(120)
        pipeline.kinesis.delete_channel(ChannelARN=pipeline.channel["ChannelARN"])
        pipeline.catalog = rest_catalog(far, warehouse)
        assert (pipeline.ids(), pipeline.dead_letters()) == ([1], [])


def test_a_deletion_outwaits_the_store_to_publish_what_was_committed(cluster, threads):
    pipeline = Pipeline(cluster).to_bucket()
    holder = holder_of(pipeline)
    pipeline.put([b"broken"])
    others = [node for node in cluster.nodes if node is not holder]
    pause_in_delivery(pipeline, threads, A_DEAD_LETTER, count=2)  # It has committed.
    for node in others:
        node.refused_by = cluster.backing.prefix.store
    with pytest.raises(ClientError):
        pipeline.kinesis.delete_channel(ChannelARN=pipeline.channel["ChannelARN"])
    holder.kill()
    cluster.heal()
    query = f"SELECT id FROM channels WHERE id = '{pipeline.channel['ChannelId']}'"
    eventually(lambda: not cluster.sql(query))
    assert len(pipeline.dead_letters()) == 1


def test_two_replays_of_a_letter_make_one_row(cluster, threads):
    pipeline = Pipeline(cluster).to_table()
    holder = holder_of(pipeline)
    pipeline.put([b"broken"])
    pipeline.flush()
    letters = correction_of(pipeline, event(1))
    slow, quick = (node for node in cluster.nodes if node is not holder)
    wire = slow.on_sending(slow.pause, A_DATA_FILE)
    overtaken = threads.submit(replay, pipeline, slow, letters=letters)
    wire.wait()
    assert replay(pipeline, quick, letters=letters)["deliveredRows"] == 1
    slow.heal()
    assert overtaken.result()["deliveredRows"] == 0
    assert (pipeline.ids(), pipeline.dead_letters()) == ([1], [])


def pause_in_rewrite(cluster, threads):
    """Pauses the last node when it has stored a compaction's file. Others then have the table."""
    pipeline = Pipeline(cluster).to_table(partition=())
    pipeline.commit_each(range(6))
    rewriter = cluster.nodes[-1]
    rewriter.takes_requests = False
    upkeep = Upkeep(cluster, pipeline.warehouse, pipeline.table())
    before = set(upkeep.stored())
    wire = rewriter.on_sending(rewriter.pause, A_MANIFEST)
    request = threads.submit(rewriter.request, "POST", f"{upkeep.route}/maintenance", {})
    wire.wait()
    (output,) = set(upkeep.stored()) - before
    upkeep.configure(COMPACTION, "disabled")
    upkeep.configure(REMOVAL, unreferencedDays=1)
    cluster.sql("DELETE FROM leases WHERE name LIKE 'table-%'")
    return upkeep, output, request


def test_a_rewrites_files_are_kept_for_as_long_as_its_node_lives(cluster, threads):
    upkeep, output, _ = pause_in_rewrite(cluster, threads)
    # The test may take longer than a paused node is thought to live.
    cluster.sql("UPDATE maintenance_pins SET node = (SELECT min(id) FROM nodes WHERE id <> node)")
    cluster.advance_clock(2 * DAY)
    upkeep.run()
    assert output in upkeep.stored()
    cluster.sql("UPDATE maintenance_pins SET node = 'gone'")
    upkeep.run()
    assert output not in upkeep.stored()
    cluster.heal()
    assert upkeep.ids() == list(range(6))


def test_a_rewrite_cannot_commit_once_its_files_are_unprotected(cluster, threads):
    upkeep, output, request = pause_in_rewrite(cluster, threads)
    cluster.evict(cluster.nodes[-1])
    upkeep.run()
    cluster.heal()
    assert b"taken over" in request.result().body
    assert output not in upkeep.stored()
    assert (upkeep.ids(), len(upkeep.files())) == (list(range(6)), 6)


def put_backlog(pipeline, first, count=640):
    """About 100 kB a record, with a bad one in every hundred. Returns the good ids."""
    numbers = range(first, first + count)
    rows = [event(n, note="x" * 100_000) if n % 100 else {"id": "bad"} for n in numbers]
    for start in range(0, count, 40):
        pipeline.put(rows[start : start + 40], key="one")
    return [number for number in numbers if number % 100]


def ids_by_commit(pipeline):
    table = pipeline.table()
    commits, seen = [], set()
    for snapshot in table.snapshots():
        ids = table.scan(snapshot_id=snapshot.snapshot_id, selected_fields=("id",)).to_arrow()["id"]
        commits.append([number for number in ids.to_pylist() if number not in seen])
        seen.update(commits[-1])
    return commits


def test_a_backlog_is_spread_over_the_nodes_and_keeps_its_order(cluster, threads):
    pipeline = Pipeline(cluster).to_table(partition=(), freshness=900)
    holder = holder_of(pipeline)
    helpers = [node for node in cluster.nodes if node is not holder]
    good = put_backlog(pipeline, 0)
    wires = [node.on_sending(lambda: None, A_DATA_FILE) for node in cluster.nodes]
    pipeline.flush()
    assert all(wire.tripped.is_set() for wire in wires)
    commits = ids_by_commit(pipeline)
    assert len(commits) == 3
    assert [number for commit in commits for number in commit] == good
    assert pipeline.progress()["deliveredRows"] == len(good)

    # The leader goes on without a helper that freezes, which then commits nothing.
    good += put_backlog(pipeline, 640)
    helpers[0].takes_requests = False
    wire = helpers[0].on_sending(helpers[0].pause, A_DATA_FILE)
    pipeline.flush()
    assert wire.tripped.is_set()
    let_it_finish(helpers[0])
    assert [number for commit in ids_by_commit(pipeline) for number in commit] == good
    assert pipeline.table().scan().count() == len(good)
    assert len(pipeline.dead_letters()) == 1280 - len(good)
