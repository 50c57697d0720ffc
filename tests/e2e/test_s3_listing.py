"""Every listing, held to a model."""

import itertools

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from support.errors import refused
from support.s3 import keys_of, new_bucket

LETTERS = ["a", "/", "+", "\U0010ffff"]
KEYS = sorted("".join(key) for n in (1, 2, 3, 4) for key in itertools.product(LETTERS, repeat=n))
UPLOAD_KEYS = KEYS[::9]
words = st.lists(st.sampled_from(LETTERS), max_size=2).map("".join)


@pytest.fixture(scope="module")
def s3(server):
    return server.client("s3")


@pytest.fixture(scope="module")
def bucket(s3):
    name = new_bucket(s3)
    for key in KEYS:
        s3.put_object(Bucket=name, Key=key, Body=b"")
    for key in UPLOAD_KEYS * 2:
        s3.create_multipart_upload(Bucket=name, Key=key)
    return name


def model(keys, prefix, delimiter, after):
    """Keys and common prefixes, in order."""
    plain, folded = [], set()
    for key in keys:
        if key.startswith(prefix):
            at = key.find(delimiter, len(prefix)) if delimiter else -1
            if at < 0:
                plain.append(key)
            else:
                folded.add(key[: at + len(delimiter)])
    return sorted(entry for entry in [*plain, *folded] if entry > after)


def entries_of(pages, member, page_size):
    listed = [
        sorted(
            [e["Key"] for e in page.get(member, [])]
            + [p["Prefix"] for p in page.get("CommonPrefixes", [])]
        )
        for page in pages
    ]
    assert all(len(page) == page_size for page in listed[:-1])
    assert len(listed) == 1 or listed[-1]
    return [entry for page in listed for entry in page]


@settings(max_examples=40)
@given(prefix=words, delimiter=words, after=words, page_size=st.sampled_from([3, 50, 1000]))
def test_listings_match_the_model(s3, bucket, prefix, delimiter, after, page_size):
    query = {"Bucket": bucket, "Prefix": prefix, "Delimiter": delimiter}
    expected = model(KEYS, prefix, delimiter, after)
    v1 = s3.get_paginator("list_objects").paginate(**query, Marker=after, MaxKeys=page_size)
    assert entries_of(v1, "Contents", page_size) == expected
    v2 = s3.get_paginator("list_objects_v2").paginate(**query, StartAfter=after, MaxKeys=page_size)
    assert entries_of(v2, "Contents", page_size) == expected

    paginator = s3.get_paginator("list_multipart_uploads")
    uploads = paginator.paginate(**query, KeyMarker=after, MaxUploads=page_size)
    assert entries_of(uploads, "Uploads", page_size) == model(
        UPLOAD_KEYS * 2, prefix, delimiter, after
    )


def test_odd_page_sizes_and_tokens(s3, bucket):
    empty = s3.list_objects_v2(Bucket=bucket, MaxKeys=0)
    assert (empty["KeyCount"], empty["IsTruncated"]) == (0, False)
    with refused("InvalidArgument"):
        s3.list_objects_v2(Bucket=bucket, MaxKeys=-1)
    with refused("InvalidArgument"):
        s3.list_objects_v2(Bucket=bucket, ContinuationToken="made-up")


def test_a_page_of_heavy_entries_is_cut_short(s3):
    bucket, keys = new_bucket(s3), [f"{n:03}" + "k" * 1000 for n in range(220)]
    for key in keys:
        s3.put_object(Bucket=bucket, Key=key, Metadata={"a": "x" * 2000}, CacheControl="y" * 2000)
    assert s3.list_objects_v2(Bucket=bucket)["IsTruncated"]
    assert keys_of(s3, bucket) == keys
