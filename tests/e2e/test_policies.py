"""The policy language, and the policies of streams, buckets and tables."""

import json

import pytest

from support.access import User, allow, deny, policy
from support.errors import refused
from support.iceberg import Warehouse
from support.revocation import check_that_changes_hold_at_once
from support.server import ACCOUNT, REGION, unique

STREAMS = f"arn:aws:kinesis:{REGION}:{ACCOUNT}:stream/"
PUT = "kinesis:PutRecord"


@pytest.fixture(scope="module")
def tagged_user(server):
    server.client("kinesis").create_stream(StreamName="red-1", Tags={"team": "red"})
    user = User(server)
    user.iam.tag_user(UserName=user.name, Tags=[{"Key": "team", "Value": "red"}])
    user.iam.tag_user(UserName=user.name, Tags=[{"Key": "wild", "Value": "*"}])
    return user


def can_put(user, stream="red-1"):
    body = {"StreamName": stream, "PartitionKey": "k", "Data": "e30="}
    target = {"X-Amz-Target": "Kinesis_20131202.PutRecord"}
    reply = user.server.request("POST", "/", body, target, "kinesis", keys=user.keys)
    denial = f"User: {user.arn} is not authorized to perform: {PUT} on resource: {STREAMS}{stream} "
    assert reply.status == 200 or denial in reply.body.decode(), reply.body
    return reply.status == 200


@pytest.mark.parametrize(
    ("statements", "expected"),
    [
        ([allow(PUT, STREAMS + "red-1")], True),
        ([allow("KINESIS:put?ecord", STREAMS + "r*-?")], True),
        ([allow(PUT, STREAMS + "RED-1")], False),
        ([allow(PUT, STREAMS + "red")], False),
        ([allow(["kinesis:PutRecords", "kinesis:Get*", "s3:UploadPart"])], False),
        ([allow("*"), deny(PUT, STREAMS + "red-*")], False),
        ([deny(PUT, STREAMS + "blue-*"), allow("*")], True),
        ([{"Effect": "Allow", "NotAction": "kinesis:Delete*", "Resource": "*"}], True),
        ([{"Effect": "Allow", "NotAction": "kinesis:Put*", "Resource": "*"}], False),
        ([{"Effect": "Allow", "Action": "*", "NotResource": STREAMS + "red-1"}], False),
        ([allow("*"), {"Effect": "Deny", "Action": "*", "NotResource": STREAMS + "blue"}], False),
        ([allow(PUT, STREAMS + "${aws:PrincipalTag/team}-*")], True),
        ([allow(PUT, STREAMS + "${aws:PrincipalTag/wild}")], False),
        ([allow(PUT, STREAMS + "${aws:PrincipalTag/absent}*")], False),
        ([allow(PUT, STREAMS + "${aws:PrincipalTag/absent, 'red'}-1")], True),
    ],
)
def test_statements(tagged_user, statements, expected):
    tagged_user.set_policy(*statements)
    assert can_put(tagged_user) == expected


@pytest.mark.parametrize(
    ("operator", "key", "holding", "failing"),
    [
        ("StringEquals", "aws:ResourceTag/team", "${aws:PrincipalTag/team}", "Red"),
        ("StringEquals", "AWS:requestedregion", ["eu-west-1", REGION], "us-*"),
        ("StringNotEquals", "aws:PrincipalType", "Account", ["Account", "User"]),
        ("StringEqualsIgnoreCase", "aws:PrincipalTag/team", "RED", "blue"),
        ("StringLike", "aws:userid", "AIDA*", "AROA*"),
        ("StringNotLike", "aws:username", "admin*", "user*"),
        ("StringEqualsIfExists", "aws:PrincipalTag/team", "red", "blue"),
        ("ForAnyValue:StringEquals", "aws:PrincipalAccount", ACCOUNT, "0"),
        ("ArnLike", "aws:PrincipalArn", "arn:aws:iam::*:user/*", "arn:aws:iam::*:role/*"),
        ("NumericGreaterThan", "aws:EpochTime", 1_000_000_000, "9000000000"),
        ("DateLessThan", "aws:CurrentTime", "2200-01-01T00:00:00Z", "2020-01-01"),
        ("Bool", "aws:SecureTransport", False, "true"),
        ("IpAddress", "aws:SourceIp", "127.0.0.0/9", ["127.128.0.0/9", "2001:db8::/32"]),
        ("NotIpAddress", "aws:SourceIp", "10.0.0.0/8", "127.0.0.1"),
        ("Null", "aws:SourceVpc", "true", "false"),
    ],
)
def test_conditions(tagged_user, operator, key, holding, failing):
    tagged_user.set_policy(allow(PUT, Condition={operator: {key: holding}}))
    assert can_put(tagged_user)
    tagged_user.set_policy(allow(PUT, Condition={operator: {key: failing}}))
    assert not can_put(tagged_user)


