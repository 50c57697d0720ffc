#include "format/iceberg/view_metadata.h"

#include "base/random.h"
#include "base/stored_document.h"
#include "format/iceberg/members.h"
#include "format/iceberg/metadata.h"

#include <inttypes.h>

enum { DEFAULT_VERSIONS_KEPT = 10 };

typedef struct {
    arena *mem;
    json_t *view;
    int64_t now_ms;
    int64_t last_schema_id;  // Of the last one added, or -1.
    int64_t last_version_id; // The same.
} view_draft;

static const char *sql_dialect(const json_t *representation) {
    bool is_sql = text_equal(doc_text(representation, "type"), "sql");
    return is_sql ? doc_text(representation, "dialect") : NULL;
}

static size_t count_dialect(const json_t *version, const char *dialect) {
    const json_t *representations = doc_get(version, "representations");
    size_t count = 0;
    for (size_t i = 0; i < json_array_size(representations); i++) {
        const char *other = sql_dialect(json_array_get(representations, i));
        count += other && slice_equal_folded(slice_text(other), slice_text(dialect));
    }
    return count;
}

static status check_representation(const json_t *version, const json_t *representation,
                                   error *err) {
    const char *text;
    TRY(doc_need_text(representation, "type", &text, err));
    if (!text_equal(text, "sql"))
        return OK;
    TRY(doc_need_text(representation, "sql", &text, err));
    TRY(doc_need_text(representation, "dialect", &text, err));
    if (count_dialect(version, text) > 1)
        return fail_as(err, ST_INVALID, "RepeatedDialect",
                       "Cannot add multiple queries for dialect %s", text);
    return OK;
}

static status check_version(const json_t *view, const json_t *version, error *err) {
    json_t *member;
    int64_t number;
    int32_t id;
    TRY(doc_need_int(version, "timestamp-ms", &number, err));
    TRY(member_id(version, "schema-id", &id, err));
    if (!array_find_by_id(doc_get(view, "schemas"), "schema-id", id))
        return fail(err, ST_INVALID, "the view has no schema with the id %d", id);
    TRY(doc_need_object(version, "summary", &member, err));
    TRY(optional_strings(version, "summary", &member, err));
    TRY(doc_need_array(version, "default-namespace", &member, err));
    TRY(doc_need_array(version, "representations", &member, err));
    if (json_array_size(member) > SCHEMA_MAX_LEAVES)
        return fail(err, ST_LIMIT, "it has more than %d representations", SCHEMA_MAX_LEAVES);
    for (size_t i = 0; i < json_array_size(member); i++)
        TRY(check_representation(version, json_array_get(member, i), err));
    return OK;
}

static json_t *current_version(const json_t *view) {
    return array_find_by_id(doc_get(view, "versions"), "version-id",
                            doc_int(view, "current-version-id", -1));
}

static status check_view(const json_t *view, arena *mem, error *err) {
    const char *text;
    json_t *list;
    int32_t id;
    TRY(doc_need_text(view, "view-uuid", &text, err));
    TRY(doc_need_text(view, "location", &text, err));
    if (doc_int(view, "format-version", 0) != 1)
        return fail(err, ST_UNSUPPORTED, "a view's format version must be 1");
    TRY(optional_strings(view, "properties", &list, err));
    TRY(doc_need_array(view, "version-log", &list, err));
    TRY(doc_need_array(view, "schemas", &list, err));
    for (size_t i = 0; i < json_array_size(list); i++) {
        const schema *parsed;
        TRY(schema_from_json(json_array_get(list, i), mem, &parsed, err));
    }
    TRY(doc_need_array(view, "versions", &list, err));
    for (size_t i = 0; i < json_array_size(list); i++) {
        TRY(member_id(json_array_get(list, i), "version-id", &id, err));
        TRY(check_version(view, json_array_get(list, i), err));
    }
    return current_version(view) ? OK : fail(err, ST_INVALID, "the view has no current version");
}

static status read_view(slice stored, arena *mem, const json_t **out, error *err) {
    SCOPED(buffer_release) buffer unpacked = {0};
    slice text;
    json_t *view;
    TRY(metadata_unpack(stored, &unpacked, &text, err));
    if (text.len > METADATA_TREE_MAX_BYTES)
        return fail(err, ST_LIMIT, "it is longer than %d bytes", METADATA_TREE_MAX_BYTES);
    TRY(stored_parse(text, mem, &view, err));
    TRY(check_view(view, mem, err));
    *out = view;
    return OK;
}

