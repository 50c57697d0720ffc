"""Reaches a table's files from outside: reads them with fastavro, and adds delete files by hand."""

import io
import json
import struct
import time
import uuid
import zlib

import fastavro
import pyarrow as pa
import pyarrow.parquet as pq
from pyiceberg.table.snapshots import Operation, Snapshot, Summary
from pyiceberg.table.update import AddSnapshotUpdate, SetSnapshotRefUpdate
from pyroaring import BitMap

from support.parquet import field_with_id


def read_bytes(table, location):
    with table.io.new_input(location).open() as stream:
        return stream.read()


def write_bytes(table, location, contents):
    with table.io.new_output(location).create(overwrite=True) as stream:
        stream.write(contents)


def read_avro(table, location):
    """Returns the records, the schema and the other attributes of the header."""
    reader = fastavro.reader(io.BytesIO(read_bytes(table, location)))
    header = {key: value for key, value in reader.metadata.items() if not key.startswith("avro.")}
    return list(reader), json.loads(reader.metadata["avro.schema"]), header


def write_avro(table, location, records, schema, header, codec="deflate"):
    out = io.BytesIO()
    fastavro.writer(out, schema, records, codec=codec, metadata=dict(header))
    write_bytes(table, location, out.getvalue())
    return out.tell()


def parquet_bytes(rows):
    out = io.BytesIO()
    pq.write_table(rows, out)
    return out.getvalue()


def data_files(table):
    """The live data files as fastavro sees them, oldest first."""
    manifests, _, _ = read_avro(table, table.refresh().current_snapshot().manifest_list)
    return [
        entry["data_file"]
        for manifest in reversed(manifests)
        if manifest["content"] == 0
        for entry in read_avro(table, manifest["manifest_path"])[0]
        if entry["status"] != 2
    ]


def _store_deletes(table, like, suffix, contents, **description):
    path = f"{table.location()}/data/{uuid.uuid4()}.{suffix}"
    write_bytes(table, path, contents)
    described = {"file_path": path, "file_format": suffix.upper(), "partition": like["partition"]}
    return described | {"file_size_in_bytes": len(contents)} | description


def position_deletes(table, *targets):
    """Each target is a data file and its positions. All are in one partition."""
    pairs = sorted((file["file_path"], pos) for file, positions in targets for pos in positions)
    path = field_with_id("file_path", pa.string(), 2147483546, nullable=False)
    pos = field_with_id("pos", pa.int64(), 2147483545, nullable=False)
    rows = pa.table(list(zip(*pairs, strict=True)), schema=pa.schema([path, pos]))
    contents = parquet_bytes(rows)
    return _store_deletes(
        table, targets[0][0], "parquet", contents, content=1, record_count=len(pairs)
    )


def equality_deletes(table, like, **columns):
    """They go in the partition of the data file `like`."""
    schema = table.schema().select(*columns)
    contents = parquet_bytes(pa.table(columns, schema=schema.as_arrow()))
    description = {
        "content": 2,
        "record_count": len(next(iter(columns.values()))),
        "equality_ids": [column.field_id for column in schema.fields],
    }
    return _store_deletes(table, like, "parquet", contents, **description)


def deletion_vector(table, target, positions):
    body = b"\xd1\xd3\x39\x64" + struct.pack("<QI", 1, 0) + BitMap(positions).serialize()
    blob = struct.pack(">I", len(body)) + body + struct.pack(">I", zlib.crc32(body))
    properties = {"referenced-data-file": target["file_path"], "cardinality": str(len(positions))}
    about = {"type": "deletion-vector-v1", "fields": [], "snapshot-id": -1, "sequence-number": -1}
    about |= {"offset": 4, "length": len(blob), "properties": properties}
    footer = json.dumps({"blobs": [about]}).encode()
    contents = b"PFA1" + blob + b"PFA1" + footer + struct.pack("<II", len(footer), 0) + b"PFA1"
    description = {
        "content": 1,
        "record_count": len(positions),
        "referenced_data_file": target["file_path"],
        "content_offset": 4,
        "content_size_in_bytes": len(blob),
    }
    return _store_deletes(table, target, "puffin", contents, **description)


def commit_deletes(table, *files):
    """They take the spec, and the Avro schema, of the table's newest manifest."""
    parent = table.refresh().current_snapshot()
    snapshot_id = uuid.uuid4().int >> 65
    sequence_number = table.metadata.next_sequence_number()
    manifests, list_schema, list_header = read_avro(table, parent.manifest_list)
    _, schema, header = read_avro(table, manifests[0]["manifest_path"])

    path = f"{table.location()}/metadata/{uuid.uuid4()}.avro"
    entries = [{"status": 1, "data_file": file} for file in files]
    listed = manifests[0] | {f"{state}_rows_count": 0 for state in ("existing", "deleted")}
    listed |= {
        "manifest_path": path,
        "manifest_length": write_avro(
            table, path, entries, schema, header | {"content": "deletes"}
        ),
        "content": 1,
        "sequence_number": sequence_number,
        "min_sequence_number": sequence_number,
        "added_snapshot_id": snapshot_id,
        "added_files_count": len(files),
        "existing_files_count": 0,
        "deleted_files_count": 0,
        "added_rows_count": sum(file["record_count"] for file in files),
        "partitions": None,
        "first_row_id": None,
    }
    list_path = f"{table.location()}/metadata/snap-{snapshot_id}.avro"
    write_avro(table, list_path, [listed, *manifests], list_schema, list_header)

    lineage = {}
    if table.format_version >= 3:
        lineage = {"first_row_id": table.metadata.next_row_id, "added_rows": 0}
    snapshot = Snapshot(
        snapshot_id=snapshot_id,
        parent_snapshot_id=parent.snapshot_id,
        sequence_number=sequence_number,
        timestamp_ms=int(time.time() * 1000),
        manifest_list=list_path,
        summary=Summary(Operation.DELETE),
        schema_id=table.schema().schema_id,
        **lineage,
    )
    move = SetSnapshotRefUpdate(ref_name="main", type="branch", snapshot_id=snapshot_id)
    table.catalog.commit_table(table, (), (AddSnapshotUpdate(snapshot=snapshot), move))
    table.refresh()
