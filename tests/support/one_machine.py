"""The end-to-end tests that are left out when the suite runs against a cluster, and why."""

NO_SERVER = "uses no server, so a cluster would change nothing"
DATA_DIRECTORY = "is about the files in the data directory of a server that runs alone"

LEFT_OUT = {
    "test_convert.py": NO_SERVER,
    "test_credential_chain.py": NO_SERVER,
    "test_docs.py": NO_SERVER,
    "test_http1.py": NO_SERVER,
    "test_http2.py": NO_SERVER,
    "test_http_client.py": NO_SERVER,
    "test_parquet_reader.py": NO_SERVER,
    "test_parquet_writer.py": NO_SERVER,
    "test_record_framing.py": NO_SERVER,
    "test_record_properties.py": NO_SERVER,
    "test_record_schemas.py": NO_SERVER,
    "test_record_values.py": NO_SERVER,
    "test_sigv4.py": NO_SERVER,
    "test_pages.py": "runs the pages' own servers",
    "test_backup.py": DATA_DIRECTORY,
    "test_old_data.py": DATA_DIRECTORY,
    "test_s3_objects.py::test_each_object_is_a_file_in_its_buckets_folder": DATA_DIRECTORY,
    "test_s3_objects.py::test_a_put_that_is_cut_off_leaves_nothing": DATA_DIRECTORY,
    "test_s3_objects.py::test_a_damaged_file_is_an_error_and_not_wrong_bytes": DATA_DIRECTORY,
}


def is_listed(item):
    return item.path.name in LEFT_OUT or f"{item.path.name}::{item.originalname}" in LEFT_OUT
