// A stream's last few records, however long ago or fast they arrived. A log is read only forwards,
// so this searches for the latest time that has enough records after it.
#include "api/admin/records.h"
#include "api/console/console.h"
#include "api/core/body_memory.h"
#include "base/bytes.h"
#include "base/memory.h"
#include "base/utf8.h"
#include "format/json/unpack.h"
#include "stream/holds.h"

enum { SHOWN_RECORDS = 50, SHOWN_CHARACTERS = 8192, SHOWN_BINARY_BYTES = 96, SEARCH_GROWTH = 16 };

#define RUN_BYTES (64 * KIB)
#define UNPACKED_MAX_BYTES MIB
#define READING_MEMORY_BYTES (16 * MIB) // A run may be a whole put.

typedef struct {
    size_t count; // Counting stops at SHOWN_RECORDS.
    bool is_near_end;
} tail_size;

static status open_at(channel_source *source, int64_t time_ms, source_reader **out, error *err) {
    SCOPED(arena_release) arena mem = {0};
    json_t *place;
    TRY(source_place_at(source, time_ms, &mem, &place, err));
    return source_open_reader(source, place, out, err);
}

static status measure_tail(channel_source *source, int64_t from_ms, tail_size *out, error *err) {
    SCOPED(source_close_reader) source_reader *reader = NULL;
    TRY(open_at(source, from_ms, &reader, err));
    *out = (tail_size){0};
    for (;;) {
        source_run run;
        TRY(source_read_run(reader, RUN_BYTES, &run, err));
        out->is_near_end = run.len == 0;
        if (out->is_near_end || out->count == SHOWN_RECORDS)
            return OK;
        out->count = MIN(out->count + run.len, SHOWN_RECORDS);
    }
}

static status find_start(channel_source *source, int64_t now_ms, int64_t *start_ms, error *err) {
    tail_size tail;
    *start_ms = SOURCE_OLDEST;
    TRY(measure_tail(source, SOURCE_OLDEST, &tail, err));
    int64_t enough_ms = 0;
    int64_t too_few_ms = now_ms + 1;
    bool is_found = tail.is_near_end;
    // Step back ever further until there are enough, and then halve the gap.
    for (int64_t step_ms = SECOND_MS; !is_found && too_few_ms - enough_ms > 1;) {
        int64_t tried_ms = too_few_ms - MIN(step_ms, (too_few_ms - enough_ms) / 2);
        TRY(measure_tail(source, tried_ms, &tail, err));
        if (tail.count == SHOWN_RECORDS) {
            *start_ms = enough_ms = tried_ms;
            is_found = tail.is_near_end;
        } else {
            too_few_ms = tried_ms;
            step_ms = MIN(step_ms * SEARCH_GROWTH, now_ms);
        }
    }
    return OK;
}

// False if the record is not packed, is damaged, or unpacks to too much.
static bool unpack(slice record, buffer *text) {
    error ignored;
    if (kpl_is_aggregate(record)) {
        SCOPED(vec_release) slice_vec parts = {0};
        if (failed(kpl_split(record, &parts, &ignored)))
            return false;
        VEC_EACH (part, &parts) {
            buffer_append(text, *part);
            buffer_append_text(text, "\n");
        }
        return true;
    }
    SCOPED(compressor_release) compressor codecs = {0};
    codec packing = codec_sniff(record);
    return packing != CODEC_NONE &&
           succeeded(
               decompress_append(&codecs, packing, record, UNPACKED_MAX_BYTES, text, &ignored));
}

static void describe_payload(slice record, json_t *into) {
    SCOPED(buffer_release) buffer unpacked = {0};
    bool is_packed = unpack(record, &unpacked);
    slice whole = is_packed ? buffer_view(&unpacked) : record;
    slice shown = utf8_is_valid(whole) ? utf8_take(whole, SHOWN_CHARACTERS)
                                       : slice_take(whole, SHOWN_BINARY_BYTES);
    admin_set_payload(into, shown);
    doc_set_int(into, "bytes", (int64_t)record.len);
    doc_set_bool(into, "unpacked", is_packed);
    doc_set_bool(into, "truncated", shown.len < whole.len);
}

static void keep_latest(api_call *call, source_reader *reader, source_run run, json_t *records) {
    for (size_t i = run.len - MIN(run.len, SHOWN_RECORDS); i < run.len; i++) {
        if (json_array_size(records) == SHOWN_RECORDS)
            json_array_remove(records, 0);
        json_t *described = doc_append_object(records);
        admin_label_record(call, reader, &run.items[i], described);
        describe_payload(run.items[i].data, described);
    }
}

// It stops at the end as it was at first, since producers may be faster than this.
static status read_to_end(api_call *call, channel_source *source, int64_t start_ms, error *err) {
    json_t *end;
    TRY(source_place_at(source, SOURCE_LATEST, call->mem, &end, err));
    SCOPED(source_close_reader) source_reader *reader = NULL;
    TRY(open_at(source, start_ms, &reader, err));
    json_t *records = doc_set_array(call->output, "records");
    for (bool is_at_end = false; !is_at_end;) {
        source_run run;
        TRY(source_read_run(reader, RUN_BYTES, &run, err));
        if (run.len == 0)
            break;
        keep_latest(call, reader, run, records);
        SCOPED(arena_release) arena mem = {0};
        TRY(source_has_reached(source, source_tell(reader, &mem), end, &is_at_end, err));
    }
    return OK;
}

static status get_latest_records(api_call *call, error *err) {
    SCOPED(stream_release) stream *s = NULL;
    TRY(streams_find_arn(call->services->streams, call->resource.arn, &s, err));
    SCOPED(reservation_release) reservation memory = {0};
    TRY(api_reserve_memory(call, READING_MEMORY_BYTES, &memory, err));
    SCOPED(source_close) channel_source *source = stream_open_source(s, NULL);
    int64_t start_ms;
    TRY(find_start(source, clock_now_ms(&call->services->rt->clock), &start_ms, err));
    return read_to_end(call, source, start_ms, err);
}

// The stream is not in the path, because it may be named "..", which a browser would resolve.
static const shape latest_input[] = {ADMIN_STREAM_RULE, ADMIN_REGION_RULE, {0}};

const api_operation console_record_operations[] = {
    {"GetLatestRecords", "kinesis:GetRecords", "GET", "/_calve/v1/latest-records",
     .input = latest_input, .locate = admin_locate_stream, .run = get_latest_records},
    {0},
};
