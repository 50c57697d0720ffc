"""Every row of every API's operation table refuses those whom it should.

The requests are made from the rows' own input rules, as `calve operations` prints them, so a new
operation is covered at once. If its input is refused before the caller is, give the member a value
in `Samples`.
"""

import datetime as dt
import json
import re
from contextlib import ExitStack
from dataclasses import dataclass, field, replace
from itertools import chain
from unittest import mock
from urllib.parse import quote, urlencode
from xml.sax.saxutils import escape

import pytest

from support.access import Role, User, allow, audit_lines, session_keys, trust
from support.channels import NAMESPACE, TABLE, Pipeline
from support.server import ACCOUNT, KEY_ID, SECRET, run_calve

APIS = json.loads(run_calve("operations").stdout)
# These answer anyone, or anyone with keys, by design. A new one needs a reason.
PUBLIC = {"GetHealth", "issueToken", "GetConsole", "GetConsoleFile", "GetSignIn"}
FOR_ANY_CALLER = {"GetStatus", "GetCallerIdentity", "CreateSession", "DescribeSample"}

each_api = pytest.mark.parametrize("api", APIS, ids=lambda api: api["title"])


class Samples:
    """Values for members and path labels, by name, that lead to resources which exist."""

    def __init__(self, server):
        lake = Pipeline(server).to_table()
        name, stream = lake.name, lake.stream_arn
        shard = lake.put([{"id": 1}])[0]["ShardId"]
        iterator = lake.kinesis.get_shard_iterator(
            StreamName=name, ShardId=shard, ShardIteratorType="LATEST"
        )
        consumer = lake.kinesis.register_stream_consumer(StreamARN=stream, ConsumerName="c")
        upload = lake.s3.create_multipart_upload(Bucket=name, Key="sample")
        # These are given even where they are optional: one of several must be.
        self.identifying = {
            "StreamName": name,
            "StreamARN": stream,
            "ConsumerARN": consumer["Consumer"]["ConsumerARN"],
            "UserName": "sample",
            "SchemaName": name,
            "SchemaId": {"SchemaArn": lake.registered["SchemaArn"]},
            "RegistryId": {"RegistryName": "default-registry"},
            "logGroupName": "sample",
            "PartitionKey": "sample",
            "identifier": {"namespace": [NAMESPACE], "name": TABLE},
        }
        self.values = self.identifying | {
            "Bucket": name,
            "uploadId": upload["UploadId"],
            "ShardIterator": iterator["ShardIterator"],
            "NewStartingHashKey": "1",
            "ChannelARN": lake.channel["ChannelARN"],
            "ResourceARN": stream,
            "ResourceArn": lake.registered["SchemaArn"],
            "RoleArn": lake.role.arn,
            "PolicyArn": "arn:aws:iam::aws:policy/ReadOnlyAccess",
            "AccessKeyId": KEY_ID,
            "VersionId": "v1",
            "Versions": "1",
            "resourceArn": lake.warehouse,
            "tableBucketARN": lake.warehouse,
            "prefix": lake.warehouse,
            "warehouse": lake.table().location().removeprefix("s3://"),
            "ns": NAMESPACE,
            "table": TABLE,
            "bucket": name,
        }
        table = {"tableBucketARN": lake.warehouse, "namespace": NAMESPACE, "name": TABLE}
        table_arn = server.client("s3tables").get_table(**table)["tableARN"]
        # What `locate` steps read beyond the rules, by a pattern for the operation's name.
        self.extras = {
            "CreateChannel": lake.bucket_request(),
            "GetTable$|RecordExpiration": {"tableArn": table_arn},
            "getConfig": {"warehouse": lake.warehouse},
        }

    def value(self, name, rule):
        if name in self.values:
            return self.values[name]
        count = max(rule["min"], 1)
        match rule["type"]:
            case "struct":
                members = rule.get("members", {}).items()
                return {
                    key: self.value(key, member)
                    for key, member in members
                    if member["required"] or key in self.identifying
                }
            case "list":
                return [self.value(None, rule["item"])] * count if "item" in rule else []
            case "map":
                return {"sample": "sample"}
            case "string":
                return rule.get("choices", ["sample".ljust(count, "x")])[0]
            case "blob":
                return "e30="
            case "any":
                return {}
            case "boolean":
                return False
        return count

    def input(self, operation):
        members = self.value(None, operation["input"])
        for pattern, extra in self.extras.items():
            if re.search(pattern, operation["name"]):
                members |= extra
        return members


@dataclass
class Request:
    service: str
    method: str = "POST"
    path: str = "/"
    body: bytes = b""
    headers: dict = field(default_factory=dict)


def as_form(value, name=""):
    if isinstance(value, list):
        value = {f"member.{number}": item for number, item in enumerate(value, 1)}
    if not isinstance(value, dict):
        return [(name, value)]
    return [pair for key in value for pair in as_form(value[key], f"{name}.{key}".lstrip("."))]


def as_xml(name, value):
    if isinstance(value, list):
        return "".join(as_xml(name, item) for item in value)
    inner = "".join(map(as_xml, value, value.values())) if isinstance(value, dict) else None
    return f"<{name}>{escape(str(value)) if inner is None else inner}</{name}>"


