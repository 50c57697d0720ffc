// Shard iterators and GetRecords. An iterator holds its whole state, so it outlasts a restart.
#include "api/kinesis/reads.h"

#include "api/kinesis/describe.h"
#include "base/base64.h"
#include "base/calendar.h"
#include "base/digest.h"

#define ITERATOR_LIFE_MS (5 * MINUTE_MS)

enum { ITERATOR_VERSION = 1, MEMORY_WAIT_MS = 500 };

typedef struct {
    const char *stream_name;
    int64_t stream_id;
    int64_t issued_ms;
    shard_cursor from;
} iterator;

const char *const start_type_names[] = {
    [START_AT_SEQUENCE] = "AT_SEQUENCE_NUMBER",
    [START_AFTER_SEQUENCE] = "AFTER_SEQUENCE_NUMBER",
    [START_OLDEST] = "TRIM_HORIZON",
    [START_LATEST] = "LATEST",
    [START_AT_TIME] = "AT_TIMESTAMP",
    NULL,
};

// The checksum catches mistakes. A forged iterator gains nothing: each read is authorised anew.
static const char *iterator_text(api_call *call, const stream *s, const shard_cursor *from) {
    const stream_identity *identity = stream_identify(s);
    SCOPED(buffer_release) buffer bytes = {0};
    buffer_append_byte(&bytes, ITERATOR_VERSION);
    buffer_append_le64(&bytes, (uint64_t)identity->id);
    buffer_append_le64(&bytes, (uint64_t)clock_now_ms(&call->services->rt->clock));
    buffer_append_le32(&bytes, from->shard);
    buffer_append_le64(&bytes, from->at.position);
    buffer_append_le64(&bytes, from->at.hint);
    buffer_append_le64(&bytes, (uint64_t)from->not_before_ms);
    buffer_append_byte(&bytes, (uint8_t)strlen(identity->name));
    buffer_append_text(&bytes, identity->name);
    buffer_append_le32(&bytes, crc32c_add(0, buffer_view(&bytes)));
    SCOPED(buffer_release) buffer text = {0};
    base64_encode(&text, buffer_view(&bytes));
    return arena_text(call->mem, buffer_view(&text));
}

static bool iterator_parse(const char *text, arena *mem, iterator *out) {
    SCOPED(buffer_release) buffer bytes = {0};
    if (!base64_decode(&bytes, slice_text(text)))
        return false;
    cursor c = cursor_over(buffer_view(&bytes));
    uint8_t version = cursor_byte(&c);
    out->stream_id = (int64_t)cursor_le64(&c);
    out->issued_ms = (int64_t)cursor_le64(&c);
    out->from.shard = cursor_le32(&c);
    out->from.at.position = cursor_le64(&c);
    out->from.at.hint = cursor_le64(&c);
    out->from.not_before_ms = (int64_t)cursor_le64(&c);
    out->stream_name = arena_text(mem, cursor_bytes(&c, cursor_byte(&c)));
    slice checked = slice_take(buffer_view(&bytes), bytes.len - c.rest.len);
    uint32_t checksum = cursor_le32(&c);
    return !c.failed && c.rest.len == 0 && version == ITERATOR_VERSION && out->issued_ms >= 0 &&
           checksum == crc32c_add(0, checked);
}

status read_start(const json_t *object, const char *type_key, const char *sequence_key,
                  shard_start *out, error *err) {
    const char *type = doc_text(object, type_key);
    *out = (shard_start){
        .kind = (start_kind)text_index(start_type_names, type),
        .sequence_number = doc_text(object, sequence_key),
        .time_ms = doc_int(object, "Timestamp", 0),
    };
    bool needs_sequence = out->kind == START_AT_SEQUENCE || out->kind == START_AFTER_SEQUENCE;
    if (needs_sequence != (out->sequence_number != NULL))
        return fail(err, ST_INVALID,
                    "Must either specify (1) AT_SEQUENCE_NUMBER or AFTER_SEQUENCE_NUMBER and "
                    "StartingSequenceNumber or (2) TRIM_HORIZON or LATEST and no "
                    "StartingSequenceNumber. Request specified %s and %s StartingSequenceNumber.",
                    type, needs_sequence ? "no" : "also a");
    if (out->kind == START_AT_TIME && !doc_get(object, "Timestamp"))
        return fail(err, ST_INVALID, "A Timestamp must be given with the type AT_TIMESTAMP.");
    return OK;
}

// AWS speaks of the shard even when it is the stream that is missing.
static status open_shards_stream(api_call *call, const char *id, stream **out, error *err) {
    status result = kinesis_stream(call, out, err);
    if (result.code != ST_NOT_FOUND)
        return result;
    return shard_not_found(id, strrchr(call->resource.arn, '/') + 1, call->account, err);
}

static const shape iterator_input[] = {
    STREAM_RULES,
    NAME_RULE("ShardId", .required = true),
    START_TYPE_RULE("ShardIteratorType"),
    SEQUENCE_RULE("StartingSequenceNumber"),
    {"Timestamp", SHAPE_TIMESTAMP},
    DRY_RUN_RULE,
    {0},
};

