"""Who can reach a table and its files: vended keys, OAuth2 tokens and registered tables."""

import base64
import json
from urllib.parse import quote, urlencode

import pyarrow as pa
import pytest
from pyiceberg.catalog import load_catalog
from pyiceberg.exceptions import ForbiddenError, OAuthError

from support.access import Role, User, allow, deny, policy, session_keys, trust
from support.errors import refused
from support.iceberg import Warehouse
from support.readers import duckdb_with_iceberg, rest_catalog
from support.server import unique

ROWS = pa.table({"id": [1, 2, 3]})
READING = ["s3tables:Get*", "s3tables:List*"]
EXCHANGE = "urn:ietf:params:oauth:grant-type:token-exchange"


class Lake(Warehouse):
    """Two tables with rows: app.ours and app.theirs."""

    def __init__(self, server):
        super().__init__(server)
        catalog = self.pyiceberg()
        catalog.create_namespace("app")
        self.ours = catalog.create_table("app.ours", ROWS.schema)
        self.theirs = catalog.create_table("app.theirs", ROWS.schema)
        self.ours.append(ROWS)
        self.theirs.append(ROWS)
        table = self.s3tables.get_table(tableBucketARN=self.arn, namespace="app", name="ours")
        self.our_arn = table["tableARN"]

    def vend(self, keys):
        reply = self.rest("GET", "/namespaces/app/tables/ours/credentials", keys=keys)
        assert reply.status == 200, reply.body
        config = reply.json()["storage-credentials"][0]["config"]
        return tuple(
            config[f"s3.{name}"] for name in ("access-key-id", "secret-access-key", "session-token")
        )

    def with_token(self, token):
        path = f"/iceberg/v1/{quote(self.arn, safe='')}/namespaces"
        headers = {"Authorization": f"Bearer {token}"}
        return self.server.request("GET", path, headers=headers, service=None)


@pytest.fixture(scope="module")
def lake(server):
    return Lake(server)


def split(location):
    bucket, _, key = location.removeprefix("s3://").partition("/")
    return {"Bucket": bucket, "Key": key}


def read_file(server, keys, table):
    return server.client("s3", keys=keys).get_object(**split(table.metadata_location))


def write_file(server, keys, table):
    server.client("s3", keys=keys).put_object(**split(f"{table.location()}/data/x"), Body=b"x")


@pytest.mark.parametrize("action", ["s3:*", "glue:*"])
def test_other_services_rights_give_nothing_on_tables(server, lake, action):
    user = User(server, allow(action))
    with pytest.raises(
        ForbiddenError, match=f"{user.arn} .* s3tables:GetTableBucket .* {lake.arn}"
    ):
        rest_catalog(server, lake.arn, keys=user.keys)
    with refused("AccessDenied", f"s3tables:GetTableData on resource: {lake.our_arn}"):
        read_file(server, user.keys, lake.ours)
    with refused("AccessDenied", "s3tables:PutTableData"):
        write_file(server, user.keys, lake.ours)


@pytest.mark.parametrize("by", ["arn", "name"])
def test_a_reader_of_one_table(server, lake, by):
    named = {"StringEquals": {"s3tables:namespace": "app", "s3tables:tableName": "ours"}}
    one = allow(READING, lake.our_arn) if by == "arn" else allow(READING, Condition=named)
    user = User(server, allow("s3tables:GetTableBucket", lake.arn), one)
    catalog = rest_catalog(server, lake.arn, keys=user.keys)
    table = catalog.load_table("app.ours")
    assert table.scan().to_arrow() == ROWS
    with pytest.raises(ForbiddenError, match="s3tables:UpdateTableMetadataLocation"):
        table.transaction().set_properties(a="b").commit_transaction()
    with pytest.raises(ForbiddenError):
        catalog.load_table("app.theirs")
    with refused("AccessDenied"):
        read_file(server, user.keys, lake.theirs)


