"""Pipelines from a real Kafka broker, fed by confluent-kafka and read by PyIceberg."""

import json
import random
import time
from concurrent.futures import ThreadPoolExecutor
from datetime import UTC, datetime

import pytest
from confluent_kafka import Consumer, TopicPartition

from support.kafka import PLAIN_PASSWORD, PLAIN_USER, Broker, Topic
from support.limits import MIB, slow
from support.network import make_certificate
from support.paths import BUILD
from support.server import eventually, unique
from support.sources import Fed, dead_address, refusal


@pytest.fixture(scope="module")
def broker():
    with Broker() as running:
        yield running


@pytest.fixture
def dead():
    with dead_address() as address:
        yield address


@pytest.fixture(autouse=True)
def delete_pipelines(server):
    """Or they would all go on polling the broker."""
    yield
    for each in server.request("GET", "/_calve/v1/pipelines").json()["pipelines"]:
        assert server.request("DELETE", f"/_calve/v1/pipelines/{each['name']}").status == 200


def offsets(fed):
    return {key: int(text.split()[0]) for key, text in fed.place().items() if key != "log"}


def test_records_arrive_unasked_from_any_of_several_addresses(server, broker, dead):
    topic = Topic(broker, 3)
    topic.send(range(30))
    url = f"kafka://{dead},{broker.address}/{topic.name}"
    fed = Fed(server, url)
    eventually(lambda: fed.listed()["deliveredRows"] == 30)
    for number, codec in enumerate(["gzip", "snappy", "lz4", "zstd"], 1):
        packing = topic.new_producer(compression_type=codec)
        topic.send(range(30 * number, 30 * number + 30), packing)
    eventually(lambda: fed.listed()["deliveredRows"] == 150)
    assert fed.ids() == list(range(150))
    assert offsets(fed) == {"0": 50, "1": 50, "2": 50}
    eventually(lambda: fed.listed()["lagMs"] == 0)
    assert f"from {url}" in server.calve("pipeline", "list").stdout
    assert fed.name not in server.client("kinesis").list_streams()["StreamNames"]
    assert broker.admin.list_consumer_groups().result().valid == []


def test_only_committed_transactions_land_and_a_flush_passes_the_gaps(server, broker):
    topic = Topic(broker, 2)
    fed = Fed(server, topic.url)
    producer = topic.new_producer(transactional_id=unique())
    producer.init_transactions()

    def begin(ids):
        producer.begin_transaction()
        topic.send(ids, producer)

    def flush_reaches(offset):
        """The broker writes a transaction's markers after it has answered."""
        fed.flushed_ids()
        return "calve.channel" in str(fed.table().properties) and offsets(fed) == {
            "0": offset,
            "1": offset,
        }

    begin(range(100, 110))
    producer.abort_transaction()
    eventually(lambda: flush_reaches(6))
    assert fed.ids() == []

    begin(range(10))
    producer.commit_transaction()
    begin(range(200, 210))
    producer.abort_transaction()
    eventually(lambda: flush_reaches(18))
    begin(range(10, 20))
    topic.send(range(20, 30))
    assert fed.flushed_ids() == list(range(10))
    producer.commit_transaction()
    eventually(lambda: flush_reaches(29))
    assert fed.ids() == list(range(30))


def test_new_partitions_are_read_from_their_start(server, broker):
    topic = Topic(broker)
    topic.send([-1])
    fed = Fed(server, topic.url, "--start", "latest")
    topic.grow(3)
    topic.send(range(9))
    eventually(lambda: fed.listed()["deliveredRows"] == 9)
    assert fed.ids() == list(range(9))


