/* Reads a metadata file.
 *
 * A tree of the whole file would take ten times its size. So the top level is walked here, and the
 * three arrays that grow with every commit are parsed one item at a time.
 */
#include "base/random.h"
#include "base/stored_document.h"
#include "format/iceberg/members.h"
#include "format/iceberg/metadata.h"

typedef struct {
    slice whole;
    slice rest;
    size_t head_bytes;
    size_t head_tree_bytes;
    arena *mem;
    json_t *head;
    table_metadata *m;
} parser;

typedef status (*item_reader)(parser *p, const json_t *item, slice text, error *err);

static bool skip(parser *p, const char *punctuation) {
    p->rest = slice_trim(p->rest);
    return slice_skip_prefix(&p->rest, slice_text(punctuation));
}

static size_t offset_of(const parser *p) {
    return (size_t)(p->rest.ptr - p->whole.ptr);
}

static status expect(parser *p, const char *punctuation, error *err) {
    if (!skip(p, punctuation))
        return fail(err, ST_INVALID, "expected '%s' at byte %zu", punctuation, offset_of(p));
    return OK;
}

// *out is a new reference, and *text is what it was made from.
static status next_value(parser *p, json_t **out, slice *text, error *err) {
    p->rest = slice_trim(p->rest);
    slice window = slice_take(p->rest, METADATA_TREE_MAX_BYTES - p->head_bytes);
    TRY(stored_check_tree(p->head_tree_bytes + doc_tree_bytes(stored_first_value(window)), err));
    json_error_t problem;
    *out = json_loadb((const char *)window.ptr, window.len,
                      JSON_DECODE_ANY | JSON_DISABLE_EOF_CHECK, &problem);
    if (!*out && window.len < p->rest.len && (size_t)problem.position >= window.len)
        return fail(err, ST_LIMIT, "apart from snapshots, it is longer than %d bytes",
                    METADATA_TREE_MAX_BYTES);
    if (!*out)
        return fail(err, ST_INVALID, "%s at byte %zu", problem.text,
                    offset_of(p) + (size_t)problem.position);
    *text = slice_take(p->rest, (size_t)problem.position);
    p->rest = slice_drop(p->rest, text->len);
    return OK;
}

static status read_snapshot(parser *p, const json_t *item, slice text, error *err) {
    snapshot s;
    TRY(snapshot_read_members(item, p->mem, &s, err));
    s.json = arena_copy(p->mem, text);
    VEC_PUSH_IN(p->mem, &p->m->snapshots, s);
    return OK;
}

static status read_snapshot_log_entry(parser *p, const json_t *item, slice text, error *err) {
    (void)text;
    snapshot_log_entry entry;
    TRY(doc_need_int(item, "timestamp-ms", &entry.timestamp_ms, err));
    TRY(doc_need_int(item, "snapshot-id", &entry.snapshot_id, err));
    VEC_PUSH_IN(p->mem, &p->m->snapshot_log, entry);
    return OK;
}

static status read_metadata_log_entry(parser *p, const json_t *item, slice text, error *err) {
    (void)text;
    metadata_log_entry entry;
    TRY(doc_need_int(item, "timestamp-ms", &entry.timestamp_ms, err));
    TRY(doc_need_text(item, "metadata-file", &entry.location, err));
    entry.location = arena_copy_text(p->mem, entry.location);
    VEC_PUSH_IN(p->mem, &p->m->metadata_log, entry);
    return OK;
}

static item_reader reader_for(const char *key) {
    if (text_equal(key, "snapshots"))
        return read_snapshot;
    if (text_equal(key, "snapshot-log"))
        return read_snapshot_log_entry;
    return text_equal(key, "metadata-log") ? read_metadata_log_entry : NULL;
}

static status read_items(parser *p, item_reader read, error *err) {
    if (skip(p, "null"))
        return OK;
    TRY(expect(p, "[", err));
    if (skip(p, "]"))
        return OK;
    do {
        json_auto_t *item = NULL;
        slice text;
        TRY(next_value(p, &item, &text, err));
        TRY(read(p, item, text, err));
    } while (skip(p, ","));
    return expect(p, "]", err);
}

