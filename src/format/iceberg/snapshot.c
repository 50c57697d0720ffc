#include "format/iceberg/snapshot.h"

#include "format/iceberg/members.h"

static status read_files(const json_t *from, arena *mem, snapshot *s, error *err) {
    bool lists_inline =
        !doc_get(from, "manifest-list") && json_is_array(doc_get(from, "manifests"));
    if (!lists_inline)
        TRY(doc_need_text(from, "manifest-list", &s->manifest_list, err));
    s->manifest_list = arena_copy_text(mem, s->manifest_list);
    return OK;
}

static status read_details(const json_t *from, arena *mem, snapshot *s, error *err) {
    json_t *summary = NULL;
    TRY(optional_int(from, "parent-snapshot-id", &s->parent_id, err));
    TRY(optional_int(from, "sequence-number", &s->sequence_number, err));
    TRY(doc_need_int(from, "timestamp-ms", &s->timestamp_ms, err));
    TRY(optional_id(from, "schema-id", &s->schema_id, err));
    TRY(optional_int(from, "first-row-id", &s->first_row_id, err));
    TRY(optional_int(from, "added-rows", &s->added_rows, err));
    TRY(optional_strings(from, "summary", &summary, err));
    if (s->sequence_number < 0)
        return fail(err, ST_INVALID, "\"sequence-number\" is negative");
    s->operation = arena_copy_text(mem, doc_text(summary, "operation"));
    return read_files(from, mem, s, err);
}

status snapshot_read_members(const json_t *from, arena *mem, snapshot *out, error *err) {
    *out =
        (snapshot){.parent_id = NO_SNAPSHOT, .schema_id = -1, .first_row_id = -1, .added_rows = -1};
    TRY_IN(doc_need_int(from, "snapshot-id", &out->id, err), err, "snapshot");
    if (out->id == NO_SNAPSHOT)
        return fail(err, ST_INVALID, "a snapshot cannot have the id -1");
    TRY_IN(read_details(from, mem, out, err), err, "snapshot %lld", (long long)out->id);
    return OK;
}

status snapshot_from_json(const json_t *from, arena *mem, snapshot *out, error *err) {
    TRY(snapshot_read_members(from, mem, out, err));
    out->json = slice_text(doc_dump(mem, from));
    return OK;
}

json_t *snapshot_to_json(const snapshot *s, const json_t *summary) {
    json_t *out = json_object();
    if (s->sequence_number > 0)
        doc_set_int(out, "sequence-number", s->sequence_number);
    doc_set_int(out, "snapshot-id", s->id);
    if (s->parent_id != NO_SNAPSHOT)
        doc_set_int(out, "parent-snapshot-id", s->parent_id);
    doc_set_int(out, "timestamp-ms", s->timestamp_ms);
    json_t *whole_summary = doc_set_object(out, "summary");
    doc_set_text(whole_summary, "operation", s->operation);
    json_object_update_missing(whole_summary, (json_t *)summary);
    doc_set_text(out, "manifest-list", s->manifest_list);
    if (s->schema_id >= 0)
        doc_set_int(out, "schema-id", s->schema_id);
    if (s->first_row_id >= 0)
        doc_set_int(out, "first-row-id", s->first_row_id);
    if (s->added_rows >= 0)
        doc_set_int(out, "added-rows", s->added_rows);
    return out;
}

json_t *snapshot_summary(const snapshot *s, arena *mem) {
    json_t *whole = NULL;
    error err;
    json_t *summary =
        succeeded(doc_parse(s->json, mem, &whole, &err)) ? doc_get(whole, "summary") : NULL;
    return summary ? summary : doc_keep(mem, json_object());
}

static status read_retention(const json_t *from, const char *key, int64_t *out, error *err) {
    TRY(optional_int(from, key, out, err));
    if (doc_get(from, key) && *out <= 0)
        return fail(err, ST_INVALID, "\"%s\" must be more than 0", key);
    return OK;
}

static status read_ref(const json_t *from, snapshot_ref *ref, error *err) {
    const char *type = doc_text(from, "type");
    ref->is_tag = text_equal(type, "tag");
    if (!ref->is_tag && !text_equal(type, "branch"))
        return fail(err, ST_INVALID, "\"type\" must be \"branch\" or \"tag\"");
    TRY(doc_need_int(from, "snapshot-id", &ref->snapshot_id, err));
    TRY(read_retention(from, "min-snapshots-to-keep", &ref->min_snapshots_to_keep, err));
    TRY(read_retention(from, "max-snapshot-age-ms", &ref->max_snapshot_age_ms, err));
    TRY(read_retention(from, "max-ref-age-ms", &ref->max_ref_age_ms, err));
    if (ref->is_tag && text_equal(ref->name, MAIN_BRANCH))
        return fail(err, ST_INVALID, "it must be a branch");
    if (ref->is_tag && (ref->min_snapshots_to_keep || ref->max_snapshot_age_ms))
        return fail(err, ST_INVALID, "only a branch keeps snapshots besides its head");
    return OK;
}

status snapshot_ref_from_json(const char *name, const json_t *from, arena *mem, snapshot_ref *out,
                              error *err) {
    *out = (snapshot_ref){.name = arena_copy_text(mem, name)};
    TRY_IN(read_ref(from, out, err), err, "ref %s", name);
    return OK;
}

json_t *snapshot_ref_to_json(const snapshot_ref *ref) {
    json_t *out = json_object();
    doc_set_int(out, "snapshot-id", ref->snapshot_id);
    doc_set_text(out, "type", ref->is_tag ? "tag" : "branch");
    if (ref->min_snapshots_to_keep)
        doc_set_int(out, "min-snapshots-to-keep", ref->min_snapshots_to_keep);
    if (ref->max_snapshot_age_ms)
        doc_set_int(out, "max-snapshot-age-ms", ref->max_snapshot_age_ms);
    if (ref->max_ref_age_ms)
        doc_set_int(out, "max-ref-age-ms", ref->max_ref_age_ms);
    return out;
}
