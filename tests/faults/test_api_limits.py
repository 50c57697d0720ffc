"""The limits on the counts and sizes in a request, each tried from both sides on one server."""

import gzip
import json
from concurrent.futures import ThreadPoolExecutor
from urllib.parse import quote

import pytest
from botocore.exceptions import ClientError

from support.access import allow, policy, session_keys, trust
from support.athena import Lake, QueryError
from support.channels import Pipeline
from support.iceberg import Warehouse
from support.limits import KIB, MIB, Limit, RefusedError, succeeding
from support.paths import BUILD
from support.server import ACCOUNT, Server, unique

MEMORY_BYTES = 256 * MIB


class Clients:
    """A server's clients as attributes. They leave every check to the server."""

    def __init__(self, server):
        self.server = server

    def __getattr__(self, service):
        setattr(self, service, self.server.client(service, parameter_validation=False))
        return getattr(self, service)

    def post(self, path, body, **headers):
        return succeeding(self.server.request("POST", f"/_calve/v1/{path}", body, headers))


def text(length):
    """A new name, or a value, of just this length."""
    return unique().ljust(length, "x")


def padded(document, length):
    """The JSON of a document whose one "PAD" has grown to make it this long."""
    written = document if isinstance(document, str) else json.dumps(document)
    return written.replace("PAD", "x" * (length - len(written) + 3))


# Requests


def send_head(aws, size):
    succeeding(aws.server.request("GET", "/_calve/health", b"", {"X": text(size)}, service=None))


def send_body(aws, size):
    headers = {"X-Amz-Target": "Kinesis_20131202.ListStreams"}
    headers["Content-Type"] = "application/x-amz-json-1.1"
    succeeding(aws.server.request("POST", "/", b"{}".ljust(size), headers, service="kinesis"))


REQUESTS = [
    Limit("Requests: A request's target", 64 * KIB, "431", send_head, slack=200),
    Limit("Requests: A request's body", 16 * MIB, "413", send_body, far=40 * MIB),
]


# Streams and pipelines


def new_stream(aws, **options):
    name = unique()
    aws.kinesis.create_stream(StreamName=name, **{"ShardCount": 1} | options)
    return name


def stream_arn(aws):
    return f"arn:aws:kinesis:us-east-1:{ACCOUNT}:stream/{new_stream(aws)}"


def put(aws, data=b"", key="k", count=1, **stream):
    records = [{"Data": data, "PartitionKey": key}] * count
    aws.kinesis.put_records(StreamName=new_stream(aws, **stream), Records=records)