def test_vended_keys_are_no_stronger_than_their_caller(server, lake):
    user = User(server, allow(READING))
    keys = lake.vend(user.keys)
    read_file(server, keys, lake.ours)
    with refused("AccessDenied", "s3tables:PutTableData"):
        write_file(server, keys, lake.ours)

    user.set_policy(allow("*"))
    write_file(server, keys, lake.ours)
    with refused("AccessDenied", "good only for the files of"):
        read_file(server, keys, lake.theirs)
    role = Role(server, allow("*"), trusting=trust({"AWS": user.arn}))
    with refused("AccessDenied", "good only for the files of"):
        server.client("sts", keys=keys).assume_role(RoleArn=role.arn, RoleSessionName="up")
    assert lake.rest("GET", "/namespaces/app/tables/ours/credentials", keys=keys).status == 403

    user.set_policy(allow("*"), deny("s3tables:GetTableData"))
    with refused("AccessDenied", "explicit deny"):
        read_file(server, keys, lake.ours)


def test_vended_keys_expire_are_renewed_and_end_with_their_key(server, lake):
    user = User(server, allow(READING))
    keys = lake.vend(user.keys)
    server.advance_clock(3601)
    with refused("ExpiredToken"):
        read_file(server, keys, lake.ours)
    keys = lake.vend(user.keys)
    read_file(server, keys, lake.ours)
    user.delete_key()
    with refused("InvalidToken", "deleted or inactive"):
        read_file(server, keys, lake.ours)


def test_keys_vended_to_a_session_keep_its_limits(server, lake):
    user = User(server, allow("*"))
    role = Role(server, allow("*"), trusting=trust({"AWS": user.arn}))
    session = user.client("sts").assume_role(
        RoleArn=role.arn, RoleSessionName="job", DurationSeconds=900, Policy=policy(allow(READING))
    )
    keys = lake.vend(session_keys(session))
    read_file(server, keys, lake.ours)
    with refused("AccessDenied", "no session policy"):
        write_file(server, keys, lake.ours)
    server.advance_clock(901)
    with refused("ExpiredToken"):
        read_file(server, keys, lake.ours)


def test_registering_gives_no_way_to_other_files(server):
    lake, bucket = Lake(server), unique()
    s3 = server.client("s3")
    s3.create_bucket(Bucket=bucket)
    theirs = json.loads(lake.theirs.metadata.model_dump_json())
    for folder in ("mine", "private"):
        copy = theirs | {"location": f"s3://{bucket}/{folder}"}
        s3.put_object(
            Bucket=bucket, Key=f"{folder}/metadata/1.metadata.json", Body=json.dumps(copy)
        )
    named_mine = {"StringEquals": {"s3tables:tableName": "mine"}}
    user = User(
        server,
        allow("s3tables:GetTableBucket"),
        allow("s3tables:*", Condition=named_mine),
        allow("s3:*", f"arn:aws:s3:::{bucket}/mine/*"),
    )
    catalog = rest_catalog(server, lake.arn, keys=user.keys)
    lake.pyiceberg().drop_table("app.ours")
    for location, action in (
        (lake.theirs.metadata_location, "s3tables:GetTableData"),
        (lake.ours.metadata_location, "s3tables:GetTableData"),
        (f"s3://{bucket}/private/metadata/1.metadata.json", "s3:GetObject"),
    ):
        with pytest.raises(ForbiddenError, match=action):
            catalog.register_table("app.mine", location)

    # Its snapshots name the other table's files, but nothing comes with it that could read them.
    mine = catalog.register_table("app.mine", f"s3://{bucket}/mine/metadata/1.metadata.json")
    assert "s3.session-token" not in mine.io.properties
    with refused("AccessDenied"):
        user.client("s3").get_object(**split(mine.current_snapshot().manifest_list))
    names = {"tableBucketARN": lake.arn, "namespace": "app", "name": "mine"}
    tables = user.client("s3tables")
    token = tables.get_table(**names)["versionToken"]
    with refused("BadRequestException", "was registered from a general purpose bucket"):
        tables.update_table_metadata_location(
            **names, versionToken=token, metadataLocation=lake.theirs.metadata_location
        )
    tables.delete_table(**names)
    assert lake.theirs.refresh().scan().to_arrow() == ROWS


