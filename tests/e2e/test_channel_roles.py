"""A channel may do only what its role allows."""

import pytest

from support.access import Role, User, allow, audit_lines, deny, policy, trust
from support.channels import NAMESPACE, TABLE, Pipeline, event
from support.errors import refused
from support.server import ACCOUNT, REGION, eventually

TABLE_ACTIONS = [
    "s3tables:GetTableBucket",
    "s3tables:GetTable",
    "s3tables:GetTableMetadataLocation",
    "s3tables:GetTableData",
    "s3tables:PutTableData",
    "s3tables:UpdateTableMetadataLocation",
]
LOG_ACTIONS = ["logs:CreateLogGroup", "logs:CreateLogStream", "logs:PutLogEvents"]
WHILE_DELIVERING = [*TABLE_ACTIONS, *LOG_ACTIONS, "s3:PutObject"]
AT_CREATION = [
    "s3tables:CreateNamespace",
    "s3tables:CreateTable",
    "s3tables:TagResource",
    "glue:GetSchemaVersion",
    "s3:ListBucket",
]
LOGGING = {"LoggingConfiguration": {"CloudWatchLogs": {"Enabled": True}}}
UNASSUMABLE = "Unable to assume the service execution role"


def grant_all_but(lake, missing=None):
    actions = [action for action in WHILE_DELIVERING + AT_CREATION if action != missing]
    bucket = lake.bucket["BucketARN"]
    resources = [lake.warehouse, f"{lake.warehouse}/table/*", bucket, f"{bucket}/*"]
    resources += [lake.registered["SchemaArn"], "arn:aws:logs:*:*:log-group:/aws/kinesis/*"]
    lake.role.set_policy(allow(actions, resources))


def assert_paused_for(lake, cause):
    assert lake.try_flush().status != 200
    described = lake.describe()
    assert described["ChannelStatus"] == "ACTIVE"
    assert cause in described["ChannelStatusReason"]


def test_each_permission_taken_away_pauses_delivery_and_nothing_is_lost(server):
    lake = Pipeline(server)
    grant_all_but(lake)
    lake.to_table(**LOGGING)
    for number, action in enumerate(WHILE_DELIVERING):
        grant_all_but(lake, action)
        lake.put([event(number), b"bad"])
        assert_paused_for(lake, f"is not authorized to perform: {action} on resource: arn:")
        assert len(lake.dead_letters()) == number
        assert audit_lines(server, channel=lake.channel["ChannelARN"], action=action)
        if action != "s3:PutObject":  # Dead letters are published after the commit.
            assert lake.ids() == list(range(number))

        grant_all_but(lake)
        lake.flush()
        assert "ChannelStatusReason" not in lake.describe()
        assert lake.ids() == list(range(number + 1))
        assert len(lake.dead_letters()) == number + 1


@pytest.mark.parametrize("action", AT_CREATION + TABLE_ACTIONS)
def test_a_channel_that_lacks_a_permission_from_the_start_fails(server, action):
    lake = Pipeline(server)
    grant_all_but(lake, action)
    described = lake.to_table().describe()
    assert described["ChannelStatus"] == "FAILED"
    assert f"perform: {action} on" in described["ChannelStatusReason"]


def test_delivery_resumes_by_itself(server):
    lake = Pipeline(server).to_bucket(freshness=1)
    lake.role.set_policy(allow("s3:PutObject", f"{lake.bucket['BucketARN']}/elsewhere/*"))
    lake.put([event(1)])
    assert "s3:PutObject" in eventually(lambda: lake.describe().get("ChannelStatusReason"))
    assert lake.objects() == {}
    lake.role.set_policy(allow("s3:PutObject", f"{lake.bucket['BucketARN']}/data/*"))
    assert eventually(lake.lines) == [event(1)]