def test_a_start_at_a_time_and_a_resumed_pipeline(server, broker):
    topic = Topic(broker, 2)
    hour_ago = int(time.time()) - 3600
    for number, partition in enumerate([1, 0, 0, 0]):
        row, stamp = json.dumps({"id": number}), (hour_ago + number) * 1000
        topic.producer.produce(topic.name, row, partition=partition, timestamp=stamp)
    assert topic.producer.flush(60) == 0
    start = datetime.fromtimestamp(hour_ago + 2, UTC).isoformat()
    fed = Fed(server, topic.url, "--start", start)
    assert fed.flushed_ids() == [2, 3]

    assert "not this server's" in fed.run("pipeline", "delete", "--with-stream", check=False).stderr
    topic.send([4, 5])
    fed.run("pipeline", "delete")
    assert fed.name not in server.calve("destination", "list").stdout
    fed.flags = ["--from", topic.url]
    fed.create()
    twin = refusal(server, topic.url, "--table", f"lake.streams.{fed.name}")
    assert "still delivers" in twin
    topic.send([6, 7])
    assert fed.flushed_ids() == list(range(2, 8))


def test_a_rollback_delivers_again(server, broker):
    topic = Topic(broker, 2)
    topic.send(range(4))
    fed = Fed(server, topic.url)
    fed.flushed_ids()
    snapshot = fed.table().current_snapshot().snapshot_id
    topic.send(range(4, 8))
    fed.flushed_ids()
    server.calve("rollback", f"lake.streams.{fed.name}", "--to", snapshot, "--redeliver")
    assert fed.ids_once_recovered() == list(range(8))


def test_bad_records_and_null_values_become_dead_letters_that_can_be_replayed(server, broker):
    topic = Topic(broker, 2)
    topic.send_raw([("a", "{broken", 0), ("gone", None, 1), (b"\xff\0", '{"id":1}', 0)])
    fed = Fed(server, topic.url)
    assert fed.flushed_ids() == [1]
    letters = sorted(fed.letters(), key=lambda letter: letter["id"])
    found = [(each["id"], each["shardId"], each["partitionKey"], each["data"]) for each in letters]
    assert found == [("0-0:0", "0", "a", "{broken"), ("1-0:0", "1", "gone", "")]
    assert letters[0]["streamArn"] == topic.url

    mended = json.dumps(letters[0] | {"data": '{"id":2}'})
    fed.run("dlq", "replay", "--file", "-", input=mended)
    topic.send([3])
    assert fed.flushed_ids() == [1, 2, 3]
    assert [letter["id"] for letter in fed.letters()] == ["1-0:0"]


def test_a_backlog_that_unpacks_hugely_stays_within_the_memory(start_server, broker):
    topic = Topic(broker, 4)
    packing = topic.new_producer(compression_type="zstd", linger_ms=100)
    topic.send(range(30_000), packing, padding="x" * 10_000)
    fed = Fed(start_server(), topic.url)
    fed.server.calve("flush", fed.name)
    assert fed.listed()["deliveredRows"] == 30_000
    if BUILD.name in ("dev", "release"):  # Sanitizers have memory of their own.
        assert fed.server.peak_memory_bytes() < 256 * MIB


@pytest.mark.parametrize(
    ("codec", "fitting_mib", "reason"),
    [("none", 63, "Invalid response size"), ("zstd", 21, "Decompression")],
)
def test_a_batch_over_64_mib_pauses_the_channel(start_server, broker, codec, fitting_mib, reason):
    topic = Topic(broker, max_message_bytes=100 * MIB)
    room = {"message_max_bytes": 100 * MIB, "batch_size": 100 * MIB, "linger_ms": 60_000}
    producer = topic.new_producer(compression_type=codec, **room)
    fed = Fed(start_server(), topic.url)
    topic.send(range(fitting_mib), producer, padding="x" * MIB)
    fed.server.calve("flush", fed.name)
    assert fed.listed()["deliveredRows"] == fitting_mib
    topic.send(range(65), producer, padding="x" * MIB)
    assert reason in fed.pause_reason()  # From the first, and not once librdkafka repeats itself.
    assert fed.listed()["deliveredRows"] == fitting_mib


def test_more_partitions_than_are_fetched_at_once(server, broker):
    topic = Topic(broker, 260)
    topic.send(range(600))
    fed = Fed(server, topic.url)
    assert fed.flushed_ids() == list(range(600))
    topic.send(range(600, 1200))
    assert fed.flushed_ids() == list(range(1200))