@pytest.mark.parametrize(
    ("operator", "expected"),
    [("StringEquals", False), ("StringNotEquals", True), ("StringEqualsIfExists", True)],
)
def test_a_condition_on_an_absent_key(tagged_user, operator, expected):
    tagged_user.set_policy(allow(PUT, Condition={operator: {"aws:ResourceTag/absent": "x"}}))
    assert can_put(tagged_user) == expected


@pytest.mark.parametrize(
    ("document", "cause"),
    [
        ("{", "line 1"),
        ("[]", "JSON object"),
        ('{"Statement": [], "Statement": []}', "duplicate"),
        (policy(), "no Statement"),
        (policy(allow(PUT)).replace("2012", "2013"), "Version"),
        (policy(allow(PUT, Effect="Permit")), "Effect"),
        (policy(allow(PUT, NotAction=PUT)), "either Action or NotAction"),
        (policy(allow("PutRecord")), "service:Action"),
        (policy(allow([])), "empty"),
        (policy(allow(PUT, "red-1")), "must be an ARN"),
        (policy(allow(PUT, STREAMS + "${aws:username")), "${"),
        (policy(allow(PUT, Principal="*")), "'Principal'"),
        (policy(allow(PUT, Conditions={})), "'Conditions'"),
        (policy(deny(PUT, Condition={"BinaryEquals": {"aws:userid": "QQ=="}})), "'BinaryEquals'"),
        (policy(deny(PUT, Condition={"Null": {"aws:RequestTag/a": True}})), "'aws:RequestTag/a'"),
        (policy(deny(PUT, Condition={"IpAddress": {"aws:SourceIp": "::/129"}})), "cannot compare"),
        (policy(allow(PUT, Sid="s" * 21000)), "longer than"),
    ],
    ids=lambda value: value[-24:],
)
def test_a_policy_that_cannot_be_evaluated_is_not_stored(tagged_user, document, cause):
    names = {"UserName": tagged_user.name, "PolicyName": "bad"}
    with refused("MalformedPolicyDocument", cause, 400):
        tagged_user.iam.put_user_policy(**names, PolicyDocument=document)
    with refused("NoSuchEntity"):
        tagged_user.iam.get_user_policy(**names)


class StreamPolicy:
    service, denied, malformed = "kinesis", "AccessDeniedException", "InvalidArgumentException"

    def __init__(self, server):
        self.root, self.name = server.client("kinesis"), unique()
        self.arn = STREAMS + self.name

    def create(self):
        self.root.create_stream(StreamName=self.name)

    def delete(self):
        self.root.delete_stream(StreamName=self.name)

    def use(self, client):
        client.describe_stream_summary(StreamName=self.name)

    def put(self, document):
        self.root.put_resource_policy(ResourceARN=self.arn, Policy=document)

    def get(self):
        return self.root.get_resource_policy(ResourceARN=self.arn)["Policy"]

    def remove(self):
        self.root.delete_resource_policy(ResourceARN=self.arn)

    def assert_absent(self):
        assert self.get() == "{}"


class BucketPolicy:
    service, denied, malformed = "s3", "AccessDenied", "MalformedPolicy"

    def __init__(self, server):
        self.root, self.name = server.client("s3"), unique()
        self.arn = f"arn:aws:s3:::{self.name}/*"

    def create(self):
        self.root.create_bucket(Bucket=self.name)

    def delete(self):
        self.root.delete_bucket(Bucket=self.name)

    def use(self, client):
        client.delete_object(Bucket=self.name, Key="k")

    def put(self, document):
        self.root.put_bucket_policy(Bucket=self.name, Policy=document)

    def get(self):
        return self.root.get_bucket_policy(Bucket=self.name)["Policy"]

    def remove(self):
        self.root.delete_bucket_policy(Bucket=self.name)

    def assert_absent(self):
        with refused("NoSuchBucketPolicy", status=404):
            self.get()


class TableBucketPolicy:
    service, denied, malformed = "s3tables", "AccessDeniedException", "BadRequestException"

    def __init__(self, server):
        self.root, self.name = server.client("s3tables"), unique()

    def create(self):
        self.arn = self.root.create_table_bucket(name=self.name)["arn"]

    def delete(self):
        self.root.delete_table_bucket(tableBucketARN=self.arn)

    def use(self, client):
        client.list_tables(tableBucketARN=self.arn)

    def put(self, document):
        self.root.put_table_bucket_policy(tableBucketARN=self.arn, resourcePolicy=document)

    def get(self):
        return self.root.get_table_bucket_policy(tableBucketARN=self.arn)["resourcePolicy"]

    def remove(self):
        self.root.delete_table_bucket_policy(tableBucketARN=self.arn)

    def assert_absent(self):
        with refused("NotFoundException", "policy does not exist", 404):
            self.get()