def routed_request(service, operation, members, samples):
    def label(found):
        rule = operation["input"].get("members", {}).get(found[1], {"type": "string", "min": 0})
        return quote(samples.value(found[1], rule), safe="")

    method = operation["method"]
    path, _, selectors = re.sub(r"{(\w+)\+?}", label, operation["path"]).partition("?")
    query = dict(each.partition("=")[::2] for each in selectors.split("&") if each)
    if service == "s3":
        nested = {key: value for key, value in members.items() if isinstance(value, dict)}
        query |= {key: value for key, value in members.items() if key not in nested}
        body = "".join(map(as_xml, nested, nested.values()))
    elif method in ("POST", "PUT", "PATCH"):
        body = json.dumps(members)
    else:
        query, body = query | members, ""
    if query:
        path += "?" + urlencode(query, doseq=True, quote_via=quote)
    headers = {}
    if "header" in operation:
        headers[operation["header"]] = f"{samples.values['Bucket']}/sample"
    return Request(service, method, path, body.encode(), headers)


def request_for(api, operation, samples):
    service, members = api["signing_name"], samples.input(operation)
    if "path" in operation:
        return routed_request(service, operation, members, samples)
    if "target_prefix" in api:
        headers = {
            "X-Amz-Target": f"{api['target_prefix']}.{operation['name']}",
            "Content-Type": "application/x-amz-json-1.1",
        }
        return Request(service, body=json.dumps(members).encode(), headers=headers)
    form = urlencode([("Action", operation["name"]), *as_form(members)])
    return Request(service, body=form.encode())


class Walk:
    def __init__(self, server):
        self.server = server
        self.samples = Samples(server)

    def requests(self, api):
        rows = [row for row in api["operations"] if not row["public"]]
        assert rows
        return [(row, request_for(api, row, self.samples)) for row in rows]

    def signed(self, request, keys=(KEY_ID, SECRET)):
        parts = (request.method, request.path, request.body, request.headers, request.service)
        return replace(request, headers=self.server.sign(*parts, keys=keys))

    def send(self, request):
        """The reply, and the line that the audit log has for it."""
        parts = (request.method, request.path, request.body, request.headers)
        with ExitStack() as stack:
            paths = [node.data / "audit.jsonl" for node in self.server.nodes]
            audits = [stack.enter_context(path.open()) for path in paths]
            for audit in audits:
                audit.seek(0, 2)
            reply = self.server.request(*parts, service=None)
            lines = [line for line in map(json.loads, chain(*audits)) if "request_id" in line]
        return reply, lines[0] if lines else {}

    def assert_unauthenticated(self, api, spoil, error):
        wrong = {}
        for row, request in self.requests(api):
            reply, line = self.send(spoil(request))
            is_refused = reply.status in (400, 403) and line.get("outcome") == "unauthenticated"
            if not is_refused or not re.search(error, line["error"]):
                wrong[row["name"]] = (reply.status, reply.body)
        assert not wrong, "\n".join(map(str, wrong.items()))


@pytest.fixture(scope="module")
def walk(server):
    return Walk(server)


def test_only_the_expected_operations_are_public():
    rows = [row for api in APIS for row in api["operations"]]
    assert len(rows) > 250
    assert {row["name"] for row in rows if row["public"]} == PUBLIC


@each_api
def test_an_unsigned_request_is_refused(walk, api):
    walk.assert_unauthenticated(api, lambda request: request, "MissingAuthentication|AccessDenied")


@each_api
def test_a_wrong_signature_is_refused(walk, api):
    walk.assert_unauthenticated(api, lambda it: walk.signed(it, (KEY_ID, "wrong")), "Signature")


@each_api
def test_a_stale_date_is_refused(walk, api):
    then = dt.datetime.now(dt.UTC).replace(tzinfo=None) - dt.timedelta(minutes=20)
    with mock.patch("botocore.auth.get_current_datetime", return_value=then):
        walk.assert_unauthenticated(api, walk.signed, "Signature|Skewed")


@each_api
def test_an_expired_token_is_refused(server, walk, api):
    role = Role(server, allow("*"), trusting=trust({"AWS": ACCOUNT}))
    session = server.client("sts").assume_role(
        RoleArn=role.arn, RoleSessionName="old", DurationSeconds=900
    )
    server.advance_clock(901)
    keys = session_keys(session)
    walk.assert_unauthenticated(api, lambda it: walk.signed(it, keys), "ExpiredToken")


@each_api
def test_an_altered_body_is_refused(walk, api):
    wrong = {}
    for row, request in walk.requests(api):
        reply, line = walk.send(replace(walk.signed(request), body=request.body + b" "))
        is_refused = line.get("outcome") == "unauthenticated" or b"SHA256Mismatch" in reply.body
        is_unread = reply.status == 501 and row["streams_body"] and "unsupported" in row
        is_bare = request.method == "HEAD" and reply.status == 400  # Its error has no body.
        if reply.status < 400 or not (is_refused or is_unread or is_bare):
            wrong[row["name"]] = (reply.status, reply.body)
    assert not wrong, "\n".join(map(str, wrong.items()))


@each_api
def test_a_user_with_no_policy_is_denied(server, walk, api):
    user, wrong = User(server), {}
    for row, request in walk.requests(api):
        reply, line = walk.send(walk.signed(request, user.keys))
        if row["name"] in FOR_ANY_CALLER:
            is_right = reply.status == 200
        elif "unsupported" in row:
            is_right = reply.status >= 400 and b"not supported" in reply.body
        elif row["name"] == "DeleteObjects":  # It answers for each key, as on AWS.
            is_right = b"AccessDenied" in reply.body and b"<Deleted>" not in reply.body
        else:
            denial = rf"User: {user.arn} is not authorized to perform: \w+:\w+ on resource: \S"
            is_right = reply.status in (400, 403) and re.match(denial, line.get("message", ""))
        if not is_right:
            wrong[row["name"]] = (reply.status, reply.body)
    assert not wrong, "\n".join(map(str, wrong.items()))
    allowed = audit_lines(server, principal=user.arn, outcome="ok")
    assert {line["operation"] for line in allowed} <= FOR_ANY_CALLER