@slow
def test_a_topic_may_have_10000_partitions(start_server):
    with Broker() as broker:
        topic = Topic(broker, 5_000)
        topic.grow(10_000)  # In two steps, since the controller caps the size of one change.
        topic.send(range(10_000))
        server = start_server()
        fed = Fed(server, topic.url)
        assert fed.flushed_ids() == list(range(10_000))
        assert server.peak_memory_bytes() < 256 * MIB
        topic.grow(10_001)
        assert "has 10001 partitions" in refusal(server, topic.url)


def test_silence_pauses_the_channel(server, broker):
    topic = Topic(broker)
    fed = Fed(server, topic.url)
    server.calve("flush", fed.name)  # Connected, since a handshake would time out in other words.
    broker.freeze()
    try:
        fed.pause_reason("no broker answers")
    finally:
        broker.resume()
    topic.send(range(10))
    assert fed.ids_once_recovered() == list(range(10))


def test_a_compacted_topic(server, broker):
    topic = Topic(broker, cleanup_policy="compact", segment_ms=1, min_cleanable_dirty_ratio=0)
    topic.send_raw([("a", '{"id":0}', 0)])
    fed = Fed(server, topic.url)
    fed.run("pipeline", "delete")
    for number, key in enumerate("abab", 1):
        topic.send_raw([(key, json.dumps({"id": number}), 0)])
    time.sleep(0.01)  # So that the next one closes the segment.
    topic.send_raw([("c", '{"id":5}', 0)])
    consumer = Consumer(broker.settings | {"group.id": "unused", "enable.auto.commit": False})

    def first_offset():
        consumer.assign([TopicPartition(topic.name, 0, 0)])
        return consumer.poll(60).offset()

    eventually(lambda: first_offset() == 3)
    consumer.close()
    fed.create()
    assert fed.flushed_ids() == [0, 3, 4, 5]


def test_a_trimmed_position_stops_the_channel_until_the_gap_is_accepted(start_server, broker):
    topic = Topic(broker, 2)
    topic.send(range(4))
    fed = Fed(start_server(), topic.url)
    fed.flushed_ids()
    fed.server.stop()
    topic.send(range(4, 10))
    for trimming in broker.admin.delete_records([TopicPartition(topic.name, 0, 4)]).values():
        trimming.result()
    fed.server.start()
    assert "trimmed offsets 2 to 3 of partition 0" in fed.pause_reason()
    assert "trimmed" in fed.try_flush().stderr
    assert fed.ids() == [0, 1, 2, 3]

    fed.run("pipeline", "delete", "--no-flush")
    assert "would leave a gap" in fed.create(check=False).stderr
    fed.create("--start", "resume-with-gap")
    assert fed.flushed_ids() == [0, 1, 2, 3, 5, 7, 8, 9]


def test_a_topic_that_is_made_again_stops_the_channel(server, broker):
    topic = Topic(broker)
    topic.send(range(3))
    fed = Fed(server, topic.url)
    fed.flushed_ids()
    topic.delete()
    fed.pause_reason("There is no topic")
    topic.create(1)  # It would be there already, had the channel let the broker make it.
    eventually(lambda: "ends before the channel's position" in fed.try_flush().stderr)
    topic.send(range(10, 20))
    eventually(lambda: "has another record" in fed.try_flush().stderr)
    assert fed.ids() == [0, 1, 2]


def test_what_cannot_be_read_is_refused_with_the_reason(server, broker, dead):
    assert "There is no topic absent" in refusal(server, f"kafka://{broker.address}/absent")
    assert "Connection refused" in refusal(server, f"kafka://{dead}/events")


def sasl_flags(broker, mechanism, user, password):
    flags = ["--kafka-tls", "--kafka-ca", broker.certificate, "--sasl-mechanism", mechanism]
    return [*flags, "--sasl-username", user, "--sasl-password", password]