def put_in_all(aws, size):
    sizes = [MIB] * (size // MIB) + [size % MIB]
    records = [{"Data": bytes(each - 1), "PartitionKey": "k"} for each in sizes if each]
    aws.kinesis.put_records(StreamName=new_stream(aws), Records=records)


def open_shards(aws, count):
    aws.kinesis.delete_stream(StreamName=new_stream(aws, ShardCount=count))


def register_consumers(aws, count):
    arn = stream_arn(aws)
    for _ in range(count):
        aws.kinesis.register_stream_consumer(StreamARN=arn, ConsumerName=unique())


def tag_stream(aws, count):
    aws.kinesis.tag_resource(ResourceARN=stream_arn(aws), Tags={f"k{n}": "" for n in range(count)})


def post_rows(aws, body, **headers):
    aws.post(f"streams/{new_stream(aws)}/records", gzip.compress(body, 1), **headers)


def rows_of(size):
    return (b'{"a":1}'.ljust(KIB - 1) + b"\n") * (size // KIB) + b" " * (size % KIB)


# fmt: off
STREAMS = [
    Limit("Streams: A record's data", MIB, "Validation", lambda aws, n: put(aws, bytes(n))),
    Limit("Streams: Partition key", 256, "Validation", lambda aws, n: put(aws, key="é" * n)),
    Limit("Streams: PutRecords", 500, "Validation", lambda aws, n: put(aws, count=n)),
    Limit("Streams: PutRecords", 10 * MIB, "InvalidArgument", put_in_all, far=11 * MIB),
    Limit("Streams: Open shards", 10_000, "LimitExceeded", open_shards),
    Limit("Streams: Consumers", 20, "LimitExceeded", register_consumers, far=0),
    Limit("Streams: Tags", 50, "LimitExceeded|Validation", tag_stream),
    Limit("Pipelines: A pipeline's name", 56, "56",
          lambda aws, n: aws.post("pipelines", {"name": text(n)})),
    Limit("Pipelines: One request", 100_000, "413", lambda aws, n: post_rows(aws, b"{}\n" * n)),
    Limit("Pipelines: One request", 8 * MIB, "413", lambda aws, n: post_rows(aws, rows_of(n))),
    Limit("Pipelines: One row", MIB, "Row 1",
          lambda aws, n: post_rows(aws, padded({"a": "PAD"}, n).encode()), far=7 * MIB),
    Limit("Pipelines: Idempotency-Key", 255, "255",
          lambda aws, n: post_rows(aws, b"{}", **{"Idempotency-Key": text(n)})),
]
# fmt: on


# Schemas


def new_schema(aws, definition="{}"):
    return aws.glue.create_schema(
        SchemaName=unique(), DataFormat="JSON", Compatibility="NONE", SchemaDefinition=definition
    )


def nest_definition(aws, depth):
    new_schema(aws, '{"items":' * depth + "{}" + "}" * depth)


def annotate_version(aws, count):
    version = new_schema(aws)["SchemaVersionId"]
    for number in range(count):
        pair = {"MetadataKey": f"k{number}", "MetadataValue": "v"}
        aws.glue.put_schema_version_metadata(SchemaVersionId=version, MetadataKeyValue=pair)


def delete_versions(aws, count):
    schema = {"SchemaArn": new_schema(aws)["SchemaArn"]}
    aws.glue.delete_schema_versions(SchemaId=schema, Versions=f"2-{count + 1}")


# fmt: off
SCHEMAS = [
    Limit("Schemas: A definition", 170_000, "170000",
          lambda aws, n: new_schema(aws, padded({"title": "PAD"}, n))),
    Limit("Schemas: A definition", 128, "128", nest_definition),
    Limit("Schemas: Metadata", 10, "LimitExceeded", annotate_version, far=0),
    Limit("Schemas: DeleteSchemaVersions", 25, "25", delete_versions),
]
# fmt: on


# Catalog


def column(number, kind="long", name=None):
    return {"id": number, "name": name or f"c{number}", "required": False, "type": kind}


class Namespace:
    def __init__(self, aws):
        self.lake = Warehouse(aws.server)
        self.name = self.lake.create_namespace()
        self.path = f"/namespaces/{self.name}"

    def post(self, path, body):
        return succeeding(self.lake.rest("POST", path, body)).json()

    def create(self, *columns, name="t"):
        schema = {"type": "struct", "fields": columns or [column(1)]}
        return self.post(f"{self.path}/tables", {"name": name, "schema": schema})

    def commit(self, updates=(), requirements=()):
        self.create()
        self.post(f"{self.path}/tables/t", {"updates": updates, "requirements": requirements})


def nest_columns(aws, depth):
    nested = column(1)
    for number in range(2, depth + 2):
        nested = column(number, {"type": "struct", "fields": [nested]})
    Namespace(aws).create(nested)


def set_property(value):
    return {"action": "set-properties", "updates": {"k": value}}


def transact(aws, count):
    namespace = Namespace(aws)
    changes = []
    for number in range(count):
        if count <= 100:  # A count that is over the limit is refused before any table is sought.
            namespace.create(name=f"t{number}")
        table = {"namespace": [namespace.name], "name": f"t{number}"}
        changes.append({"identifier": table, "requirements": [], "updates": [set_property("v")]})
    succeeding(namespace.lake.rest("POST", "/transactions/commit", {"table-changes": changes}))


def tag_snapshot(aws, count):
    snapshot = {"snapshot-id": 1, "sequence-number": 1, "timestamp-ms": 1}
    snapshot |= {"manifest-list": "s3://unread/1.avro", "summary": {"operation": "append"}}
    tag = {"action": "set-snapshot-ref", "type": "tag", "snapshot-id": 1}
    tags = [tag | {"ref-name": str(number)} for number in range(count)]
    Namespace(aws).commit([{"action": "add-snapshot", "snapshot": snapshot}, *tags])


def describe_namespace(aws, size):
    namespace = Namespace(aws)
    namespace.post(f"{namespace.path}/properties", {"updates": {"k": "x" * (size - 8)}})


def register(aws, members):
    """Registers a compressed metadata file, which has these members too."""
    namespace = Namespace(aws)
    bucket, key = unique(), "t/metadata/v1.metadata.json"
    metadata = namespace.create()["metadata"] | {"location": f"s3://{bucket}/t"}
    whole = json.dumps(metadata)[:-1] + "," + members + "}"
    aws.s3.create_bucket(Bucket=bucket)
    aws.s3.put_object(Bucket=bucket, Key=key, Body=gzip.compress(whole.encode(), 1))
    request = {"name": "registered", "metadata-location": f"s3://{bucket}/{key}"}
    succeeding(namespace.lake.rest("POST", f"{namespace.path}/register", request))


def register_long(aws, size):
    register(aws, '"unknown":' + " " * size + "0")


def register_dense(aws, tree_bytes):
    """Each "{}," is reckoned at 515 bytes."""
    register(aws, '"unknown":[' + "{}," * (tree_bytes // 515) + "0]")


UNCHANGED = {"type": "assert-current-schema-id", "current-schema-id": 0}

# fmt: off
CATALOG = [
    Limit("Catalog: A metadata file", 50 * MIB, "limit", register_long, 100 * MIB, 2 * KIB),
    Limit("Catalog: A metadata file", 8 * MIB, "longer than",
          lambda aws, n: Namespace(aws).commit([set_property("x" * n)]), 15 * MIB, 66 * KIB),
    Limit("Catalog: The same once parsed", 64 * MIB, "once parsed", register_dense,
          1300 * MIB, 100 * KIB),
    Limit("Catalog: Leaf columns", 2000, "2000",
          lambda aws, n: Namespace(aws).create(*map(column, range(1, n + 1)))),
    Limit("Catalog: Leaf columns", 16, "16 deep", nest_columns),
    Limit("Catalog: Leaf columns", 1024, "1024",
          lambda aws, n: Namespace(aws).create(column(1, name=text(n)))),
    Limit("Catalog: Updates", 20_000, "20000",
          lambda aws, n: Namespace(aws).commit([set_property("v")] * n), far=25_000),
    Limit("Catalog: Updates", 20_000, "20000",
          lambda aws, n: Namespace(aws).commit(requirements=[UNCHANGED] * n), far=40_000),
    Limit("Catalog: Updates", 100, "100", transact),
    Limit("Catalog: Branches and tags", 10_000, "branches and tags", tag_snapshot, far=19_000),
    Limit("Catalog: A namespace's properties", 64 * KIB, "65536", describe_namespace),
]
# fmt: on


# S3


def new_bucket(aws):
    name = unique()
    aws.s3.create_bucket(Bucket=name)
    return name


def put_object(aws, **options):
    aws.s3.put_object(Bucket=new_bucket(aws), **{"Key": "k"} | options)


def upload_part(aws, number):
    upload = {"Bucket": new_bucket(aws), "Key": "k"}
    upload["UploadId"] = aws.s3.create_multipart_upload(**upload)["UploadId"]
    aws.s3.upload_part(PartNumber=number, Body=b"x", **upload)


def delete_objects(aws, count):
    keys = [{"Key": str(number)} for number in range(count)]
    aws.s3.delete_objects(Bucket=new_bucket(aws), Delete={"Objects": keys, "Quiet": True})


def send_xml(aws, filling):
    body = b"<Delete><Object><Key>k</Key></Object>" + filling + b"</Delete>"
    succeeding(aws.server.request("POST", f"/{new_bucket(aws)}?delete", body, service="s3"))


# fmt: off
S3 = [
    Limit("S3: Key", 1024, "KeyTooLong", lambda aws, n: put_object(aws, Key=text(n))),
    Limit("S3: Parts of an upload", 10_000, "InvalidArgument", upload_part),
    Limit("S3: User metadata", 2 * KIB, "MetadataTooLarge",
          lambda aws, n: put_object(aws, Metadata={"a": text(n - 1)})),
    Limit("S3: User metadata", 2 * KIB, "MetadataTooLarge",
          lambda aws, n: put_object(aws, ContentDisposition=text(n))),
    Limit("S3: Tags", 10, "InvalidTag",
          lambda aws, n: put_object(aws, Tagging="&".join(f"k{tag}=v" for tag in range(n)))),
    Limit("S3: Keys in a batch", 1000, "InvalidArgument", delete_objects),
    Limit("S3: XML body", 4 * MIB, "MalformedXML",
          lambda aws, n: send_xml(aws, b" " * n), far=15 * MIB, slack=100),
]
# fmt: on


# Access


def new_user(aws):
    return aws.iam.create_user(UserName=unique())["User"]["UserName"]


def new_role(aws):
    trusting = trust({"AWS": f"arn:aws:iam::{ACCOUNT}:root"})
    return aws.iam.create_role(RoleName=unique(), AssumeRolePolicyDocument=trusting)["Role"]["Arn"]


def policy_of(length=200):
    return padded(policy(allow("s3:GetObject", Sid="PAD")), length)


def new_policy(aws, length=200):
    made = aws.iam.create_policy(PolicyName=unique(), PolicyDocument=policy_of(length))
    return made["Policy"]["Arn"]


def narrow_session(aws, length):
    aws.sts.assume_role(RoleArn=new_role(aws), RoleSessionName="s1", Policy=policy_of(length))


def add_inline_policies(aws, count):
    user = new_user(aws)
    for _ in range(count):
        aws.iam.put_user_policy(UserName=user, PolicyName=unique(), PolicyDocument=policy_of())


def attach_policies(aws, count):
    user = new_user(aws)
    for _ in range(count):
        aws.iam.attach_user_policy(UserName=user, PolicyArn=new_policy(aws))


def add_policy_versions(aws, count):
    arn = new_policy(aws)
    for _ in range(count - 1):
        aws.iam.create_policy_version(PolicyArn=arn, PolicyDocument=policy_of())


def add_keys(aws, count):
    user = new_user(aws)
    for _ in range(count):
        aws.iam.create_access_key(UserName=user)


def chain_sessions(aws, hours):
    role = unique()
    trusting = trust({"AWS": f"arn:aws:iam::{ACCOUNT}:root"})
    made = aws.iam.create_role(
        RoleName=role, AssumeRolePolicyDocument=trusting, MaxSessionDuration=12 * 3600
    )
    aws.iam.put_role_policy(RoleName=role, PolicyName="p", PolicyDocument=policy(allow("sts:*")))
    request = {"RoleArn": made["Role"]["Arn"], "RoleSessionName": "s1"}
    chained = aws.server.client("sts", keys=session_keys(aws.sts.assume_role(**request)))
    chained.assume_role(**request, DurationSeconds=hours * 3600)


ACCESS = [
    Limit("Access: A policy;", 20_480, "longer than|Validation", new_policy),
    Limit("Access: A policy;", 2048, "2048", narrow_session),
    Limit("Access: Inline policies", 20, "LimitExceeded", add_inline_policies, far=0),
    Limit("Access: Inline policies", 20, "LimitExceeded", attach_policies, far=0),
    Limit("Access: Versions", 5, "LimitExceeded", add_policy_versions, far=0),
    Limit("Access: Access keys", 2, "LimitExceeded", add_keys, far=0),
    Limit("Access: A session that", 1, "DurationSeconds", chain_sessions),
]


# Monitoring

START = 1_700_000_040


def get_statistics(aws, points):
    span = {"StartTime": START, "EndTime": START + 60 * points, "Period": 60}
    aws.cloudwatch.get_metric_statistics(Namespace="n", MetricName="m", Statistics=["Sum"], **span)


def get_metrics(aws, count):
    stat = {"Metric": {"Namespace": "n", "MetricName": "m"}, "Period": 60, "Stat": "Sum"}
    queries = [{"Id": f"q{number}", "MetricStat": stat} for number in range(count)]
    aws.cloudwatch.get_metric_data(MetricDataQueries=queries, StartTime=START, EndTime=START + 60)


def put_metrics(aws, count):
    data = [{"MetricName": "m", "Value": 1}] * count
    aws.cloudwatch.put_metric_data(Namespace="n", MetricData=data)


def send_form(aws, size):
    body = b"Action=ListMetrics&Ignored=".ljust(size, b"x")
    headers = {"Content-Type": "application/x-www-form-urlencoded"}
    succeeding(aws.server.request("POST", "/", body, headers, service="monitoring"))


def get_status(aws, minutes):
    succeeding(aws.server.request("GET", f"/_calve/v1/status?minutes={minutes}"))


MONITORING = [
    Limit("Monitoring: Pipelines in", 180, "180", get_status),
    Limit("Monitoring: Points", 1440, "InvalidParameterCombination", get_statistics),
    Limit("Monitoring: Queries", 500, "Validation", get_metrics),
    Limit("Monitoring: Queries", 1000, "Validation", put_metrics),
    Limit("Monitoring: A form", 2 * MIB, "TooLarge", send_form, far=15 * MIB),
]


# SQL and direct writing


def query(aws, sql):
    return Lake(aws.server).rows(sql)


def name_tables(aws, count):
    """Only the count is at stake: under the limit the query goes on to miss its first table."""
    try:
        query(aws, "SELECT 1 FROM " + ", ".join(f"t{number}" for number in range(count)))
    except (ClientError, QueryError) as failure:
        if "t0" not in str(failure):
            raise


def load(aws, load_id):
    table = f"{Warehouse(aws.server).name}.db.t"
    done = aws.server.calve("write", table, "--load-id", load_id, input='{"a":1}', check=False)
    if done.returncode:
        raise RefusedError(done.stderr)


def add_destination(aws, name=None, **settings):
    name = name or unique()
    keys = {"access-key-id": "id", "secret-access-key": "secret"}
    settings = {"bucket": "unused", "endpoint": aws.server.url} | keys | settings
    aws.post(f"destinations/{name}", {"settings": settings})


# fmt: off
OTHERS = [
    Limit("SQL: A query's text", 262_144, "262144",
          lambda aws, n: query(aws, padded("SELECT 1 -- PAD", n))),
    Limit("SQL: A query's text", 100, "100",
          lambda aws, n: query(aws, "SELECT " + "(" * n + "1" + ")" * n)),
    Limit("SQL: A query's text", 100, "100 different", name_tables),
    Limit("SQL: A page of results", 8 * MIB, "8 MiB",
          lambda aws, n: query(aws, f"SELECT rpad('x', {n}, 'x')"), 12 * MIB, 300 * KIB),
    Limit("Direct writing: A load's id", 128, "128", lambda aws, n: load(aws, text(n))),
    Limit("Direct writing: Destinations", 128, "128", lambda aws, n: add_destination(aws, text(n))),
    Limit("Direct writing: Destinations", 65_536, "65536",
          lambda aws, n: add_destination(aws, **{"session-token": text(n)})),
]
# fmt: on

LIMITS = REQUESTS + STREAMS + SCHEMAS + CATALOG + S3 + ACCESS + MONITORING + OTHERS


@pytest.fixture(scope="module")
def aws(tmp_path_factory):
    with Server(tmp_path_factory.mktemp("limits"), "--memory", MEMORY_BYTES) as server:
        yield Clients(server)


@pytest.mark.parametrize("limit", LIMITS, ids=str)
def test_a_limit_holds_on_both_sides(aws, limit):
    limit.check(aws)
    assert "san" in BUILD.name or aws.server.peak_memory_bytes() < MEMORY_BYTES


def test_a_page_of_dead_letters(aws):
    pipeline = Pipeline(aws.server).to_table()
    pipeline.put([b"bad"] * 1001)
    pipeline.flush()
    path = f"/_calve/v1/channels/{pipeline.channel['ChannelName']}/dead-letters"
    page = aws.server.request("GET", path).json()
    assert len(page["letters"]) == 1000
    rest = aws.server.request("GET", f"{path}?cursor={quote(page['cursor'], safe='')}").json()
    assert len(rest["letters"]) == 1


def test_a_page_of_objects(aws):
    bucket = new_bucket(aws)
    with ThreadPoolExecutor(4) as pool:
        list(pool.map(lambda n: aws.s3.put_object(Bucket=bucket, Key=f"k{n}"), range(1001)))
    page = aws.s3.list_objects_v2(Bucket=bucket, MaxKeys=100_000)
    assert (page["KeyCount"], page["IsTruncated"]) == (1000, True)