status view_parse(slice text, const char *name, arena *mem, const json_t **out, error *err) {
    return blame_metadata_file(read_view(text, mem, out, err), name, err);
}

// Takes the reference to `item`, and returns its id: that of one that differs only in its id and
// its time, or else the next.
static int64_t add_or_reuse(json_t *list, json_t *item, const char *id_key, int64_t first_id) {
    json_auto_t *owned = item;
    for (size_t i = 0; i < json_array_size(list); i++) {
        json_auto_t *other = json_copy(json_array_get(list, i));
        int64_t id = doc_int(other, id_key, 0);
        doc_set_int(item, id_key, id);
        doc_set(other, "timestamp-ms", json_incref(doc_get(item, "timestamp-ms")));
        if (json_equal(item, other))
            return id;
    }
    int64_t id = MAX(first_id, array_highest_id(list, id_key) + 1);
    doc_set_int(item, id_key, id);
    json_array_append(list, owned);
    return id;
}

static status add_schema(view_draft *d, const json_t *from, error *err) {
    const schema *added;
    TRY(schema_from_json(from, d->mem, &added, err));
    d->last_schema_id =
        add_or_reuse(doc_get(d->view, "schemas"), schema_to_json(added), "schema-id", 0);
    return OK;
}

static status add_version(view_draft *d, const json_t *from, bool uses_last_schema, error *err) {
    if (!json_is_object(from))
        return fail(err, ST_INVALID, "\"view-version\" must be an object");
    json_t *version = doc_keep(d->mem, json_deep_copy(from));
    if (uses_last_schema || doc_int(version, "schema-id", 0) == -1)
        doc_set_int(version, "schema-id", d->last_schema_id);
    TRY_IN(check_version(d->view, version, err), err, "Invalid view version");
    d->last_version_id =
        add_or_reuse(doc_get(d->view, "versions"), json_incref(version), "version-id", 1);
    return OK;
}

static status set_current_version(view_draft *d, int64_t id, error *err) {
    if (id == -1)
        id = d->last_version_id;
    const json_t *version = array_find_by_id(doc_get(d->view, "versions"), "version-id", id);
    if (!version)
        return fail(err, ST_INVALID, "the view has no version with the id %" PRId64, id);
    if (version == current_version(d->view))
        return OK;
    doc_set_int(d->view, "current-version-id", id);
    bool is_newest = id == array_highest_id(doc_get(d->view, "versions"), "version-id");
    bool is_new = is_newest && id == d->last_version_id;
    json_t *entry = doc_append_object(doc_get(d->view, "version-log"));
    doc_set_int(entry, "timestamp-ms", is_new ? doc_int(version, "timestamp-ms", 0) : d->now_ms);
    doc_set_int(entry, "version-id", id);
    return OK;
}

static status keep_member(const view_draft *d, const char *view_key, const json_t *update,
                          const char *key, error *err) {
    if (!json_equal(doc_get(d->view, view_key), doc_get(update, key)))
        return fail(err, ST_INVALID, "a view's \"%s\" cannot change", view_key);
    return OK;
}

static status apply_one(view_draft *d, const json_t *update, error *err) {
    const char *action = doc_text_or(update, "action", "");
    if (text_equal(action, "assign-uuid"))
        return keep_member(d, "view-uuid", update, "uuid", err);
    if (text_equal(action, "upgrade-format-version"))
        return keep_member(d, "format-version", update, "format-version", err);
    if (text_equal(action, "set-properties"))
        return properties_set(doc_get(d->view, "properties"), update, err);
    if (text_equal(action, "remove-properties"))
        return properties_remove(doc_get(d->view, "properties"), update, err);
    if (text_equal(action, "add-schema"))
        return add_schema(d, doc_get(update, "schema"), err);
    if (text_equal(action, "add-view-version"))
        return add_version(d, doc_get(update, "view-version"), false, err);
    if (text_equal(action, "set-current-view-version")) {
        int64_t id;
        TRY(doc_need_int(update, "view-version-id", &id, err));
        return set_current_version(d, id, err);
    }
    if (text_equal(action, "set-location")) {
        const char *location;
        TRY(doc_need_text(update, "location", &location, err));
        doc_set_text(d->view, "location", location_trim(location, d->mem));
        return OK;
    }
    return fail(err, ST_INVALID, "\"%s\" is not an update that a view can have", action);
}

