// Reads a stream's shards in turn, a page at a time, until each is at its tip or the time is up.
#include "base/memory.h"
#include "stream/outside/kinesis/stream.h"

#include <stdio.h>

// AWS gives a shard 2 MB a second, so a backlog would keep a reader, and its rows, for hours.
enum { READING_MS = 3000 };

typedef struct {
    source_reader base;
    kinesis_stream *stream;
    arena mem;
    stream_survey *survey;
    int64_t opened_ms; // Monotonic.
    map finished;      // The set of shards that it has done with.
    bool has_read;
    bool has_moved;

    arena page_mem;
    record_page page;
    surveyed_shard *page_shard; // Null once the whole page has been given out.
    const char *page_shard_id;
    size_t given;
} kinesis_reader;

status kinesis_open_reader(channel_source *base, const json_t *place, source_reader **out,
                           error *err) {
    kinesis_stream *s = (kinesis_stream *)base;
    TRY(kinesis_describe_again(s, err));
    kinesis_reader *r = NEW(kinesis_reader);
    *r = (kinesis_reader){.base = {base->methods}, .stream = s, .opened_ms = monotonic_ms()};
    *out = &r->base;
    status surveyed = kinesis_survey(s, place, &r->mem, &r->survey, err);
    if (failed(surveyed))
        source_close_reader(out);
    return surveyed;
}

static surveyed_shard *most_rested(const kinesis_reader *r) {
    surveyed_shard *best = NULL;
    VEC_EACH (each, &r->survey->shards) {
        const shard_cursor *c = (*each)->cursor;
        if (c && (!best || c->rests_to_ms < best->cursor->rests_to_ms) &&
            !set_has(&r->finished, slice_text(c->shard_id)))
            best = *each;
    }
    return best;
}

static bool is_time_up(const kinesis_reader *r) {
    return monotonic_ms() - r->opened_ms > READING_MS;
}

// A shard that is throttled waits for the next reader, unless nothing could be read at all.
static status fetch_page(kinesis_reader *r, surveyed_shard *shard, error *err) {
    arena_release(&r->page_mem);
    status fetched = shard_cursor_fetch(shard->cursor, &r->page_mem, &r->page, err);
    if (failed(fetched) && (fetched.code != ST_THROTTLED || (is_time_up(r) && !r->has_read)))
        return fetched;
    if (is_time_up(r) || (succeeded(fetched) && r->page.is_at_tip))
        set_add(&r->finished, slice_text(shard->id));
    if (failed(fetched)) {
        shard->cursor->tip_ms = 0;
        return OK;
    }
    if (!r->page.next_iterator) // Its children may be newer than the description.
        TRY(kinesis_describe_again(r->stream, err));
    r->has_read = true;
    r->page_shard = shard;
    r->page_shard_id = shard->id;
    r->given = 0;
    return OK;
}

static void finish_page(kinesis_reader *r) {
    surveyed_shard *shard = r->page_shard;
    const shard_mark *end = &shard->cursor->at;
    r->has_moved |=
        end->has_ended || kinesis_mark_is_stale(r->stream, &shard->mark, end->read_to_ms);
    shard->mark = *end;
    r->page_shard = NULL;
    if (shard->mark.has_ended)
        kinesis_follow_lineage(r->stream, r->survey);
}

static source_run take_from_page(kinesis_reader *r, size_t max_bytes) {
    size_t first = r->given;
    for (size_t bytes = 0; r->given < r->page.records.len; r->given++) {
        bytes += r->page.records.items[r->given].data.len;
        if (r->given > first && bytes > max_bytes)
            break;
        shard_mark_pass(&r->page_shard->mark, &r->page, r->given);
    }
    if (r->given == r->page.records.len)
        finish_page(r);
    return (source_run){r->given > first ? &r->page.records.items[first] : NULL, r->given - first};
}

status kinesis_read(source_reader *base, size_t max_bytes, source_run *out, error *err) {
    kinesis_reader *r = (kinesis_reader *)base;
    *out = (source_run){0};
    while (!out->len) {
        if (r->page_shard) {
            *out = take_from_page(r, max_bytes);
            continue;
        }
        surveyed_shard *next = most_rested(r);
        if (!next)
            break;
        shard_cursor_move_to(next->cursor, &next->mark);
        TRY(fetch_page(r, next, err));
    }
    out->has_moved = r->has_moved;
    r->has_moved = false;
    return OK;
}

json_t *kinesis_tell(source_reader *base, arena *mem) {
    const kinesis_reader *r = (kinesis_reader *)base;
    return kinesis_place_of(r->stream, r->survey, mem);
}

record_label kinesis_label(source_reader *base, const source_record *record) {
    const kinesis_reader *r = (kinesis_reader *)base;
    record_label out;
    snprintf(out.shard_id, sizeof out.shard_id, "%s", r->page_shard_id);
    snprintf(out.sequence_number, sizeof out.sequence_number, "%s",
             r->page.sequences.items[record->position].digits);
    return out;
}

void kinesis_close_reader(source_reader *base) {
    kinesis_reader *r = (kinesis_reader *)base;
    map_release(&r->finished);
    arena_release(&r->page_mem);
    arena_release(&r->mem);
    memory_free(r);
}
