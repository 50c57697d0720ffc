"""What a pipeline's outside source may be given, and by whom. tests/interop reads real ones."""

import json

import pytest

from support.access import User, allow, deny
from support.network import Peer
from support.server import KEY_ID, SECRET, Server, eventually, unique
from support.sources import Fed, dead_address, refusal
from support.streams import make_stream, stream_arn

TOPIC = "kafka://DEAD/events"
SASL = {"sasl-mechanism": "PLAIN", "sasl-username": "me", "sasl-password": "hunter2"}
KEYS = {"access-key-id": KEY_ID, "secret-access-key": SECRET}


@pytest.fixture(scope="module")
def dead():
    """What DEAD stands for."""
    with dead_address() as address:
        yield address


@pytest.fixture(scope="module")
def server(tmp_path_factory, dead):
    env = {"AWS_ENDPOINT_URL_KINESIS": f"http://{dead}"}
    with Server(tmp_path_factory.mktemp("server"), env=env) as running:
        yield running


def create(server, source, settings, **signing):
    request = {"name": unique(), "from": source, "fromSettings": settings}
    return server.request("POST", "/_calve/v1/pipelines", request, **signing)


@pytest.mark.parametrize(
    "source",
    [
        "kafka://DEAD",
        "kafka:///events",
        "kafka://DEAD00000/events",
        "kafka://DEAD,,DEAD/events",
        "kafka://me:hunter2@DEAD/events",
        "kafka://DEAD/events?sasl.password=hunter2",
        "kafka://[DEAD/events",
        "arn:aws:kinesis:us-east-1.invalid/:123456789012:stream/events",
        "arn:aws:kinesis:us-east-1:123456789012:channel/events",
        "events",
    ],
)
def test_a_malformed_source_is_refused_without_being_quoted(server, dead, source):
    said = refusal(server, source.replace("DEAD", dead))
    assert "A source is kafka://" in said
    assert "hunter2" not in said + server.log


@pytest.mark.parametrize(
    ("source", "settings", "cause"),
    [
        (TOPIC, {"plugin.library.paths": "absent.so"}, "has no setting"),
        (TOPIC, {"ssl.ca.location": "absent.pem"}, "has no setting"),
        (TOPIC, {"kafka-tls": "true", "kafka-ca": "absent.pem"}, "must be in the PEM format"),
        (TOPIC, {"kafka-tls": "false"}, "must be true"),
        (TOPIC, {"kafka-ca": "-----BEGIN X"}, "goes together with kafka-tls"),
        (TOPIC, SASL | {"sasl-mechanism": "GSSAPI"}, "must be PLAIN, SCRAM"),
        (TOPIC, SASL | {"sasl-password": "hunter2\n"}, "control character"),
        (TOPIC, {"sasl-password": "hunter2"}, "goes together with sasl-mechanism"),
        (TOPIC, KEYS, "a Kafka source has no setting"),
        (TOPIC, {"source": TOPIC}, "not among its settings"),
        (stream_arn("events"), SASL, "a Kinesis source has no setting"),
        (stream_arn("events"), {"endpoint": "http://DEAD"}, "with access-key-id"),
        (None, SASL, "none is given"),
    ],
)
def test_bad_settings_are_refused(server, dead, source, settings, cause):
    source, settings = json.loads(json.dumps([source, settings]).replace("DEAD", dead))
    reply = create(server, source, settings)
    assert reply.status == 400
    assert cause in reply.body.decode()
    assert "hunter2" not in reply.body.decode()


def test_the_longest_setting(server, dead):
    def answer_for(length):
        settings = KEYS | {"endpoint": f"http://{dead}", "secret-access-key": "s" * length}
        return create(server, stream_arn("events"), settings).body.decode()

    assert "cannot reach" in answer_for(65536)
    assert "65536" in answer_for(65537)
    assert "sss" not in answer_for(65537)


def test_a_server_without_librdkafka_says_what_to_install(start_server, tmp_path, dead):
    (tmp_path / "librdkafka.so.1").write_text("not a library")
    server = start_server(env={"LD_LIBRARY_PATH": str(tmp_path)})
    assert "the package librdkafka" in refusal(server, TOPIC.replace("DEAD", dead))


def test_calling_out_needs_the_right_to_make_a_destination(server):
    user = User(server, allow("*"), deny("calve:CreateDestination"))
    with Peer.scripted((500, "")) as peer:
        reply = create(server, stream_arn("events"), KEYS | {"endpoint": peer.url}, keys=user.keys)
    assert reply.status == 403
    assert "calve:CreateDestination" in reply.body.decode()
    assert peer.seen == []


def test_the_stored_settings_are_a_destination_that_the_role_must_be_allowed(server):
    name = make_stream(server.client("kinesis"), StreamModeDetails={"StreamMode": "ON_DEMAND"})
    keys = ["--from-access-key-id", KEY_ID, "--from-secret-access-key", SECRET]
    fed = Fed(server, stream_arn(name), "--from-endpoint", server.url, *keys)
    stored = fed.listed()["fromDestination"]
    path = f"/_calve/v1/destinations/{stored}"
    checked = server.request("POST", f"{path}/check").json()
    assert (checked["kind"], checked["works"]) == ("source", True)
    assert checked["storedSecrets"] == ["secret-access-key"]
    assert SECRET not in json.dumps([checked, fed.listed()])

    moved = server.request("PATCH", path, {"settings": {"source": stream_arn("other")}})
    assert b"A source cannot move" in moved.body
    to_it = server.calve("pipeline", "create", unique(), "--destination", stored, check=False)
    assert "Nothing can be delivered to it" in to_it.stderr
    server.calve("pipeline", "create", name)  # The stream's own quota of channels is untouched.

    iam = server.client("iam")
    forbidding = json.dumps({"Version": "2012-10-17", "Statement": [deny("calve:UseDestination")]})
    iam.put_role_policy(RoleName=stored, PolicyName="no", PolicyDocument=forbidding)
    assert "calve:UseDestination" in fed.try_flush().stderr
    iam.delete_role_policy(RoleName=stored, PolicyName="no")
    server.calve("destination", "remove", stored)
    eventually(lambda: "There is no destination" in fed.try_flush().stderr)
    fed.run("pipeline", "delete", "--no-flush")
