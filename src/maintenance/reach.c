#include "maintenance/reach.h"

#include "base/digest.h"
#include "base/encoding.h"
#include "base/memory.h"
#include "table/storage.h"

enum { FIRST_SLOT_COUNT = 1024 };

// Undoes percent escapes, however many times they were applied.
static void append_unescaped(buffer *out, slice text) {
    for (size_t i = 0; i < text.len; i++) {
        buffer_append_byte(out, text.ptr[i]);
        while (out->len >= 3) {
            uint8_t *last = out->ptr + out->len - 3;
            if (last[0] != '%' || hex_digit_value(last[1]) < 0 || hex_digit_value(last[2]) < 0)
                break;
            last[0] = (uint8_t)((hex_digit_value(last[1]) * 16) + hex_digit_value(last[2]));
            out->len -= 2;
        }
    }
}

static void drop_last_segment(buffer *path) {
    while (path->len) {
        path->len--;
        if (path->ptr[path->len] == '/')
            return;
    }
}

// The same for all spellings of a key, and never 0.
static uint64_t hash_key(const char *key) {
    SCOPED(buffer_release) buffer unescaped = {0};
    SCOPED(buffer_release) buffer path = {0};
    append_unescaped(&unescaped, slice_text(key));
    for (slice rest = buffer_view(&unescaped); rest.len;) {
        slice segment = slice_cut(&rest, '/');
        if (slice_is(segment, "..")) {
            drop_last_segment(&path);
        } else if (segment.len && !slice_is(segment, ".")) {
            buffer_append_byte(&path, '/');
            buffer_append(&path, segment);
        }
    }
    return hash_bytes(buffer_view(&path)) ?: 1;
}

static uint64_t *slot_for(uint64_t *slots, size_t slot_count, uint64_t hash) {
    size_t place = hash % slot_count;
    while (slots[place] && slots[place] != hash)
        place = (place + 1) % slot_count;
    return &slots[place];
}

static void grow(reach *r) {
    size_t slot_count = MAX(2 * r->slot_count, FIRST_SLOT_COUNT);
    uint64_t *slots = NEW_ARRAY(uint64_t, slot_count);
    for (size_t i = 0; i < r->slot_count; i++)
        if (r->hashes[i])
            *slot_for(slots, slot_count, r->hashes[i]) = r->hashes[i];
    memory_free(r->hashes);
    r->hashes = slots;
    r->slot_count = slot_count;
}

bool reach_has(const reach *r, const char *key) {
    return r->slot_count && *slot_for(r->hashes, r->slot_count, hash_key(key));
}

static status add_file(reach *r, const char *location, error *err) {
    SCOPED(arena_release) arena mem = {0};
    object_name name;
    if (failed(object_name_parse(location, &mem, &name, err)) ||
        !text_equal(name.bucket, r->bucket)) {
        if (!r->outsider)
            r->outsider = memory_copy_text(location);
        return OK;
    }
    if (2 * r->hash_count >= r->slot_count)
        grow(r);
    uint64_t hash = hash_key(name.key);
    uint64_t *slot = slot_for(r->hashes, r->slot_count, hash);
    if (*slot)
        return OK;
    *slot = hash;
    r->hash_count++;
    return r->on_new ? r->on_new(r->context, name.key, err) : OK;
}

static status add_manifest(reach *r, const loaded_table *table, const manifest_file *manifest,
                           error *err) {
    TRY(job_check_cancelled(r->job, err));
    TRY(add_file(r, manifest->path, err));
    SCOPED(manifest_input_release) manifest_input input = {0};
    TRY(manifest_input_open(&input, table, manifest, err));
    for (;;) {
        SCOPED(arena_release) arena mem = {0};
        manifest_entry entry;
        bool found = false;
        TRY(manifest_input_next(&input, &mem, &entry, &found, err));
        if (!found)
            return OK;
        TRY(add_file(r, entry.file.path, err));
    }
}

status reach_add_snapshot(reach *r, const loaded_table *table, const snapshot *s, error *err) {
    if (s->manifest_list) {
        if (!set_add(&r->opened, slice_text(s->manifest_list)))
            return OK;
        TRY(add_file(r, s->manifest_list, err));
    }
    SCOPED(arena_release) arena mem = {0};
    manifest_file_vec manifests = {0};
    TRY(storage_list_manifests(table, s, &mem, &manifests, err));
    VEC_EACH (manifest, &manifests)
        if (set_add(&r->opened, slice_text(manifest->path)))
            TRY(add_manifest(r, table, manifest, err));
    return OK;
}

static status add_statistics(reach *r, const json_t *files, error *err) {
    for (size_t i = 0; i < json_array_size(files); i++)
        TRY(add_file(r, doc_text_or(json_array_get(files, i), "statistics-path", ""), err));
    return OK;
}

status reach_add_table(reach *r, const loaded_table *table, error *err) {
    const table_metadata *m = table->metadata;
    TRY(add_file(r, table->metadata_location, err));
    VEC_EACH (earlier, &m->metadata_log)
        TRY(add_file(r, earlier->location, err));
    TRY(add_statistics(r, doc_get(m->head, "statistics"), err));
    TRY(add_statistics(r, doc_get(m->head, "partition-statistics"), err));
    VEC_EACH (s, &m->snapshots)
        TRY(reach_add_snapshot(r, table, s, err));
    return OK;
}

void reach_release(reach *r) {
    map_release(&r->opened);
    memory_free(r->hashes);
    memory_free(r->outsider);
}
