#include "delivery/position.h"

#include "base/random.h"
#include "base/stored_document.h"

enum { POSITION_VERSION = 1 };

const char *position_encode(const position *p, arena *mem) {
    json_t *stored = doc_keep(mem, json_object());
    doc_set_int(stored, "version", POSITION_VERSION);
    doc_set(stored, "shards", json_deep_copy(p->place));
    doc_set_int(stored, "committed-ms", p->committed_ms);
    if (p->after_sequence)
        doc_set_int(stored, "after-sequence", p->after_sequence);
    if (p->is_undone)
        doc_set_bool(stored, "undone", true);
    json_t *outbox = p->outbox.len ? doc_set_array(stored, "outbox") : NULL;
    VEC_EACH (entry, &p->outbox) {
        json_t *item = doc_append_object(outbox);
        doc_set_text(item, "id", entry->id);
        doc_set_text(item, "key", entry->key);
        doc_set_int(item, "dead-letters", entry->dead_letters);
    }
    return doc_dump(mem, stored);
}

static status damaged(error *err) {
    return fail(err, ST_CORRUPT, "the channel's stored position is damaged");
}

status position_decode(const char *text, arena *mem, position *out, error *err) {
    json_t *stored;
    if (failed(stored_parse(slice_text(text), mem, &stored, err)))
        return damaged(err);
    if (doc_int(stored, "version", 0) > POSITION_VERSION)
        return fail(err, ST_UNSUPPORTED, "the channel's stored position is from a newer Calve");
    *out = (position){
        .place = doc_get(stored, "shards"),
        .committed_ms = doc_int(stored, "committed-ms", 0),
        .after_sequence = doc_int(stored, "after-sequence", 0),
        .is_undone = doc_bool(stored, "undone", false),
    };
    size_t index;
    json_t *item;
    json_array_foreach (doc_get(stored, "outbox"), index, item) {
        outbox_entry entry = {doc_text(item, "id"), doc_text(item, "key"),
                              doc_int(item, "dead-letters", 0)};
        uint8_t id[UUID_BYTES];
        if (!entry.key || (entry.id && !uuid_from_text(slice_text(entry.id), id)))
            return damaged(err);
        VEC_PUSH_IN(mem, &out->outbox, entry);
    }
    return json_is_object(out->place) ? OK : damaged(err);
}
