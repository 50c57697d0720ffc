"""The REST catalog's client, against Calve's catalog and through proxies that misbehave."""

import json
import time
from urllib.parse import parse_qsl

import pytest

from support.network import HANG_UP, Peer, RemoteClient, forward
from support.server import KEY_ID, unique

SCHEMA = {"type": "struct", "fields": [{"id": 1, "name": "a", "type": "long", "required": False}]}
TABLE = {"namespace": "ns", "table": "t"}
CHANGE = {"updates": [{"action": "set-properties", "updates": {"k": "v"}}]}


def new_warehouse(server):
    return server.client("s3tables").create_table_bucket(name=unique())["arn"]


def start_table(client, url, warehouse, **auth):
    client.open_catalog(uri=f"{url}/iceberg/", warehouse=warehouse, **auth)
    client.create_namespace(namespace="ns")
    location = client.create_table(**TABLE, schema=SCHEMA)["location"]
    return {"bucket": location.removeprefix("s3://"), "key": "data/file"}


def is_commit(seen):
    return seen.method == "POST" and seen.target.endswith("/tables/t")


@pytest.fixture
def client(server):
    with RemoteClient(server.env()) as running:
        yield running


@pytest.mark.parametrize("kind", ["server", "strict_server"])
def test_the_life_of_a_table(request, kind):
    server = request.getfixturevalue(kind)
    with RemoteClient(server.env()) as client:
        warehouse = new_warehouse(server)
        file = start_table(client, server.url, warehouse)
        client.create_namespace("EXISTS", namespace="ns")
        client.create_table("EXISTS", **TABLE, schema=SCHEMA)
        assert client.list_names()["names"] == ["ns"]
        assert client.list_names(namespace="ns")["names"] == ["t"]

        assert client.commit(**TABLE, **CHANGE)["properties"]["k"] == "v"
        stale = [{"type": "assert-current-schema-id", "current-schema-id": 7}]
        client.commit("CONFLICT", **TABLE, **CHANGE, requirements=stale)
        client.put_object(**file, body="rows")
        assert client.read_object(**file)["body"] == "rows"

        client.drop_table(**TABLE)
        assert client.load_table("NOT_FOUND", **TABLE)["kind"] == "NoSuchTable"
        assert client.list_names("NOT_FOUND", namespace="other")["kind"] == "NoSuchNamespace"
        client.open_catalog("NOT_FOUND", uri=f"{server.url}/iceberg", warehouse=warehouse + "x")


@pytest.mark.parametrize(
    "reply", [HANG_UP, (500, ""), (502, ""), (503, ""), (504, ""), (200, "{"), (200, {})]
)
def test_a_commit_without_a_clear_answer_is_unknown_and_is_sent_once(server, client, reply):
    def spoil_the_reply(seen):
        real = forward(seen, server)
        return reply if is_commit(seen) else real

    with Peer(spoil_the_reply) as proxy:
        start_table(client, proxy.url, new_warehouse(server))
        client.commit("UNKNOWN_OUTCOME", **TABLE, **CHANGE)
        assert client.load_table(**TABLE)["properties"]["k"] == "v"
    assert sum(map(is_commit, proxy.seen)) == 1


def test_throttled_calls_are_sent_again(server, client):
    with Peer(lambda seen: (429, "") if len(proxy.seen) % 2 else forward(seen, server)) as proxy:
        start_table(client, proxy.url, new_warehouse(server))
        assert client.commit(**TABLE, **CHANGE)["properties"]["k"] == "v"


def test_vended_keys_are_used_and_renewed(server, client):
    def vend_expired_keys_at_first(seen):
        status, body, headers = forward(seen, server)
        if seen.method != "POST" or not seen.target.endswith("/tables"):
            return status, body, headers
        reply = json.loads(body)
        reply["storage-credentials"][0]["config"] |= {
            "s3.access-key-id": "EXPIRED",
            "s3.session-token-expires-at-ms": str(int(time.time() * 1000) - 1),
        }
        return status, reply

    with Peer(vend_expired_keys_at_first) as proxy:
        file = start_table(client, proxy.url, new_warehouse(server))
        client.put_object(**file, body="rows")
        client.read_object(**file)
    renewal, put, get = proxy.seen[-3:]
    assert (renewal.method, put.method, get.method) == ("GET", "PUT", "GET")
    assert renewal.target.endswith("/tables/t")
    assert KEY_ID not in put.headers["Authorization"]


def test_oauth2_tokens_are_fetched_and_replaced_and_pages_are_followed(client):
    tokens = []

    def play_catalog(seen):
        if seen.target == "/v1/oauth/tokens":
            if dict(parse_qsl(seen.body.decode()))["client_secret"] != "a&b=c":
                return 401, {"error": "invalid_client", "error_description": "Who?"}
            tokens.append(unique())
            return 200, {"access_token": tokens[-1], "token_type": "bearer", "expires_in": 3600}
        if seen.headers["Authorization"] != f"Bearer {tokens[-1]}":
            return 401, {"error": {"type": "NotAuthorizedException", "message": "Revoked."}}
        return 200, {
            "/v1/config?warehouse=a%20b": {
                "defaults": {"prefix": "x"},
                "overrides": {"prefix": "p"},
            },
            "/v1/p/namespaces": {"namespaces": [["a"]], "next-page-token": "+1"},
            "/v1/p/namespaces?pageToken=%2B1": {
                "namespaces": [["b", "c"]],
                "next-page-token": None,
            },
        }[seen.target]

    with Peer(play_catalog) as catalog:
        settings = {"uri": catalog.url, "warehouse": "a b", "client_id": "me"}
        refusal = client.open_catalog("UNAUTHENTICATED", **settings, client_secret="wrong")
        assert "Who?" in refusal["message"]
        client.open_catalog(**settings, client_secret="a&b=c")
        tokens.append("revoked")
        assert client.list_names()["names"] == ["a", "b\x1fc"]
    assert len(tokens) == 3
