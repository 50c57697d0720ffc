#include "stream/outside/kinesis/shard_cursor.h"

#include "base/bytes.h"
#include "base/memory.h"

#include <inttypes.h>

#define PAGE_BYTES MIB // Five a second are more than AWS gives a shard.

enum {
    REST_MS = 200, // AWS allows a shard five reads a second.
    THROTTLED_REST_MS = 1000,
    FIRST_PAGE_LIMIT = 100,
    PARSED_RECORD_BYTES = 512,
};

// Marks

bool shard_mark_parse(slice text, shard_mark *out) {
    *out = (shard_mark){0};
    slice kind = slice_cut(&text, ' ');
    bool is_good = out->has_ended = slice_is(kind, "ended");
    if (slice_is(kind, "after"))
        is_good = sequence_number_parse(slice_cut(&text, ' '), &out->last);
    else if (slice_is(kind, "since"))
        is_good = slice_to_i64(slice_cut(&text, ' '), &out->since_ms) && out->since_ms >= 0;
    return is_good && slice_to_i64(text, &out->read_to_ms) && out->read_to_ms >= 0;
}

const char *shard_mark_text(const shard_mark *mark, arena *mem) {
    if (mark->has_ended)
        return arena_format(mem, "ended %" PRId64, mark->read_to_ms);
    if (*mark->last.digits)
        return arena_format(mem, "after %s %" PRId64, mark->last.digits, mark->read_to_ms);
    return arena_format(mem, "since %" PRId64 " %" PRId64, mark->since_ms, mark->read_to_ms);
}

void shard_mark_pass(shard_mark *mark, const record_page *page, size_t index) {
    *mark = (shard_mark){
        .last = page->sequences.items[index],
        .read_to_ms = page->records.items[index].arrival_ms,
    };
}

// Cursors

shard_cursor *shard_cursor_open(const kinesis_client *client, const clock_source *clock,
                                const char *shard_id) {
    shard_cursor *c = NEW(shard_cursor);
    *c = (shard_cursor){client, clock, memory_copy_text(shard_id), .page_limit = FIRST_PAGE_LIMIT};
    return c;
}

void shard_cursor_close(shard_cursor *c) {
    memory_free(c->iterator);
    memory_free(c->shard_id);
    memory_free(c);
}

static void set_iterator(shard_cursor *c, const char *iterator) {
    memory_free(c->iterator);
    c->iterator = memory_copy_text(iterator);
}

void shard_cursor_move_to(shard_cursor *c, const shard_mark *mark) {
    if (text_equal(c->at.last.digits, mark->last.digits) && c->at.since_ms == mark->since_ms &&
        c->at.has_ended == mark->has_ended) {
        c->at.read_to_ms = MAX(c->at.read_to_ms, mark->read_to_ms);
        return;
    }
    c->at = *mark;
    c->tip_ms = 0;
    set_iterator(c, NULL);
}

static iterator_start start_of(const shard_mark *mark) {
    if (*mark->last.digits)
        return (iterator_start){"AFTER_SEQUENCE_NUMBER", mark->last.digits};
    return (iterator_start){mark->since_ms ? "AT_TIMESTAMP" : "TRIM_HORIZON", NULL, mark->since_ms};
}

static void rest(const shard_cursor *c) {
    int64_t wait_ms = c->rests_to_ms - monotonic_ms();
    if (wait_ms > 0)
        sleep_ms(wait_ms);
}

static status start_resting(shard_cursor *c, status last_call) {
    c->rests_to_ms =
        monotonic_ms() + (last_call.code == ST_THROTTLED ? THROTTLED_REST_MS : REST_MS);
    return last_call;
}

static status try_page(shard_cursor *c, size_t limit, arena *mem, record_page *out, error *err) {
    if (!c->iterator) {
        const char *iterator;
        TRY(kinesis_get_iterator(c->client, c->shard_id, start_of(&c->at), mem, &iterator, err));
        set_iterator(c, iterator);
    }
    return kinesis_get_records(c->client, c->iterator, limit, mem, out, err);
}

static status get_page(shard_cursor *c, size_t limit, arena *mem, record_page *out,
                       int64_t *asked_ms, error *err) {
    rest(c);
    *asked_ms = clock_now_ms(c->clock);
    status result = start_resting(c, try_page(c, limit, mem, out, err));
    if (succeeded(result) || !error_is(err, "ExpiredIterator"))
        return result;
    set_iterator(c, NULL);
    rest(c);
    return start_resting(c, try_page(c, limit, mem, out, err));
}

static void pass_page(shard_cursor *c, const record_page *page, int64_t asked_ms) {
    if (page->records.len)
        shard_mark_pass(&c->at, page, page->records.len - 1);
    c->at.has_ended = !page->next_iterator;
    // The end of a shard may lie any time back, and its children's records follow from there.
    if (!c->at.has_ended && (page->is_at_tip || !page->records.len))
        c->at.read_to_ms = MAX(c->at.read_to_ms, asked_ms - page->behind_ms);
    c->tip_ms = page->is_at_tip ? asked_ms : 0;
    set_iterator(c, page->next_iterator);
}

status shard_cursor_fetch(shard_cursor *c, arena *mem, record_page *out, error *err) {
    int64_t asked_ms;
    TRY(get_page(c, c->page_limit, mem, out, &asked_ms, err));
    pass_page(c, out, asked_ms);
    if (out->records.len) {
        size_t record_bytes = (out->answer_bytes / out->records.len) + PARSED_RECORD_BYTES;
        c->page_limit = MAX(PAGE_BYTES / record_bytes, 1);
    }
    return OK;
}

status shard_cursor_peek(shard_cursor *c, error *err) {
    SCOPED(arena_release) arena mem = {0};
    record_page page;
    int64_t asked_ms;
    c->tip_ms = 0;
    TRY(get_page(c, 1, &mem, &page, &asked_ms, err));
    if (!page.records.len && page.next_iterator)
        pass_page(c, &page, asked_ms);
    return OK;
}

static status read_last_again(const shard_cursor *c, arena *mem, record_page *out, error *err) {
    const char *iterator;
    iterator_start start = {"AT_SEQUENCE_NUMBER", c->at.last.digits};
    TRY(kinesis_get_iterator(c->client, c->shard_id, start, mem, &iterator, err));
    return kinesis_get_records(c->client, iterator, 1, mem, out, err);
}

status shard_cursor_last_is_retained(shard_cursor *c, bool *out, error *err) {
    *out = false;
    if (!*c->at.last.digits)
        return OK;
    SCOPED(arena_release) arena mem = {0};
    record_page page = {0};
    rest(c);
    TRY(start_resting(c, read_last_again(c, &mem, &page, err)));
    *out = page.sequences.len && sequence_number_compare(page.sequences.items, &c->at.last) == 0;
    return OK;
}