static status get_shard_iterator(api_call *call, error *err) {
    const char *id = doc_text(call->input, "ShardId");
    shard_start start;
    stream *s;
    shard_cursor from;
    TRY(read_start(call->input, "ShardIteratorType", "StartingSequenceNumber", &start, err));
    TRY(open_shards_stream(call, id, &s, err));
    TRY(stream_seek(s, id, &start, &from, err));
    doc_set_text(call->output, "ShardIterator", iterator_text(call, s, &from));
    return stop_if_dry_run(call, err);
}

bool reserve_page(const api_call *call, int64_t wait_ms, reservation *out) {
    budget *memory = &call->services->rt->request_memory;
    return budget_reserve(memory, MIN(3 * (size_t)PAGE_MAX_BYTES, memory->limit_bytes / 4), wait_ms,
                          out);
}

static void write_record(wire *w, const stream_identity *identity, const log_record *record) {
    number_text number = sequence_of_record(identity, record->shard, record->position);
    wire_open(w, '{');
    wire_plain(wire_key(w, "SequenceNumber"), slice_of(number.text, SEQUENCE_DIGITS));
    wire_time(wire_key(w, "ApproximateArrivalTimestamp"), record->arrival_ms);
    wire_blob(wire_key(w, "Data"), record->data);
    if (record->key.len > 0)
        wire_text(wire_key(w, "PartitionKey"), record->key);
    wire_close(w, '}');
}

void write_page(wire *w, stream *s, uint32_t shard_number, const shard_page *page) {
    wire_open(wire_key(w, "Records"), '[');
    VEC_EACH (record, &page->run.records)
        write_record(w, stream_identify(s), record);
    wire_close(w, ']');
    wire_int(wire_key(w, "MillisBehindLatest"), page->behind_ms);
    if (!page->has_ended)
        return;

    SCOPED(arena_release) arena mem = {0};
    shard_vec children = {0};
    stream_list_children(s, shard_number, &mem, &children);
    json_t *shown = doc_keep(&mem, json_array());
    VEC_EACH (child, &children)
        doc_append(shown, child_shard_document(child));
    wire_document(wire_key(w, "ChildShards"), shown);
}

static const shape records_input[] = {
    {"ShardIterator", SHAPE_STRING, .required = true, .min = 1, .max = 512},
    PAGE_SIZE_RULE("Limit"),
    STREAM_ARN_RULE(),
    STREAM_ID_RULE,
    DRY_RUN_RULE,
    {0},
};

static status locate_iterator(api_call *call, error *err) {
    iterator *given = call->state = ARENA_NEW(call->mem, iterator);
    if (!iterator_parse(doc_text(call->input, "ShardIterator"), call->mem, given))
        return fail(err, ST_INVALID, "Invalid ShardIterator.");
    return locate_stream_named(call, given->stream_name, err);
}

static status open_iterator(api_call *call, const iterator *given, stream **out, error *err) {
    shard_id id = shard_id_of(given->from.shard);
    TRY(open_shards_stream(call, id.text, out, err));
    if (stream_identify(*out)->id != given->stream_id)
        return fail(err, ST_INVALID,
                    "StartingSequenceNumber used in GetRecords on shard %s in stream %s under "
                    "account %s is invalid because it did not come from this stream.",
                    id.text, given->stream_name, call->account);
    int64_t now_ms = clock_now_ms(&call->services->rt->clock);
    if (now_ms - given->issued_ms > ITERATOR_LIFE_MS)
        return fail_as(err, ST_INVALID, "ExpiredIterator",
                       "Iterator expired. The iterator was created at time %s while right now it "
                       "is %s which is further in the future than the tolerated delay of 300000 "
                       "milliseconds.",
                       time_to_text(given->issued_ms, TIME_RFC3339).text,
                       time_to_text(now_ms, TIME_RFC3339).text);
    return OK;
}

static void release_reservation(void *held) {
    reservation_release(held);
}

static status get_records(api_call *call, error *err) {
    iterator *given = call->state;
    stream *s;
    TRY(open_iterator(call, given, &s, err));
    TRY(stop_if_dry_run(call, err));

    reservation *memory = ARENA_NEW(call->mem, reservation);
    arena_defer(call->mem, release_reservation, memory);
    if (!reserve_page(call, MEMORY_WAIT_MS, memory))
        return fail(err, ST_THROTTLED, "The server is short of memory for replies. Try again.");
    SCOPED(shard_page_release) shard_page page = {0};
    size_t limit = kinesis_page_size(call, "Limit", PAGE_MAX_RECORDS);
    TRY(stream_read(s, &given->from, limit, NULL, &page, err));

    buffer body = {0};
    wire w = wire_for(call, &body);
    wire_open(&w, '{');
    write_page(&w, s, given->from.shard, &page);
    if (!page.has_ended)
        wire_plain(wire_key(&w, "NextShardIterator"),
                   slice_text(iterator_text(call, s, &given->from)));
    wire_close(&w, '}');
    reservation_shrink(memory, MIN(memory->bytes, body.len));
    api_respond(call, kinesis_content_type(call), &body);
    return OK;
}

const api_operation kinesis_read_operations[] = {
    OPERATION("GetRecords", records_input, locate_iterator, get_records,
              .note = "Returns at most 4 MiB, or else the records of one put."),
    OPERATION("GetShardIterator", iterator_input, locate_stream, get_shard_iterator),
    {0},
};
