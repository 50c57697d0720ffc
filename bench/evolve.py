"""What an evolving schema costs a channel while the keys stay the same.

Each workload is put in a stream once. Channels then take turns to deliver all of it, from the
oldest record, to a table that already has its columns: with a fixed schema, with the same schema
and leave to evolve, and with every column inferred. The cost is the server's processor time.
"""

import json
import tempfile

from common import WORKLOADS, print_table, schema_path, workload_path
from common.load import process_cpu_seconds
from support.channels import NAMESPACE, Pipeline
from support.server import Server

ROUNDS = 9
MODES = ("fixed", "evolving", "inferred")


def deliver(pipeline: Pipeline, mode: str, rows: int) -> float:
    tags = {"calve:start": "oldest", "calve:table": "shared"}
    tags["calve:schema"] = "fixed" if mode == "fixed" else "evolve"
    request = pipeline.table_request((), table={"TableName": mode}, Tags=tags)
    if mode == "inferred":
        del request["StreamConfigurationList"][0]["RecordConfiguration"]["GSRSchemaARN"]
    before = process_cpu_seconds(pipeline.server.process.pid)
    pipeline.create(request).flush()
    cost = process_cpu_seconds(pipeline.server.process.pid) - before
    if pipeline.progress()["deliveredRows"] != rows:
        raise SystemExit(f"{mode}: not all of {rows} rows arrived: {pipeline.progress()}")
    pipeline.kinesis.delete_channel(ChannelARN=pipeline.channel["ChannelARN"])
    # Without its rows, so that no compaction runs meanwhile.
    pipeline.catalog.load_table((NAMESPACE, mode)).delete()
    return cost


def measure_workload(server: Server, workload: str) -> list[str]:
    path = workload_path(workload)
    with path.open("rb") as lines:
        rows = sum(1 for _ in lines)
    pipeline = Pipeline(server, json.loads(schema_path(workload).read_text()))
    server.calve("put", pipeline.name, path)
    first = {mode: deliver(pipeline, mode, rows) for mode in MODES}
    rounds = [[deliver(pipeline, mode, rows) for mode in MODES] for _ in range(ROUNDS)]
    fixed, *others = (min(costs) for costs in zip(*rounds, strict=True))
    megabytes = path.stat().st_size / 1e6
    figures = [f"{megabytes / cost:,.0f} ({fixed / cost - 1:+.0%})" for cost in others]
    return [
        workload,
        f"{megabytes / fixed:,.0f}",
        *figures,
        f"{megabytes / first['inferred']:,.0f}",
    ]


def main() -> None:
    rows = []
    for workload in WORKLOADS:
        with tempfile.TemporaryDirectory() as folder, Server(folder) as server:
            rows.append(measure_workload(server, workload))
    headings = ["Workload", "Fixed", "Evolving", "Inferred", "While inferring"]
    print_table(headings, rows)
    print("Megabytes of JSON for each second of processor time.")


if __name__ == "__main__":
    main()
