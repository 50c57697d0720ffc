"""Every row of docs/limits.md has a test, or a reason why it has none."""

import re

from faults import test_api_limits, test_file_limits
from support.limits import find_row, page_rows
from support.paths import ROOT

TRIED_ON_BOTH_SIDES = test_api_limits.LIMITS + test_file_limits.LIMITS

# By the start of the row's name: the tests that meet the limit, often with a flag that lowers it.
TRIED_ELSEWHERE = {
    "Quotas: streams": "e2e/test_kinesis_streams.py::test_quotas",
    "Quotas: shards": "e2e/test_kinesis_streams.py::test_quotas",
    "Quotas: consumers": "e2e/test_kinesis_consumers.py::test_the_life_of_consumers",
    "Quotas: s3-channels": "e2e/test_channel_lifecycle.py::test_conflicts",
    "Quotas: buckets": "e2e/test_s3_objects.py::test_the_bucket_quota_holds",
    "Quotas: table-buckets": "e2e/test_s3tables.py::test_quotas",
    "Quotas: namespaces": "e2e/test_s3tables.py::test_quotas",
    "Quotas: registries": "faults/test_limits.py::test_the_quotas_of_the_registry",
    "Quotas: custom-metrics": "faults/test_limits.py::test_custom_metrics",
    "Requests: Connections": "e2e/test_http1.py::test_the_limit_on_connections",
    "Requests: A JSON": "faults/test_limits.py::test_a_decoded_body_just_under",
    "Requests: Time to send": "e2e/test_http1.py::test_slow_clients_are_timed_out",
    "Requests: A body or a response": "e2e/test_http1.py::test_slow_clients_are_timed_out",
    "Requests: An idle": "e2e/test_http1.py::test_slow_clients_are_timed_out",
    "Requests: Waiting": "e2e/test_http1.py::test_requests_wait_for_memory",
    "Streams: NextToken": "e2e/test_kinesis_shards.py::test_shard_filters_and_tokens",
    "Streams: UpdateShardCount": "e2e/test_kinesis_shards.py::test_refusals_change_nothing",
    "Streams: A CBOR": "faults/test_limits.py::test_bodies_far_over_a_limit",
    "Streams: Writes": "e2e/test_kinesis_records.py::test_strict_shards_throttle",
    "Streams: Reads": "e2e/test_kinesis_records.py::test_strict_shards_throttle",
    "Streams: Control": "e2e/test_kinesis_streams.py::test_strict_control_calls_are_paced",
    "Streams: On-demand": "e2e/test_kinesis_streams.py::test_quotas",
    "Streams: Mode": "e2e/test_kinesis_streams.py::test_strict_mode_switches",
    "Streams: Splitting": "e2e/test_kinesis_streams.py::test_strict_mode_switches",
    "Streams: Hot shards": "e2e/test_kinesis_shards.py::test_hot_shards_are_halved_up_to",
    "Streams: Warm": "e2e/test_kinesis_streams.py::test_strict_mode_switches",
    "Streams: A second": "e2e/test_kinesis_consumers.py::test_strict_subscriptions_take_over",
    "Records: A record after": "faults/test_delivery_memory.py::test_records_that_unpack",
    "Records: JSON nesting": "e2e/test_record_framing.py::test_nesting_is_limited",
    "Records: Elements": "e2e/test_record_framing.py::test_small_text_cannot_make_a_huge_batch",
    "Records: Schema nesting": "unit/format/column/schema_test.c::limits_nesting",
    "Records: Unknown keys": "e2e/test_record_values.py::test_keys_that_are_data_are_counted",
    "Outside sources: A setting": "e2e/test_source_settings.py::test_the_longest_setting",
    "Outside sources: Partitions": "interop/test_kinesis_source.py::test_a_stream_may_list_10000",
    "Outside sources: Silence": "interop/test_kafka.py::test_silence_pauses_the_channel",
    "Outside sources: One Kafka batch": "interop/test_kafka.py::test_a_batch_over_64_mib",
    "Outside sources: One Kafka fetch": "interop/test_kafka.py::test_a_backlog_that_unpacks",
    "Outside sources: Kinesis reads": "interop/test_kinesis_source.py::test_a_shard_is_read_at",
    "Pipelines: A page": "faults/test_api_limits.py::test_a_page_of_dead_letters",
    "Pipelines: One commit": "e2e/test_pipelines.py::test_racing_replays_of_many_letters",
    "Pipelines: --strict-aws": "faults/test_limits.py::test_strict_aws_has_no_pipelines",
    "Schemas: Registries": "faults/test_limits.py::test_the_quotas_of_the_registry",
    "Schemas: One comparison": "e2e/test_registry.py::test_schemas_built_to_explode",
    "Catalog: Table buckets": "e2e/test_s3tables.py::test_quotas",
    "S3: One put": "e2e/test_s3_objects.py::test_a_put_over_the_limit",
    "S3: One copy": "faults/test_limits.py::test_one_request_copies_5_gib",
    "S3: Each part": "e2e/test_s3_multipart.py::test_a_refused_completion",
    "S3: A page": "faults/test_api_limits.py::test_a_page_of_objects",
    "S3: Free disk": "faults/test_full_disk.py::test_uploads_leave_room",
    "S3: Downloads": "faults/test_object_faults.py::test_stalled_downloads",
    "Maintenance: Tables that": "e2e/test_compaction.py::test_a_version_1_table_is_skipped",
    "SQL: Queries running": "e2e/test_sql_confinement.py::test_the_queue_outlasts_a_restart",
    "SQL: A query's time": "e2e/test_sql_confinement.py::test_the_limit_on_time",
    "SQL: A query's memory": "e2e/test_sql_confinement.py::test_five_million_rows",
    "SQL: Files under": "faults/test_limits.py::test_files_under_an_external_table",
    "SQL: History": "faults/test_limits.py::test_queries_are_forgotten",
    "Monitoring: Series": "faults/test_limits.py::test_custom_metrics",
    "Monitoring: A log stream": "e2e/test_cloudwatch_logs.py::test_old_events_expire",
    "Monitoring: A log event": "faults/test_limits.py::test_log_events_are_cut",
    "Monitoring: Log events waiting": "faults/test_limits.py::test_each_log_event_of_a_flood",
    "Iceberg files: Equality": "e2e/test_table_scanning.py::test_more_equality_deletes",
    "Console: A stream's": "e2e/test_console_routes.py::test_large_and_packed_records",
    "Console: A table's": "e2e/test_console_routes.py::test_a_sample_of_rows_is_bounded",
    "Console: Snapshots": "e2e/test_console_routes.py::test_the_last_written_partitions",
    "Console: Dead letters": "console/test_questions.py::test_more_dead_letters_than_are_read",
    "Console: A sample": "e2e/test_console_routes.py::test_a_sample_has_a_limit",
    "Console: --strict-aws": "console/test_access.py::test_under_strict_aws",
}

