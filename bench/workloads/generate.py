#!/usr/bin/env python3
"""Write a benchmark workload as JSON Lines: generate.py NAME MEGABYTES > file.jsonl

NAME is events, clicks, orders or sparse; NAME.schema.json beside this file describes it.
The output depends on the arguments alone. Event times cover three hours, in order.
"""

import argparse
import json
import random
import sys
from collections.abc import Callable
from datetime import UTC, datetime, timedelta
from typing import Any

Record = dict[str, Any]

START = datetime(2026, 9, 2, 4, tzinfo=UTC)
SPAN = timedelta(hours=3)
ACTIONS = ["view", "click", "scroll", "search", "add_to_cart", "purchase"]
REGIONS = ["ap-northeast-1", "us-east-1", "us-west-2", "eu-west-1"]
COUNTRIES = ["JP", "US", "DE", "BR", "IN", "FR", "GB", "KR", "MX", "ZA"]
VOCABULARY = "red blue linen oak lamp desk mug chair café naïve 東京 größe rug shelf sale"
WORDS = VOCABULARY.split()
AGENTS = [
    f"Mozilla/5.0 ({system}) AppleWebKit/537.36 Chrome/{version}.0"
    for system in ("Windows NT 10.0; Win64", "Macintosh", "Linux; Android 15", "X11; Linux")
    for version in range(140, 152)
]
SEPARATORS = [" ", " ", "\n", "\t", "\\", '" "']
SPARSE_COLUMNS = [
    (f"{stem}_{number}", kind)
    for number in range(40)
    for stem, kind in (
        ("n", "integer"),
        ("reading_celsius", "number"),
        ("label", "string"),
        ("is_enabled", "boolean"),
        ("custom_attribute_text", "string"),
    )
][:199]


def skewed(rng: random.Random, count: int) -> int:
    """An index below count, small ones far more often, as with users and pages."""
    return int(count * rng.random() ** 3)


def events(rng: random.Random, time: str) -> Record:
    """About 1 KB, nearly all of it one padding string."""
    return {
        "event_time": time,
        "user_id": f"user-{rng.randrange(1000)}",
        "action": rng.choice(ACTIONS),
        "region": rng.choice(REGIONS),
        "latency_ms": rng.randrange(1, 500),
        "payload": "x" * 900,
    }


def clicks(rng: random.Random, time: str) -> Record:
    """About 360 bytes, flat, with absent keys, nulls, escapes and non-ASCII text."""
    user = skewed(rng, 500_000)
    record: Record = {
        "event_time": time,
        "event_id": f"{rng.getrandbits(128):032x}",
        "user_id": f"user-{user}",
        "session": user * 7919 + rng.randrange(4),
        "action": ACTIONS[skewed(rng, len(ACTIONS))],
        "country": COUNTRIES[user % len(COUNTRIES)],
        "url": f"https://shop.example/p/{skewed(rng, 20_000)}?ref={rng.choice(WORDS)}",
        "user_agent": AGENTS[user % len(AGENTS)],
        "latency_ms": int(rng.lognormvariate(4, 1)),
        "price": round(rng.uniform(1, 500), 2) if rng.random() < 0.3 else None,
        "scroll_depth": round(rng.random(), 4),
        "logged_in": user % 3 != 0,
    }
    if rng.random() < 0.2:
        record["query"] = f'"{rng.choice(WORDS)}" {rng.choice(WORDS)}'
    return record


def orders(rng: random.Random, time: str) -> Record:
    """About 460 bytes, with structs, a list of structs and a list of strings."""
    customer = skewed(rng, 200_000)
    return {
        "event_time": time,
        "order_id": rng.getrandbits(53),
        "customer": {
            "id": customer,
            "email": f"c{customer}@mail.example",
            "address": {"country": COUNTRIES[customer % 10], "zip": f"{customer % 99_999:05d}"},
        },
        "items": [
            {
                "sku": f"SKU-{skewed(rng, 50_000):06d}",
                "title": " ".join(rng.choices(WORDS, k=3)),
                "quantity": 1 + skewed(rng, 5),
                "price": round(rng.uniform(1, 200), 2),
            }
            for _ in range(rng.randrange(1, 7))
        ],
        "coupons": rng.sample(WORDS, skewed(rng, 3)),
        "paid": rng.random() < 0.95,
    }


def sparse_value(rng: random.Random, kind: str) -> Any:
    if kind == "integer":
        return int(rng.lognormvariate(6, 3)) * rng.choice((1, 1, 1, -1))
    if kind == "number":
        return round(rng.gauss(20, 50), rng.randrange(1, 7))
    if kind == "boolean":
        return rng.random() < 0.5
    return rng.choice(SEPARATORS).join(rng.choices(WORDS, k=rng.randrange(1, 5)))


def sparse(rng: random.Random, time: str) -> Record:
    """About 640 bytes: some 20 of 200 columns, in any order, with spaces and many escapes."""
    members: list[tuple[str, Any]] = [("event_time", time)]
    for name, kind in rng.sample(SPARSE_COLUMNS, rng.randrange(10, 31)):
        members.append((name, sparse_value(rng, kind) if rng.random() < 0.95 else None))
    rng.shuffle(members)
    return dict(members)


WORKLOADS: dict[str, Callable[[random.Random, str], Record]] = {
    "events": events,
    "clicks": clicks,
    "orders": orders,
    "sparse": sparse,
}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("name", choices=WORKLOADS)
    parser.add_argument("megabytes", type=float)
    args = parser.parse_args()
    rng = random.Random(1)
    compact: dict[str, Any] = {"separators": (",", ":"), "ensure_ascii": False}
    style = {} if args.name == "sparse" else compact
    total, written = args.megabytes * 1e6, 0
    while written < total:
        moment = START + SPAN * (written / total)
        time = moment.isoformat(timespec="milliseconds").replace("+00:00", "Z")
        record = WORKLOADS[args.name](rng, time)
        line = json.dumps(record, **style) + "\n"
        written += sys.stdout.buffer.write(line.encode())


if __name__ == "__main__":
    main()
