"""Holds a server to a workload's ledger, reading only through boto3 and PyIceberg."""

import json
from collections import Counter, defaultdict
from functools import cache
from itertools import pairwise

import pyarrow.parquet as pq
from pyiceberg.manifest import read_manifest_list

from support.streams import read_stream


class BrokenPromiseError(AssertionError):
    pass


def require_none(culprits, what):
    if culprits := list(culprits):
        raise BrokenPromiseError(f"{what}: {culprits[:10]}, {len(culprits)} in all")


def require_once(numbers, required, allowed, where):
    counts = Counter(numbers)
    require_none((number for number in counts if counts[number] > 1), f"doubled in {where}")
    require_none(sorted(set(required) - set(counts)), f"lost from {where}")
    require_none(sorted(set(counts) - set(allowed)), f"never sent, yet in {where}")


def is_broken(data):
    return data.startswith(b"broken")


def number_in(data):
    return int(data.split()[1]) if is_broken(data) else json.loads(data)["id"]


def by_key(work, numbers):
    grouped = defaultdict(list)
    for number in numbers:
        grouped[work.sent[number][0]].append(number)
    return grouped


def check_stream(work):
    """Returns the numbers of the stored records, which is what each channel owes."""
    records = read_stream(work.kinesis, work.name)
    records.sort(key=lambda record: int(record["SequenceNumber"]))
    numbers = [number_in(record["Data"]) for record in records]
    require_once(numbers, work.acknowledged, work.sent, "the stream")
    stored = dict(zip(numbers, records, strict=True))
    require_none(
        (n for n, r in stored.items() if (r["PartitionKey"], r["Data"]) != work.sent[n]),
        "changed in the stream",
    )
    require_none(
        (n for n, (_, given) in work.acknowledged.items() if stored[n]["SequenceNumber"] != given),
        "renumbered in the stream",
    )
    require_none(
        (key for key, own in by_key(work, numbers).items() if own != sorted(own)),
        "reordered in the stream",
    )
    return numbers


def check_dead_letters(work, prefix, broken):
    letters = [letter["rawData"] for letter in work.pipeline.dead_letters(prefix)]
    require_once(map(number_in, letters), broken, broken, f"the dead letters under {prefix}")


def check_bucket(work, good):
    objects = [body.splitlines() for body in work.pipeline.objects().values()]
    numbers = [[number_in(line) for line in lines] for lines in objects]
    require_once((number for each in numbers for number in each), good, good, "the bucket")
    require_none(
        (line for lines in objects for line in lines if line != work.sent[number_in(line)][1]),
        "changed in the bucket",
    )
    # Objects have no order of their own, so each must hold an unbroken run of a key's records.
    following = dict(pair for own in by_key(work, good).values() for pair in pairwise(own))
    runs = (run for each in numbers for run in by_key(work, each).values())
    require_none(
        (pair for run in runs for pair in pairwise(run) if following.get(pair[0]) != pair[1]),
        "reordered in the bucket",
    )


def check_rows(work, table, good):
    rows = table.scan().to_arrow().to_pylist()
    required, allowed = {*good, *work.outside_acknowledged}, {*good, *work.outside_sent}
    require_once((row["id"] for row in rows), required, allowed, "the table")
    for row in rows:
        if row["id"] > 0:
            sent = json.loads(work.sent[row["id"]][1])
            found = {name: value for name, value in row.items() if value is not None}
            found["at"] = row["at"].strftime("%Y-%m-%dT%H:%M:%SZ")
            require_none([row["id"]] if found != sent else [], "changed in the table")


def check_snapshots(work, table, good):
    """Every file of every snapshot reads, and a snapshot holds the start of each key's records."""
    manifests = {}

    @cache
    def ids_in(path):
        return pq.read_table(table.io.new_input(path).open(), columns=["id"])["id"].to_pylist()

    def files_in(manifest):
        if manifest.manifest_path not in manifests:
            entries = manifest.fetch_manifest_entry(table.io)
            manifests[manifest.manifest_path] = [entry.data_file.file_path for entry in entries]
        return manifests[manifest.manifest_path]

    whole = by_key(work, good)
    for snapshot in table.snapshots():
        listed = read_manifest_list(table.io.new_input(snapshot.manifest_list))
        ids = [number for each in listed for path in files_in(each) for number in ids_in(path)]
        where = f"snapshot {snapshot.sequence_number}"
        require_none([where] if len(ids) != int(snapshot.summary["total-records"]) else [], "torn")
        held = by_key(work, sorted(number for number in ids if number > 0))
        require_none(
            (key for key, own in held.items() if own != whole[key][: len(own)]),
            f"doubled or reordered in {where}",
        )


def check_objects(work):
    listed = {item["Key"] for item in work.pipeline.listing("own/")}
    for key, allowed in work.object_bodies.items():
        name = {"Bucket": work.name, "Key": key}
        body = work.s3.get_object(**name)["Body"].read() if key in listed else None
        require_none([key] if body not in allowed else [], "lost or changed among the objects")


def check(work):
    """Raises BrokenPromiseError. The server's disk must be working again."""
    stored = check_stream(work)
    broken = [number for number in stored if is_broken(work.sent[number][1])]
    good = [number for number in stored if not is_broken(work.sent[number][1])]
    work.deliver_to_table()
    work.deliver_to_bucket()
    table = work.table()
    check_rows(work, table, good)
    check_snapshots(work, table, good)
    check_dead_letters(work, "dlq/", broken)
    check_bucket(work, good)
    check_dead_letters(work, "bucket-dlq/", broken)
    check_objects(work)