static status read_member(parser *p, error *err) {
    json_auto_t *name = NULL;
    slice text;
    TRY(next_value(p, &name, &text, err));
    p->head_bytes += text.len;
    const char *key = json_string_value(name);
    if (!key)
        return fail(err, ST_INVALID, "expected a key before byte %zu", offset_of(p));
    TRY(expect(p, ":", err));
    item_reader read = reader_for(key);
    if (read) {
        TRY_IN(read_items(p, read, err), err, "%s", key);
        return OK;
    }
    json_t *value;
    TRY(next_value(p, &value, &text, err));
    p->head_bytes += text.len;
    p->head_tree_bytes += DOC_ITEM_BYTES + doc_tree_bytes(text);
    doc_set(p->head, key, value);
    return OK;
}

static void number_partition_fields(const json_t *specs) {
    for (size_t s = 0; s < json_array_size(specs); s++) {
        const json_t *fields = doc_get(json_array_get(specs, s), "fields");
        for (size_t i = 0; i < json_array_size(fields); i++) {
            json_t *item = json_array_get(fields, i);
            if (json_is_object(item) && !doc_get(item, "field-id"))
                doc_set_int(item, "field-id", FIRST_PARTITION_FIELD_ID + (int64_t)i);
        }
    }
}

// V1 may have one schema and one spec in the place of lists, no sort orders and no UUID.
static void complete_v1(json_t *head) {
    json_t *only_schema = doc_get(head, "schema");
    if (!doc_get(head, "schemas") && json_is_object(only_schema)) {
        int64_t id = doc_int(only_schema, "schema-id", 0);
        doc_set_int(only_schema, "schema-id", id);
        doc_set(head, "schemas", json_pack("[O]", only_schema));
        doc_set_int(head, "current-schema-id", id);
    }
    json_t *only_spec = doc_get(head, "partition-spec");
    if (!doc_get(head, "partition-specs") && only_spec) {
        doc_set(head, "partition-specs", json_pack("[{si sO}]", "spec-id", 0, "fields", only_spec));
        doc_set_int(head, "default-spec-id", 0);
    }
    number_partition_fields(doc_get(head, "partition-specs"));
    if (!doc_get(head, "sort-orders")) {
        doc_set(head, "sort-orders", json_pack("[{si s[]}]", "order-id", 0, "fields"));
        doc_set_int(head, "default-sort-order-id", 0);
    }
    if (!doc_get(head, "table-uuid"))
        doc_set_text(head, "table-uuid", uuid_to_text((uint8_t[UUID_BYTES]){0}).text);
}

// Files from before there were branches name only the current snapshot.
static void complete_refs(json_t *head) {
    if (!doc_get(head, "refs"))
        doc_set_object(head, "refs");
    json_t *refs = doc_get(head, "refs");
    snapshot_ref head_of_main = {.snapshot_id = doc_int(head, "current-snapshot-id", NO_SNAPSHOT)};
    if (head_of_main.snapshot_id != NO_SNAPSHOT && json_is_object(refs) &&
        !doc_get(refs, MAIN_BRANCH))
        doc_set(refs, MAIN_BRANCH, snapshot_ref_to_json(&head_of_main));
}

static status read_file(slice stored, arena *mem, const table_metadata **out, error *err) {
    SCOPED(buffer_release) buffer unpacked = {0};
    parser p = {.mem = mem, .head = doc_keep(mem, json_object())};
    p.m = ARENA_NEW(mem, table_metadata);
    TRY(metadata_unpack(stored, &unpacked, &p.whole, err));
    if (p.whole.len == 0)
        return fail(err, ST_INVALID, "it is empty");
    p.rest = p.whole;

    TRY(expect(&p, "{", err));
    do
        TRY(read_member(&p, err));
    while (skip(&p, ","));
    TRY(expect(&p, "}", err));
    if (slice_trim(p.rest).len > 0)
        return fail(err, ST_INVALID, "text follows its end, at byte %zu", offset_of(&p));

    if (doc_int(p.head, "format-version", 0) == 1)
        complete_v1(p.head);
    complete_refs(p.head);
    p.m->head = p.head;
    TRY(metadata_index(p.m, mem, err));
    *out = p.m;
    return OK;
}

status metadata_parse(slice text, const char *name, arena *mem, const table_metadata **out,
                      error *err) {
    return blame_metadata_file(read_file(text, mem, out, err), name, err);
}