NO_EDGE = "describes how work is divided, and refuses nothing"
UNTRIED = {
    "Console: Browser": "CI has only Chromium",
    "Outside sources: Nodes": NO_EDGE,
    "S3: An object": "needs a store with 312 GiB free",
    "S3: Scratch space": NO_EDGE,
    "Maintenance: Rewrites": NO_EDGE,
    "Maintenance: Files sorted": NO_EDGE,
    "Maintenance: Memory of file": NO_EDGE,
    "Direct writing: Input in one": NO_EDGE,
    "Direct writing: Input held": NO_EDGE,
}


def test_every_row_is_accounted_for():
    rows = page_rows()
    starts = [limit.row for limit in TRIED_ON_BOTH_SIDES] + [*TRIED_ELSEWHERE, *UNTRIED]
    assert rows.keys() - {find_row(rows, start) for start in starts} == set()


def test_the_figures_tried_are_those_on_the_page():
    rows = page_rows()
    for limit in TRIED_ON_BOTH_SIDES:
        assert limit.is_stated_in(rows[find_row(rows, limit.row)]), str(limit)


def test_the_tests_named_exist():
    for test in TRIED_ELSEWHERE.values():
        file, _, name = test.partition("::")
        assert re.search(rf"(def|void) {name}", (ROOT / "tests" / file).read_text()), test
