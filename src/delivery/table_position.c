#include "delivery/table_position.h"

#include "delivery/channel_source.h"
#include "delivery/channel_store.h"
#include "table/mark.h"

#define PROPERTY_PREFIX "calve.channel."
#define PROPERTY_SUFFIX ".position"

const char *position_property(const char *channel_id, arena *mem) {
    return arena_format(mem, PROPERTY_PREFIX "%s" PROPERTY_SUFFIX, channel_id);
}

typedef struct {
    const char *property;
    position at;
} trace;

bool is_position_property(const char *key) {
    return text_starts_with(key, PROPERTY_PREFIX) &&
           text_ends_with(key + strlen(PROPERTY_PREFIX), PROPERTY_SUFFIX);
}

bool main_holds_position(const table_metadata *m, const char *property, const position *at) {
    return !at->is_undone && main_holds_mark(m, property, at->after_sequence);
}

void positions_seal_undone(const table_metadata *m, arena *mem, json_t *sealed) {
    const char *key;
    json_t *value;
    json_object_foreach ((json_t *)m->properties, key, value) {
        position at;
        error unreadable; // Then no channel can go on from it either.
        if (!is_position_property(key) ||
            failed(position_decode(json_string_value(value), mem, &at, &unreadable)) ||
            at.is_undone || main_holds_position(m, key, &at))
            continue;
        at.is_undone = true;
        doc_set_text(sealed, key, position_encode(&at, mem));
    }
}

// A source that cannot say must not pass for another, or its records would be delivered again.
static status is_of_source(channel_source *source, const json_t *place, bool *out, error *err) {
    bool unused;
    status compared = source_has_reached(source, place, place, &unused, err);
    *out = succeeded(compared);
    return compared.code == ST_INVALID ? OK : compared;
}

static status find_last_trace(const table_metadata *m, channel_source *source, arena *mem,
                              trace *last, error *err) {
    const char *key;
    json_t *value;
    json_object_foreach ((json_t *)m->properties, key, value) {
        if (!is_position_property(key))
            continue;
        position at;
        TRY(position_decode(json_string_value(value), mem, &at, err));
        bool is_ours;
        TRY(is_of_source(source, at.place, &is_ours, err));
        if (is_ours && (!last->property || at.after_sequence > last->at.after_sequence))
            *last = (trace){key, at};
    }
    return OK;
}

static status check_is_deleted(const delivery_dependencies *uses, const char *property, arena *mem,
                               error *err) {
    slice id = slice_drop(slice_text(property), strlen(PROPERTY_PREFIX));
    id.len -= strlen(PROPERTY_SUFFIX);
    SCOPED(meta_end) meta_txn *txn = NULL;
    TRY(meta_begin_read(uses->meta, &txn, err));
    channel other;
    status found = channel_load(txn, uses->profile, arena_text(mem, id), mem, &other, err);
    if (failed(found))
        return found.code == ST_NOT_FOUND ? OK : found;
    return refuse(err, "Channel %s still delivers this stream to the table. Delete it first.",
                  other.settings.name);
}

static status resume_at(channel_source *source, const json_t *left, bool passes_gaps, arena *mem,
                        const json_t **out, error *err) {
    *out = left;
    status readable = check_place_is_retained(source, left, err);
    if (readable.code != ST_CONFLICT)
        return readable;
    bool is_trimmed = error_is(err, "PositionTrimmed");
    if (!is_trimmed || !passes_gaps)
        return refuse(err,
                      "The stream no longer has the records that follow the last channel's, so "
                      "resuming would leave a gap. Start from %s. %s",
                      is_trimmed ? "resume-with-gap to accept that" : "oldest", err->text);
    json_t *moved = NULL;
    TRY(source_pass_gaps(source, left, mem, &moved, err));
    *out = moved;
    return OK;
}

status position_left_behind(const delivery_dependencies *uses, const table_metadata *m,
                            channel_source *source, bool passes_gaps, arena *mem,
                            const json_t **place, error *err) {
    trace last = {0};
    if (m)
        TRY(find_last_trace(m, source, mem, &last, err));
    if (!last.property)
        return fail_as(err, ST_INVALID, "NothingToResume",
                       "No channel has delivered this stream to the table, so there is nothing to "
                       "resume. Start from oldest.");
    TRY(check_is_deleted(uses, last.property, mem, err));
    if (!main_holds_position(m, last.property, &last.at))
        return refuse(err, "The table was rolled back past the last channel's last commit, so "
                           "resuming would leave a gap. Start from a time.");
    return resume_at(source, last.at.place, passes_gaps, mem, place, err);
}

status check_resumes_at_last(const delivery_dependencies *uses, const channel *c,
                             const table_metadata *m, arena *mem, error *err) {
    SCOPED(source_close) channel_source *source = NULL;
    trace last = {0};
    position start;
    TRY(channel_open_source(uses, c, &source, err));
    TRY(find_last_trace(m, source, mem, &last, err));
    TRY(position_decode(c->position, mem, &start, err));
    bool is_current = true;
    if (last.property)
        TRY(source_has_reached(source, start.place, last.at.place, &is_current, err));
    if (!is_current)
        return refuse(err, "Another channel delivered more of the stream to the table while this "
                           "one was being made. Make it again.");
    return OK;
}