// Drops the oldest versions, and with them the log up to where they were last current.
static status expire_versions(json_t *view, error *err) {
    const char *setting = doc_text(doc_get(view, "properties"), "version.history.num-entries");
    uint64_t kept = DEFAULT_VERSIONS_KEPT;
    if (setting && (!slice_to_u64(slice_text(setting), &kept) || kept == 0))
        return fail(err, ST_INVALID, "version.history.num-entries must be positive but was %s",
                    setting);
    json_t *versions = doc_get(view, "versions");
    const json_t *current = current_version(view);
    while (json_array_size(versions) > kept)
        json_array_remove(versions, json_array_get(versions, 0) == current ? 1 : 0);

    json_t *log = doc_get(view, "version-log");
    bool has_gap = false;
    for (size_t i = json_array_size(log); i-- > 0;) {
        int64_t id = doc_int(json_array_get(log, i), "version-id", -1);
        has_gap = has_gap || !array_find_by_id(versions, "version-id", id);
        if (has_gap)
            json_array_remove(log, i);
    }
    return OK;
}

static status check_dialects_kept(const json_t *before, const json_t *after, error *err) {
    if (text_equal(doc_text(doc_get(after, "properties"), "replace.drop-dialect.allowed"), "true"))
        return OK;
    const json_t *representations = doc_get(current_version(before), "representations");
    for (size_t i = 0; i < json_array_size(representations); i++) {
        const char *dialect = sql_dialect(json_array_get(representations, i));
        if (dialect && count_dialect(current_version(after), dialect) == 0)
            return fail(err, ST_INVALID,
                        "the view would lose its %s dialect; to allow that, set "
                        "replace.drop-dialect.allowed=true",
                        dialect);
    }
    return OK;
}

status view_create(const json_t *request, const char *location, int64_t now_ms, arena *mem,
                   const json_t **out, error *err) {
    json_t *view =
        json_pack("{ss si ss s{} s[] s[] s[]}", "view-uuid", uuid_random().text, "format-version",
                  1, "location", location, "properties", "schemas", "versions", "version-log");
    view_draft d = {mem, doc_keep(mem, view), now_ms, -1, -1};
    json_t *properties = NULL;
    TRY(optional_strings(request, "properties", &properties, err));
    json_object_update(doc_get(view, "properties"), properties);
    TRY_IN(add_schema(&d, doc_get(request, "schema"), err), err, "schema");
    TRY(add_version(&d, doc_get(request, "view-version"), true, err));
    TRY(set_current_version(&d, -1, err));
    *out = view;
    return expire_versions(view, err);
}

static status check_requirement(const json_t *base, const json_t *requirement, error *err) {
    const char *type = doc_text_or(requirement, "type", "");
    const char *actual = doc_text(base, "view-uuid");
    const char *expected;
    if (!text_equal(type, "assert-view-uuid"))
        return fail(err, ST_INVALID, "\"%s\" is not a requirement that a view can have", type);
    TRY(doc_need_text(requirement, "uuid", &expected, err));
    if (!slice_equal_folded(slice_text(expected), slice_text(actual)))
        return fail(err, ST_CONFLICT,
                    "Requirement failed: view UUID does not match: expected %s != %s", expected,
                    actual);
    return OK;
}

status view_apply(const json_t *base, const json_t *requirements, const json_t *updates,
                  int64_t now_ms, arena *mem, const json_t **out, error *err) {
    for (size_t i = 0; i < json_array_size(requirements); i++)
        TRY(check_requirement(base, json_array_get(requirements, i), err));
    view_draft d = {mem, doc_keep(mem, json_deep_copy(base)), now_ms, -1, -1};
    if (!doc_get(d.view, "properties"))
        doc_set_object(d.view, "properties");
    for (size_t i = 0; i < json_array_size(updates); i++)
        TRY(apply_one(&d, json_array_get(updates, i), err));
    TRY(check_dialects_kept(base, d.view, err));
    TRY(expire_versions(d.view, err));
    *out = json_equal(d.view, base) ? base : d.view;
    return OK;
}
