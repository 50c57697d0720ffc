"""The S3 backend of the object store, against what boto3 sees and through a faulty proxy."""

import pytest

from support.network import HANG_UP, Peer, RemoteClient, forward
from support.s3 import MIB, keys_of, new_bucket, read

LINE = "0123456789abcde\n"
KEYS = ["a b+c", "d/../e", "d//f", "d/g", "h&<i>", "j%20k", "l\rm", "n/o", "€?#"]


@pytest.fixture
def s3(server):
    return server.client("s3")


@pytest.fixture
def bucket(s3):
    return new_bucket(s3)


@pytest.fixture
def client(server):
    with RemoteClient(server.env()) as running:
        running.open_s3()
        yield running


@pytest.mark.parametrize("size", [0, 16, MIB, 8 * MIB, 17 * MIB])
def test_round_trips(client, s3, bucket, size):
    name = {"bucket": bucket, "key": "k"}
    attributes = {"content-type": "text/plain", "x-amz-meta-note": "a  b"}
    body = LINE * (size // len(LINE))
    client.put_object(**name, body=body, attributes=attributes)
    assert read(s3, bucket, "k") == body.encode()
    info = client.head_object(**name)
    assert (info["size"], info["attributes"]) == (size, attributes)
    assert f'"{info["etag"]}"' == s3.head_object(Bucket=bucket, Key="k")["ETag"]
    for offset, count in [(0, size), (size // 7, size // 9), (size - size // 5, size // 6)]:
        assert (
            client.read_object(**name, offset=offset, count=count)["body"] == body[offset:][:count]
        )


def test_odd_keys_are_stored_listed_and_deleted(client, s3, bucket):
    for key in KEYS:
        client.put_object(bucket=bucket, key=key, body=key)
        assert client.read_object(bucket=bucket, key=key)["body"] == key
    assert keys_of(s3, bucket) == client.list_objects(bucket=bucket, page=2)["names"] == KEYS
    folded = client.list_objects(bucket=bucket, delimiter="/", page=1)["names"]
    assert folded == ["a b+c", "d/", "h&<i>", "j%20k", "l\rm", "n/", "€?#"]
    client.delete_objects(bucket=bucket, prefix="n/")
    assert keys_of(s3, bucket) == [key for key in KEYS if key != "n/o"]
    client.delete_objects(bucket=bucket)
    assert keys_of(s3, bucket) == []


def test_missing_things(client, bucket):
    for call in (client.read_object, client.head_object):
        assert call("NOT_FOUND", bucket=bucket, key="k")["kind"] == "NoSuchKey"
    assert "kind" not in client.read_object("NOT_FOUND", bucket="no-such-bucket", key="k")


@pytest.mark.parametrize("times", [1, 600_000])
def test_conditions(client, s3, bucket, times):
    put = {"bucket": bucket, "key": "k", "body": LINE, "times": times}
    assert client.put_object("CONFLICT", **put, if_match="0")["kind"] == "PreconditionFailed"
    client.put_object(**put, if_absent=True)
    assert client.put_object("EXISTS", **put, if_absent=True)["kind"] == "PreconditionFailed"
    client.put_object("CONFLICT", **put, if_match="0")
    client.put_object(**put, if_match=client.head_object(**put)["etag"])
    client.put_object(**put | {"key": "other"}, abandon=True)
    assert keys_of(s3, bucket) == ["k"]
    assert not s3.list_multipart_uploads(Bucket=bucket).get("Uploads")


@pytest.mark.parametrize("replacement", ["short", "y" * MIB], ids=["shorter", "as long"])
def test_a_reader_never_mixes_versions(client, bucket, replacement):
    client.put_object(bucket=bucket, key="k", body="x" * MIB)
    client.read_object(
        "CONFLICT", bucket=bucket, key="k", offset=99, count=9, replace_with=replacement
    )


def test_lost_replies(server, client, s3, bucket):
    def lose_every_other_reply(seen):
        reply = forward(seen, server)
        return HANG_UP if len(proxy.seen) % 2 else reply

    with Peer(lose_every_other_reply) as proxy:
        client.open_s3(endpoint=proxy.url)
        client.put_object(bucket=bucket, key="plain", body="1")
        assert client.read_object(bucket=bucket, key="plain")["body"] == "1"
        client.put_object("UNKNOWN_OUTCOME", bucket=bucket, key="once", body="2", if_absent=True)
    assert keys_of(s3, bucket) == ["once", "plain"]


def test_an_upload_that_fails_after_its_200(server, client, bucket):
    def fail_to_complete(seen):
        if seen.method == "POST" and "uploadId" in seen.target:
            return 200, "\n <Error><Code>InternalError</Code></Error>"
        return forward(seen, server)

    with Peer(fail_to_complete) as proxy:
        client.open_s3(endpoint=proxy.url)
        client.put_object("UNKNOWN_OUTCOME", bucket=bucket, key="k", body=LINE, times=600_000)


def test_a_peer_that_is_not_s3(client):
    with Peer.scripted((200, "<html>hello</html>")) as peer:
        client.open_s3(endpoint=peer.url)
        client.list_objects("UNAVAILABLE", bucket="b")
        client.read_object("UNAVAILABLE", bucket="b", key="k")
