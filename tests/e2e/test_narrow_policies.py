"""What is authorised is what is then used, whatever else a request holds."""

import json
from urllib.parse import urlencode

import pyarrow as pa
import pytest
from pyiceberg.exceptions import ForbiddenError

from support.access import User, allow, deny, policy
from support.channels import Pipeline
from support.iceberg import Warehouse
from support.readers import rest_catalog
from support.server import unique

ROWS = pa.table({"id": [1, 2, 3]})
READ_ONLY = "arn:aws:iam::aws:policy/AmazonS3ReadOnlyAccess"


@pytest.fixture(scope="module")
def lake(server):
    lake = Warehouse(server)
    lake.pyiceberg().create_namespace("app")
    return lake


def test_a_stray_policy_arn_meets_no_condition(server):
    user = User(server, allow("iam:*", Condition={"ArnEquals": {"iam:PolicyARN": READ_ONLY}}))
    user.client("iam").attach_user_policy(UserName=user.name, PolicyArn=READ_ONLY)
    form = {"Action": "PutUserPolicy", "UserName": user.name, "PolicyArn": READ_ONLY}
    form |= {"PolicyName": "more", "PolicyDocument": policy(allow("*")), "Version": "2010-05-08"}
    headers = {"Content-Type": "application/x-www-form-urlencoded"}
    reply = server.request("POST", "/", urlencode(form).encode(), headers, "iam", keys=user.keys)
    assert reply.status == 403, reply.body


def test_a_stray_prefix_meets_no_condition(server):
    bucket = unique()
    server.client("s3").create_bucket(Bucket=bucket)
    user = User(server, allow("s3:*", Condition={"StringEquals": {"s3:prefix": "home/"}}))
    user.client("s3").list_objects_v2(Bucket=bucket, Prefix="home/")
    body = b"<prefix>home/</prefix>"
    reply = server.request("DELETE", f"/{bucket}", body, service="s3", keys=user.keys)
    assert reply.status == 403, reply.body


@pytest.mark.parametrize(
    ("statements", "is_allowed"),
    [
        ([allow("s3:*", "BUCKET/t/*")], True),
        ([allow("s3:*"), deny("s3:GetObject", "BUCKET/t2/*")], True),
        ([{"Effect": "Allow", "Action": "s3:*", "NotResource": "BUCKET/other/*"}], True),
        ([allow("s3:*"), {"Effect": "Deny", "Action": "s3:*", "NotResource": "BUCKET/*"}], True),
        ([allow("s3:*"), deny("s3:GetObject", "BUCKET/t/private/*")], False),
        ([allow("s3:*"), deny("s3:GetObject", "BUCKET/*.parquet")], False),
        ([allow("s3:*", ["BUCKET/t/?", "BUCKET/t/metadata/*"])], False),
        ([{"Effect": "Allow", "Action": "s3:*", "NotResource": "BUCKET/t/private/*"}], False),
    ],
)
def test_registering_needs_every_file_in_the_location(server, lake, statements, is_allowed):
    bucket, s3 = unique(), server.client("s3")
    s3.create_bucket(Bucket=bucket)
    model = lake.pyiceberg().create_table(("app", unique("t")), ROWS.schema)
    metadata = json.loads(model.metadata.model_dump_json()) | {"location": f"s3://{bucket}/t"}
    s3.put_object(Bucket=bucket, Key="t/metadata/1.metadata.json", Body=json.dumps(metadata))
    own = json.loads(json.dumps(statements).replace("BUCKET", f"arn:aws:s3:::{bucket}"))
    catalog = rest_catalog(server, lake.arn, keys=User(server, allow("s3tables:*"), *own).keys)
    arguments = ("app", unique("t")), f"s3://{bucket}/t/metadata/1.metadata.json"
    if is_allowed:
        assert catalog.register_table(*arguments).location() == metadata["location"]
    else:
        with pytest.raises(ForbiddenError, match="s3:GetObject"):
            catalog.register_table(*arguments)


def test_widening_is_authorised_on_its_table(server, lake):
    lake.pyiceberg().create_table("app.wide", ROWS.schema)
    table = lake.s3tables.get_table(tableBucketARN=lake.arn, namespace="app", name="wide")
    route = f"/_calve/v1/tables/{lake.name}/app/wide/widen"

    def widen_with(*statements):
        keys = User(server, *statements).keys
        return server.request("POST", route, {"columns": ["id"]}, keys=keys).status

    assert widen_with(allow("*"), deny("*", table["tableARN"])) == 403
    assert widen_with(allow("calve:WidenColumns", table["tableARN"])) == 200


def test_monitoring_does_not_show_destinations(server):
    user = User(server)
    monitoring = "arn:aws:iam::aws:policy/CloudWatchReadOnlyAccess"
    user.iam.attach_user_policy(UserName=user.name, PolicyArn=monitoring)
    for path, expected in (("metrics", 200), ("v1/channels", 200), ("v1/destinations", 403)):
        assert server.request("GET", f"/_calve/{path}", keys=user.keys).status == expected


@pytest.mark.parametrize(("method", "route"), [("POST", "flush"), ("GET", "channels")])
def test_a_named_channel_is_authorised_as_itself(server, method, route):
    channel = Pipeline(server).to_bucket().channel
    only = User(server, allow("calve:*", channel["ChannelARN"]))
    all_but = User(server, allow("calve:*"), deny("calve:*", channel["ChannelARN"]))

    def status(user, query):
        return server.request(method, f"/_calve/v1/{route}{query}", keys=user.keys).status

    named = f"?channel={channel['ChannelId']}"
    assert [status(only, query) for query in (named, "", "?channel=none")] == [200, 403, 403]
    assert [status(all_but, query) for query in (named, "?channel=none")] == [403, 404]
