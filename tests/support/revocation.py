"""Servers reuse what they have read of keys and policies, and no client may notice."""

from support.access import User, allow, deny, policy
from support.streams import make_stream, stream_arn


def check_that_changes_hold_at_once(changer, taker):
    """Access changes through one server, between puts to another or to the same."""
    root = changer.client("kinesis")
    name = make_stream(root, ShardCount=1)
    arn, user = stream_arn(name), User(changer)
    kinesis = taker.client("kinesis", keys=user.keys)
    grant = policy(allow("kinesis:PutRecord", arn, Principal={"AWS": user.arn}))
    denial = policy(deny("kinesis:PutRecord", arn, Principal="*"))

    def may_put():
        try:
            return bool(kinesis.put_record(StreamName=name, Data=b"x", PartitionKey="key"))
        except kinesis.exceptions.ClientError:
            return False

    def make_again():
        root.delete_stream(StreamName=name)
        root.create_stream(StreamName=name, ShardCount=1)

    for change, is_allowed in [
        (lambda: root.put_resource_policy(ResourceARN=arn, Policy=grant), True),
        (make_again, False),
        (lambda: user.set_policy(allow("kinesis:*")), True),
        (lambda: root.put_resource_policy(ResourceARN=arn, Policy=denial), False),
        (lambda: root.delete_resource_policy(ResourceARN=arn), True),
        (lambda: user.set_policy(deny("kinesis:*")), False),
        (lambda: user.set_policy(allow("kinesis:*")), True),
        (user.delete_key, False),
    ]:
        assert may_put() != is_allowed
        change()
        assert may_put() == is_allowed