def test_maintenance_neither_copies_nor_deletes_files_that_a_table_only_names(server):
    lake = Lake(server)
    for _ in range(6):
        lake.theirs.append(pa.table({"id": [99]}))
    with lake.ours.transaction() as change, change.update_snapshot().fast_append() as append:
        for task in lake.theirs.scan().plan_files():
            append.append_data_file(task.file)
    for seconds in (0, 30 * 86400, 30 * 86400):
        server.advance_clock(seconds)
        done = server.calve("maintain", f"{lake.name}.app.ours", check=False)
        assert lake.theirs.location() in done.stderr

    s3, ours = server.client("s3"), split(lake.ours.location())["Bucket"]
    keys = [item["Key"] for item in s3.list_objects_v2(Bucket=ours)["Contents"]]
    assert sum(key.endswith(".parquet") for key in keys) == 1
    lake.pyiceberg().purge_table("app.ours")
    assert lake.pyiceberg().load_table("app.theirs").scan().to_arrow().num_rows == 9


def ask_for_token(server, basic=None, **form):
    headers = {"Content-Type": "application/x-www-form-urlencoded"}
    if basic:
        headers["Authorization"] = "Basic " + base64.b64encode(":".join(basic).encode()).decode()
    form.setdefault("grant_type", "client_credentials")
    body = urlencode(form).encode()
    return server.request("POST", "/iceberg/v1/oauth/tokens", body, headers, service=None)


def test_pyiceberg_and_duckdb_sign_in_with_oauth(server, lake):
    user = User(server, allow(READING))
    settings = {"type": "rest", "uri": lake.uri, "warehouse": lake.arn}
    settings["oauth2-server-uri"] = f"{lake.uri}/v1/oauth/tokens"
    catalog = load_catalog("oauth", **settings, credential=":".join(user.keys))
    assert catalog.load_table("app.ours").scan().to_arrow() == ROWS
    with pytest.raises(ForbiddenError, match=user.arn):
        catalog.create_namespace("mine")
    with pytest.raises(OAuthError, match="invalid_client"):
        load_catalog("oauth", **settings, credential=f"{user.keys[0]}:wrong")

    duckdb = duckdb_with_iceberg()
    duckdb.execute(
        f"ATTACH '{lake.arn}' AS lake (TYPE iceberg, ENDPOINT '{lake.uri}',"
        f" CLIENT_ID '{user.keys[0]}', CLIENT_SECRET '{user.keys[1]}')"
    )
    assert duckdb.execute("SELECT sum(id) FROM lake.app.ours").fetchone() == (6,)


def test_a_token_is_exchanged_expires_and_ends_with_its_key(server, lake):
    user = User(server, allow(READING))
    first = ask_for_token(server, user.keys).json()
    assert first["token_type"] == "bearer"
    server.advance_clock(first["expires_in"] - 60)
    renewal = {"grant_type": EXCHANGE, "subject_token": first["access_token"]}
    second = ask_for_token(server, **renewal).json()["access_token"]
    server.advance_clock(120)
    expired = lake.with_token(first["access_token"])
    assert (expired.status, expired.json()["error"]["type"]) == (401, "NotAuthorizedException")
    assert ask_for_token(server, **renewal).status == 401
    assert ask_for_token(server, user.keys, **renewal).status == 200
    assert lake.with_token(second).status == 200
    user.delete_key()
    assert lake.with_token(second).status == 401


def test_what_is_not_a_token(server, lake):
    user = User(server, allow("*"))
    token = ask_for_token(server, user.keys).json()["access_token"]
    for other in (lake.vend(user.keys)[2], token[:-1], "None"):
        assert lake.with_token(other).status == 401
        assert (
            ask_for_token(server, user.keys, grant_type=EXCHANGE, subject_token=other).status == 401
        )
    bearer = {"Authorization": f"Bearer {token}"}
    assert server.request("GET", "/", headers=bearer, service=None).status == 403
    for form, answer in (
        ({}, (401, "invalid_client")),
        ({"client_id": user.keys[0]}, (401, "invalid_client")),
        ({"grant_type": "password"}, (400, "unsupported_grant_type")),
        ({"grant_type": EXCHANGE}, (400, "invalid_request")),
    ):
        reply = ask_for_token(server, **form)
        assert (reply.status, reply.json()["error"]) == answer


def test_strict_aws_has_no_oauth(strict_server):
    assert ask_for_token(strict_server, User(strict_server).keys).status == 403