class TablePolicy(TableBucketPolicy):
    def __init__(self, server):
        lake = Warehouse(server)
        self.root = lake.s3tables
        self.names = {"tableBucketARN": lake.arn, "namespace": lake.create_namespace(), "name": "t"}

    def create(self):
        self.arn = self.root.create_table(**self.names, format="ICEBERG")["tableARN"]

    def delete(self):
        self.root.delete_table(**self.names)

    def use(self, client):
        client.get_table(**self.names)

    def put(self, document):
        self.root.put_table_policy(**self.names, resourcePolicy=document)

    def get(self):
        return self.root.get_table_policy(**self.names)["resourcePolicy"]

    def remove(self):
        self.root.delete_table_policy(**self.names)


@pytest.fixture(params=[StreamPolicy, BucketPolicy, TableBucketPolicy, TablePolicy])
def resource(request, server):
    made = request.param(server)
    made.create()
    return made


def test_a_resource_policy_grants_and_denies(server, resource):
    friend, stranger = User(server), User(server)
    as_friend, as_stranger = friend.client(resource.service), stranger.client(resource.service)
    everything = f"{resource.service}:*"
    document = policy(allow(everything, resource.arn, Principal={"AWS": [friend.arn, ACCOUNT]}))
    resource.put(document)
    assert json.loads(resource.get()) == json.loads(document)
    resource.use(as_friend)
    with refused(resource.denied, "no identity-based policy"):
        resource.use(as_stranger)

    stranger.set_policy(allow("*"))
    resource.put(policy(deny(everything, "*", Principal="*")))
    for client in (as_stranger, resource.root):
        with refused(resource.denied, "explicit deny in a resource-based policy"):
            resource.use(client)
    resource.remove()  # The root is never locked out of this.
    resource.assert_absent()
    resource.use(as_stranger)


def test_a_policy_goes_with_its_resource(server, resource):
    resource.put(policy(allow(f"{resource.service}:*", Principal={"AWS": User(server).arn})))
    resource.delete()
    with pytest.raises(Exception, match=r"NotFound|NoSuchBucket\b"):
        resource.put(policy(deny(f"{resource.service}:*", Principal="*")))
    resource.create()
    resource.assert_absent()


def test_a_public_policy_is_refused(resource):
    everything = f"{resource.service}:*"
    for more in (
        {"Principal": "*"},
        {"Principal": {"AWS": ["*"]}, "Condition": {"Bool": {"aws:SecureTransport": "true"}}},
        {"Principal": "*", "Condition": {"StringLike": {"aws:PrincipalArn": "arn:aws:iam::*"}}},
        {"NotPrincipal": {"AWS": ACCOUNT}},
    ):
        with refused(resource.malformed, "public policies are refused"):
            resource.put(policy(allow(everything, **more)))
    with refused(resource.malformed, "does not apply"):
        resource.put(policy(allow("iam:*", Principal={"AWS": ACCOUNT})))
    resource.assert_absent()
    ours = {"StringEquals": {"aws:PrincipalAccount": ACCOUNT}}
    resource.put(policy(allow(everything, Principal="*", Condition=ours)))


def test_another_spelling_of_an_arn_does_not_slip_past_a_deny(server, tagged_user):
    lake = Warehouse(server)
    schema = server.client("glue").create_registry(RegistryName=unique())["RegistryArn"]
    tagged_user.set_policy(allow("*"), deny("*", [STREAMS + "red-1", lake.arn, schema]))

    def respelled(arn):
        return arn.replace("arn:aws:", "arn:aws-cn:")

    with refused("ResourceNotFoundException"):
        tagged_user.client("kinesis").list_shards(StreamARN=respelled(STREAMS + "red-1"))
    with refused("AccessDeniedException"):
        tagged_user.client("s3tables").list_tables(tableBucketARN=respelled(lake.arn))
    with pytest.raises(Exception, match="AccessDenied|EntityNotFound"):
        tagged_user.client("glue").get_registry(RegistryId={"RegistryArn": respelled(schema)})
    tagged_user.set_policy(allow("iam:*"), deny("iam:*", tagged_user.arn))
    with refused("AccessDenied", "explicit deny"):
        tagged_user.client("iam").get_user(UserName=tagged_user.name.upper())


def test_a_change_of_access_holds_at_once_for_puts(server):
    check_that_changes_hold_at_once(changer=server, taker=server)
