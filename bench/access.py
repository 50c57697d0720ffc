"""What policies cost: puts as a user beside the same puts as the root.

The user has an inline policy with a condition and two managed ones. The two callers take turns on
one server, and the verdict is the median of the rounds' ratios, since a disk's speed drifts.
"""

import os
import statistics
import tempfile

from common import print_table, workload_path
from common.figures import Figure
from common.load import put_load
from support.access import User, allow
from support.server import KEY_ID, SECRET, Server

ROUNDS = int(os.environ.get("CALVE_BENCH_ROUNDS", "9"))
LEAST_RATIO = 0.95


def make_producer(server: Server) -> User:
    local = {"IpAddress": {"aws:SourceIp": "127.0.0.0/8"}}
    user = User(server, allow("kinesis:*", "arn:aws:kinesis:*:*:stream/*", Condition=local))
    for name in ("AmazonKinesisReadOnlyAccess", "AmazonS3TablesReadOnlyAccess"):
        user.iam.attach_user_policy(UserName=user.name, PolicyArn=f"arn:aws:iam::aws:policy/{name}")
    return user


def put_rate(server: Server, keys: tuple[str, str], batch: int) -> float:
    env = {"AWS_ACCESS_KEY_ID": keys[0], "AWS_SECRET_ACCESS_KEY": keys[1]}
    flags = ("--seconds", 1, "--batch", batch)
    return put_load(server, workload_path("events", 10), *flags, env=env).rate


def compare(server: Server, user: User, batch: int) -> list[str]:
    root_keys = (KEY_ID, SECRET)
    rates: dict[tuple[str, str], list[float]] = {root_keys: [], user.keys: []}
    for number in range(ROUNDS):
        for keys in reversed(rates) if number % 2 else rates:
            rates[keys].append(put_rate(server, keys, batch))
    ratios = [ours / root for root, ours in zip(*rates.values(), strict=True)]
    ratio = statistics.median(ratios)
    figure = Figure(f"Puts of {batch} as a user, against the root", ratio, at_least=LEAST_RATIO)
    figure.report()
    return [
        str(batch),
        *(f"{statistics.median(each):,.0f}" for each in rates.values()),
        f"{ratio:.3f}",
        f"{min(ratios):.2f} to {max(ratios):.2f}",
        figure.verdict,
    ]


def main() -> None:
    with tempfile.TemporaryDirectory() as folder, Server(folder) as server:
        user = make_producer(server)
        rows = [compare(server, user, batch) for batch in (500, 1)]
    headings = ["Records a put", "Root, records/s", "User", "Ratio", "Rounds", f"≥ {LEAST_RATIO}"]
    print_table(headings, rows)


if __name__ == "__main__":
    main()