@pytest.mark.parametrize("mechanism", ["PLAIN", "SCRAM-SHA-256", "SCRAM-SHA-512"])
def test_tls_with_sasl(server, broker, mechanism):
    user, password = PLAIN_USER, PLAIN_PASSWORD
    if mechanism != "PLAIN":
        user, password = unique("user"), unique("password")
        broker.set_password(user, mechanism, password)
    topic = Topic(broker)
    topic.send(range(3))
    url = f"kafka://{broker.sasl_address}/{topic.name}"
    said = refusal(server, url, *sasl_flags(broker, mechanism, user, password + "x"))
    assert "authentication" in said.lower()

    fed = Fed(server, url, *sasl_flags(broker, mechanism, user, password))
    assert fed.flushed_ids() == [0, 1, 2]
    shown = [said, server.log, fed.listed(), fed.table().metadata.model_dump_json()]
    shown.append(server.calve("destination", "list").stdout)
    assert "sasl-password=(stored)" in shown[-1]
    assert password not in str(shown)


def test_a_password_can_be_changed_in_place(server, broker):
    topic = Topic(broker)
    url = f"kafka://{broker.sasl_address}/{topic.name}"
    fed = Fed(server, url, *sasl_flags(broker, "PLAIN", PLAIN_USER, PLAIN_PASSWORD))

    def edit(*flags):
        name = fed.listed()["fromDestination"]
        return server.calve("destination", "edit", name, *flags, check=False).stderr

    assert "Give sasl-password again" in edit("--kafka-ca", broker.client_certificate)
    assert edit("--sasl-password", "wrong") == ""
    topic.send([1])
    fed.pause_reason("uthentication")
    assert edit("--sasl-password", PLAIN_PASSWORD) == ""
    assert fed.ids_once_recovered() == [1]


def test_both_sides_certificates_are_checked(server, broker, tmp_path):
    topic = Topic(broker)
    topic.send([1])
    url = f"kafka://{broker.mutual_address}/{topic.name}"
    trusting = ["--kafka-tls", "--kafka-ca", broker.certificate]
    known = ["--kafka-certificate", broker.client_certificate, "--kafka-key", broker.client_key]
    stranger, _ = make_certificate(tmp_path, "stranger")
    assert "verify failed" in refusal(server, url, "--kafka-tls", "--kafka-ca", stranger, *known)
    by_other_name = url.replace("127.0.0.1", "localhost")
    assert "Cannot read the topic" in refusal(server, by_other_name, *trusting, *known)
    assert "Cannot read the topic" in refusal(server, url, *trusting)
    assert Fed(server, url, *trusting, *known).flushed_ids() == [1]


def test_exact_across_kills_of_calve_and_a_restart_of_the_broker(start_server, broker):
    """Last, since the broker is slow after a restart."""
    topic = Topic(broker, 4)
    server = start_server()
    fed = Fed(server, topic.url)
    server.calve("pipeline", "create", "bystander")
    good, bad = [], []
    is_producing = True

    def produce():
        while is_producing:
            ids = range(len(good), len(good) + 400)
            topic.send(ids, padding="x" * 200)
            topic.send_raw([(None, f"bad {ids[0]}", 0)])
            good.extend(ids)
            bad.append(f"bad {ids[0]}")
            time.sleep(0.05)

    def await_more_records():
        before = len(good)
        eventually(lambda: len(good) > before, timeout=120)

    def kill_while_delivering(times):
        dice = random.Random(times)
        for _ in range(times):
            eventually(lambda: fed.try_flush().returncode == 0, timeout=120)
            await_more_records()
            with ThreadPoolExecutor() as pool:
                pool.submit(fed.try_flush)
                time.sleep(dice.uniform(0.01, 0.1))
                server.kill()
            server.start()

    with ThreadPoolExecutor() as pool:
        producing = pool.submit(produce)
        try:
            kill_while_delivering(5)
            broker.stop()
            fed.pause_reason(broker.address)
            server.kill()
            server.start()
            server.calve("put", "bystander", input='{"id":1}')
            server.calve("flush", "bystander")
            assert broker.address in fed.try_flush().stderr
            broker.start()
            kill_while_delivering(3)
        finally:
            is_producing = False
        producing.result()

    assert fed.ids_once_recovered() == good
    assert sorted(letter["data"] for letter in fed.letters()) == sorted(bad)
