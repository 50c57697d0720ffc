// PutRecord and PutRecords. A put parks while the log syncs, and is answered from the log's thread.
#include "api/kinesis/common.h"
#include "api/kinesis/put_scan.h"
#include "api/kinesis/wire.h"
#include "base/base64.h"

enum { RESULT_BYTES = 120 }; // About what one record adds to a reply.

// clang-format off
#define RECORD_RULES \
    {"Data", SHAPE_BLOB, .required = true, .max = PUT_MAX_BYTES}, \
    {"PartitionKey", SHAPE_STRING, .min = 1, .max = PARTITION_KEY_MAX_CHARACTERS}, \
    HASH_KEY_RULE("ExplicitHashKey")
// clang-format on

static const shape target_input[] = {STREAM_RULES, {0}};

// A stream's sequence numbers always rise, so SequenceNumberForOrdering is met without more ado.
static const shape single_input[] = {
    STREAM_RULES, RECORD_RULES, SEQUENCE_RULE("SequenceNumberForOrdering"), DRY_RUN_RULE, {0},
};

static const shape record_item = {
    .type = SHAPE_STRUCT,
    .members = (const shape[]){RECORD_RULES, {0}},
};

static const shape batch_input[] = {
    STREAM_RULES,
    {"Records", SHAPE_LIST, .required = true, .min = 1, .max = PUT_MAX_RECORDS,
     .item = &record_item, .is_private = true},
    DRY_RUN_RULE,
    {0},
};

static status add_record(stream_put *put, const json_t *record, error *err) {
    uint128 hash;
    bool has_hash = doc_get(record, "ExplicitHashKey") != NULL;
    if (has_hash)
        TRY(read_hash_key(record, "ExplicitHashKey", &hash, err));
    if (!base64_decode(put_begin_record(put), slice_text(doc_text(record, "Data"))))
        return fail_as(err, ST_INVALID, "Serialization", "Data is not valid base64.");
    put_end_record(put, slice_text(doc_text(record, "PartitionKey")), has_hash ? &hash : NULL);
    return OK;
}

static status decode_tree(api_call *call, stream_put *put, error *err) {
    TRY(call->protocol->decode(call, err));
    TRY(shape_check(call->shapes, call->operation->input, call->input, false, err));
    if (put->is_single)
        return add_record(put, call->input, err);
    const json_t *records = doc_get(call->input, "Records");
    for (size_t i = 0; i < json_array_size(records); i++)
        TRY(add_record(put, json_array_get(records, i), err));
    return OK;
}

static void release_put(void *put) {
    put_release(put);
}

static status decode_put(api_call *call, error *err) {
    stream_put *put = call->state = ARENA_NEW(call->mem, stream_put);
    arena_defer(call->mem, release_put, put);
    bool is_single = call->operation->input == single_input;
    put->is_single = is_single;
    put_target target = {0};
    if (!put_scan(call->http->body, kinesis_is_cbor(call), put, &target)) {
        put_release(put);
        put->is_single = is_single;
        return decode_tree(call, put, err);
    }
    if (target.name.ptr)
        doc_set(call->input, "StreamName", doc_string(target.name));
    if (target.arn.ptr)
        doc_set(call->input, "StreamARN", doc_string(target.arn));
    return shape_check(call->shapes, target_input, call->input, false, err);
}

static void write_result(wire *w, const stream *s, const put_entry *entry) {
    wire_open(w, '{');
    if (UNLIKELY(entry->is_throttled)) {
        error err;
        status throttled = shard_throttled(s, entry->shard, &err);
        INVARIANT(failed(throttled));
        wire_plain(wire_key(w, "ErrorCode"), SLICE("ProvisionedThroughputExceededException"));
        wire_text(wire_key(w, "ErrorMessage"), slice_text(err.text));
    } else {
        number_text number = sequence_of_record(stream_identify(s), entry->shard, entry->position);
        shard_id id = shard_id_of(entry->shard);
        wire_plain(wire_key(w, "SequenceNumber"), slice_of(number.text, SEQUENCE_DIGITS));
        wire_plain(wire_key(w, "ShardId"), slice_of(id.text, SHARD_ID_LENGTH));
    }
    wire_close(w, '}');
}

static void write_results(wire *w, const stream_put *put) {
    buffer_reserve(w->out, (put->entries.len + 1) * RESULT_BYTES);
    wire_open(w, '{');
    wire_int(wire_key(w, "FailedRecordCount"),
             (int64_t)(put->entries.len - put->append.batch.count));
    wire_open(wire_key(w, "Records"), '[');
    VEC_EACH (entry, &put->entries)
        write_result(w, put->stream, entry);
    wire_close(w, ']');
    wire_close(w, '}');
}

static void answer_put(void *context, status result, const error *err) {
    api_call *call = context;
    const stream_put *put = call->state;
    const put_entry *first = put->entries.items;
    if (failed(result)) {
        api_finish(call, result, err);
        return;
    }
    if (put->is_single && first->is_throttled) {
        error throttled;
        api_finish(call, shard_throttled(put->stream, first->shard, &throttled), &throttled);
        return;
    }
    buffer body = {0};
    wire w = wire_for(call, &body);
    if (put->is_single)
        write_result(&w, put->stream, first);
    else
        write_results(&w, put);
    api_respond(call, kinesis_content_type(call), &body);
}

static status put_records(api_call *call, error *err) {
    stream_put *put = call->state;
    SCOPED(stream_release) stream *s = NULL;
    if (doc_bool(call->input, "DryRun", false)) {
        TRY(streams_find_arn(call->services->streams, call->resource.arn, &s, err));
        TRY(put_check(put, s, err));
        return stop_if_dry_run(call, err);
    }
    TRY(streams_find_recent(call->services->streams, call->resource.arn, &s, err));
    put->done = answer_put;
    put->context = call;
    api_detach(call);
    status result = put_submit(put, s, err);
    if (failed(result))
        api_finish(call, result, err);
    return OK;
}

const api_operation kinesis_put_operations[] = {
    OPERATION("PutRecords", batch_input, locate_stream, put_records, .decode = decode_put,
              .note = "All the records are stored, in order, or none; only under --strict-aws can "
                      "some be throttled."),
    OPERATION("PutRecord", single_input, locate_stream, put_records, .decode = decode_put),
    {0},
};