def test_trust_conditions_and_resource_policies_hold_while_it_runs(server):
    lake = Pipeline(server).to_table()
    lake.put([event(1)])
    lake.role.set_trust(trust({"Service": "firehose.amazonaws.com"}))
    assert_paused_for(lake, "trust policy")
    lake.role.set_trust(trust())

    tables = server.client("s3tables")
    names = {"StringEquals": {"s3tables:namespace": NAMESPACE, "s3tables:tableName": TABLE}}
    veto = deny("s3tables:PutTableData", Principal={"AWS": lake.role.arn}, Condition=names)
    tables.put_table_bucket_policy(tableBucketARN=lake.warehouse, resourcePolicy=policy(veto))
    assert_paused_for(lake, "explicit deny in a resource-based policy")
    tables.delete_table_bucket_policy(tableBucketARN=lake.warehouse)
    lake.flush()
    assert lake.ids() == [1]


def test_the_role_must_trust_the_service_for_this_channel(server):
    lake = Pipeline(server)
    channels = f"arn:aws:kinesis:{REGION}:{ACCOUNT}:channel/*"

    def trusting(account, source):
        conditions = {"StringEquals": {"aws:SourceAccount": account}}
        return trust(Condition=conditions | {"ArnLike": {"aws:SourceArn": source}})

    for document in (
        trust({"AWS": ACCOUNT}),
        trusting("999999999999", channels),
        trusting(ACCOUNT, channels.replace(REGION, "eu-west-1")),
    ):
        lake.role.set_trust(document)
        with refused("ValidationException", UNASSUMABLE):
            lake.to_bucket()
    lake.role.set_trust(trusting(ACCOUNT, channels))
    for arn in (lake.role.arn + "x", lake.role.arn.replace(ACCOUNT, "999999999999")):
        with refused("ValidationException", UNASSUMABLE):
            lake.to_bucket(ServiceExecutionRoleARN=arn)
    assert lake.to_bucket().describe()["ChannelStatus"] == "ACTIVE"


def test_the_creator_must_be_allowed_to_pass_the_role(server):
    lake = Pipeline(server)
    creating = allow(["kinesis:CreateChannel", "kinesis:AssociateStreamsWithChannel"])
    user = User(server, creating, allow("iam:PassRole", Role(server).arn))
    with refused("AccessDeniedException", f"iam:PassRole on resource: {lake.role.arn}"):
        user.client("kinesis").create_channel(**lake.bucket_request())
    to_kinesis = {"StringEquals": {"iam:PassedToService": "kinesis.amazonaws.com"}}
    user.set_policy(creating, allow("iam:PassRole", lake.role.arn, Condition=to_kinesis))
    user.client("kinesis").create_channel(**lake.bucket_request())


@pytest.mark.parametrize("change", [(ACCOUNT, "999999999999"), ("arn:aws:", "arn:aws-cn:")])
def test_another_accounts_resources_are_refused(server, change):
    lake = Pipeline(server)
    for member in ("StreamARN", "GSRSchemaARN", "TableBucketARN"):
        request = lake.table_request()
        source = request["StreamConfigurationList"][0]
        table = request["S3TablesDestinationConfiguration"]["S3TablesConfigurationList"][0]
        (holder,) = (it for it in (source, source["RecordConfiguration"], table) if member in it)
        holder[member] = holder[member].replace(*change)
        with refused("ValidationException", f"{member} must be in the channel's account"):
            lake.create(request)


def test_a_bucket_of_an_unexpected_owner_gets_nothing(server):
    lake = Pipeline(server).to_bucket(storage={"ExpectedBucketOwner": "999999999999"})
    assert lake.describe()["ChannelStatus"] == "FAILED"
    assert "ExpectedBucketOwner" in lake.describe()["ChannelStatusReason"]


def test_no_auth_takes_any_role(start_server):
    lake = Pipeline(start_server("--no-auth"))
    lake.to_table(ServiceExecutionRoleARN=f"arn:aws:iam::{ACCOUNT}:role/none").put([event(1)])
    lake.flush()
    assert lake.ids() == [1]
