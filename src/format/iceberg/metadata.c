// The typed view of a metadata file's head, and the file's text.
#include "format/iceberg/metadata.h"

#include "base/encoding.h"
#include "base/stored_document.h"
#include "format/iceberg/members.h"

#include <inttypes.h>

enum { REFS_MAX = 10000 };
enum { PARSE_SLACK_BYTES = 64 << 10 }; // For an entry of a log, which is parsed beside the head.

static status index_schemas(table_metadata *m, arena *mem, error *err) {
    json_t *schemas;
    int32_t current_id;
    TRY(doc_need_array(m->head, "schemas", &schemas, err));
    TRY(member_id(m->head, "current-schema-id", &current_id, err));
    for (size_t i = 0; i < json_array_size(schemas); i++) {
        const schema *s;
        TRY_IN(schema_from_json(json_array_get(schemas, i), mem, &s, err), err, "schema");
        VEC_PUSH_IN(mem, &m->schemas, s);
    }
    m->schema = metadata_find_schema(m, current_id);
    if (!m->schema)
        return fail(err, ST_INVALID, "the current schema, %d, does not exist", current_id);
    return OK;
}

static status index_specs(table_metadata *m, arena *mem, error *err) {
    json_t *specs;
    int32_t default_id;
    TRY(doc_need_array(m->head, "partition-specs", &specs, err));
    TRY(member_id(m->head, "default-spec-id", &default_id, err));
    m->last_partition_id = FIRST_PARTITION_FIELD_ID - 1;
    TRY(optional_id(m->head, "last-partition-id", &m->last_partition_id, err));
    for (size_t i = 0; i < json_array_size(specs); i++) {
        partition_spec spec;
        TRY(partition_spec_from_json(json_array_get(specs, i), mem, &spec, err));
        VEC_PUSH_IN(mem, &m->specs, spec);
        for (size_t f = 0; f < spec.field_count; f++)
            m->last_partition_id = MAX(m->last_partition_id, spec.fields[f].field_id);
    }
    m->spec = metadata_find_spec(m, default_id);
    if (!m->spec)
        return fail(err, ST_INVALID, "the default partition spec, %d, does not exist", default_id);
    return OK;
}

static status index_orders(table_metadata *m, arena *mem, error *err) {
    json_t *orders;
    int32_t default_id;
    TRY(doc_need_array(m->head, "sort-orders", &orders, err));
    TRY(member_id(m->head, "default-sort-order-id", &default_id, err));
    for (size_t i = 0; i < json_array_size(orders); i++) {
        sort_order order;
        TRY(sort_order_from_json(json_array_get(orders, i), mem, &order, err));
        VEC_PUSH_IN(mem, &m->orders, order);
    }
    m->order = metadata_find_order(m, default_id);
    if (!m->order)
        return fail(err, ST_INVALID, "the default sort order, %d, does not exist", default_id);
    return OK;
}

static status index_refs(table_metadata *m, arena *mem, error *err) {
    json_t *refs;
    TRY(doc_need_object(m->head, "refs", &refs, err));
    if (json_object_size(refs) > REFS_MAX)
        return fail(err, ST_LIMIT, "a table has at most %d branches and tags", REFS_MAX);
    const char *name;
    json_t *given;
    json_object_foreach (refs, name, given) {
        snapshot_ref ref;
        TRY(snapshot_ref_from_json(name, given, mem, &ref, err));
        const snapshot *target = metadata_find_snapshot(m, ref.snapshot_id);
        if (!target)
            return fail(err, ST_INVALID, "%s points at snapshot %" PRId64 ", which does not exist",
                        name, ref.snapshot_id);
        if (text_equal(name, MAIN_BRANCH))
            m->current_snapshot = target;
        VEC_PUSH_IN(mem, &m->refs, ref);
    }
    int64_t main_id = metadata_head_id(m);
    if (doc_int(m->head, "current-snapshot-id", main_id) != main_id)
        return fail(err, ST_INVALID, "\"current-snapshot-id\" is not the head of main");
    return OK;
}

static status index_scalars(table_metadata *m, arena *mem, error *err) {
    int64_t version;
    TRY(doc_need_int(m->head, "format-version", &version, err));
    if (version < 1 || version > NEWEST_FORMAT_VERSION)
        return fail(err, ST_UNSUPPORTED, "format version %" PRId64 " is not supported", version);
    m->format_version = (int)version;
    TRY(doc_need_text(m->head, "table-uuid", &m->uuid, err));
    TRY(doc_need_text(m->head, "location", &m->location, err));
    m->location = location_trim(m->location, mem);
    TRY(doc_need_int(m->head, "last-updated-ms", &m->last_updated_ms, err));
    TRY(member_id(m->head, "last-column-id", &m->last_column_id, err));
    if (version >= 2)
        TRY(doc_need_int(m->head, "last-sequence-number", &m->last_sequence_number, err));
    if (version >= 3)
        TRY(doc_need_int(m->head, "next-row-id", &m->next_row_id, err));
    // Writers count on from these.
    if (m->last_sequence_number < 0 || m->last_sequence_number > INT64_MAX / 2 ||
        m->next_row_id < 0 || m->next_row_id > INT64_MAX / 2)
        return fail(err, ST_INVALID, "\"last-sequence-number\" or \"next-row-id\" is out of range");
    return OK;
}

status metadata_index(table_metadata *m, arena *mem, error *err) {
    json_t *properties = NULL;
    json_t *statistics;
    TRY(index_scalars(m, mem, err));
    TRY(optional_strings(m->head, "properties", &properties, err));
    m->properties = properties ? properties : doc_keep(mem, json_object());
    TRY(optional_array(m->head, "statistics", &statistics, err));
    TRY(optional_array(m->head, "partition-statistics", &statistics, err));
    TRY(index_schemas(m, mem, err));
    TRY(index_specs(m, mem, err));
    TRY(index_orders(m, mem, err));
    return index_refs(m, mem, err);
}

// Replaces the comma that follows the last item, if there is one.
static void close_array(buffer *out) {
    if (out->ptr[out->len - 1] == ',')
        out->len--;
    buffer_append_byte(out, ']');
}

void metadata_write(buffer *out, const table_metadata *m) {
    doc_write(out, m->head);
    out->len--; // Reopens the object.

    buffer_append_text(out, ",\"snapshots\":[");
    VEC_EACH (s, &m->snapshots) {
        buffer_append(out, s->json);
        buffer_append_byte(out, ',');
    }
    close_array(out);

    buffer_append_text(out, ",\"snapshot-log\":[");
    VEC_EACH (entry, &m->snapshot_log)
        buffer_format(out, "{\"timestamp-ms\":%" PRId64 ",\"snapshot-id\":%" PRId64 "},",
                      entry->timestamp_ms, entry->snapshot_id);
    close_array(out);

    buffer_append_text(out, ",\"metadata-log\":[");
    VEC_EACH (entry, &m->metadata_log) {
        buffer_format(out, "{\"timestamp-ms\":%" PRId64 ",\"metadata-file\":", entry->timestamp_ms);
        json_quote(out, slice_text(entry->location));
        buffer_append_text(out, "},");
    }
    close_array(out);
    buffer_append_byte(out, '}');
}

// What the parser holds at once: the head, and one snapshot or one entry of a log.
static status check_head(const table_metadata *m, error *err) {
    size_t longest_bytes = 0;
    size_t largest_tree_bytes = 0;
    VEC_EACH (s, &m->snapshots) {
        longest_bytes = MAX(longest_bytes, s->json.len);
        largest_tree_bytes = MAX(largest_tree_bytes, doc_tree_bytes(s->json));
    }
    SCOPED(buffer_release) buffer head = {0};
    doc_write(&head, m->head);
    if (head.len + longest_bytes + PARSE_SLACK_BYTES > METADATA_TREE_MAX_BYTES)
        return fail(err, ST_LIMIT, "schemas and properties would be longer than %d bytes",
                    METADATA_TREE_MAX_BYTES);
    return stored_check_tree(
        doc_tree_bytes(buffer_view(&head)) + largest_tree_bytes + PARSE_SLACK_BYTES, err);
}

status metadata_check_size(const table_metadata *m, slice file, error *err) {
    if (file.len > METADATA_MAX_BYTES)
        return fail(err, ST_LIMIT, "the metadata would be longer than %d bytes; expire snapshots",
                    METADATA_MAX_BYTES);
    status whole = file.len > METADATA_TREE_MAX_BYTES
                       ? fail(err, ST_LIMIT, "the metadata would be longer than %d bytes",
                              METADATA_TREE_MAX_BYTES)
                       : stored_check_tree(doc_tree_bytes(file), err);
    return succeeded(whole) || !m ? whole : check_head(m, err);
}

int64_t metadata_head_id(const table_metadata *m) {
    return m->current_snapshot ? m->current_snapshot->id : NO_SNAPSHOT;
}

const schema *metadata_find_schema(const table_metadata *m, int32_t id) {
    VEC_EACH (s, &m->schemas) {
        if ((*s)->id == id)
            return *s;
    }
    return NULL;
}

const partition_spec *metadata_find_spec(const table_metadata *m, int32_t id) {
    VEC_EACH (spec, &m->specs) {
        if (spec->id == id)
            return spec;
    }
    return NULL;
}

const sort_order *metadata_find_order(const table_metadata *m, int32_t id) {
    VEC_EACH (order, &m->orders) {
        if (order->id == id)
            return order;
    }
    return NULL;
}

const snapshot *metadata_find_snapshot(const table_metadata *m, int64_t id) {
    for (size_t i = m->snapshots.len; i-- > 0;) { // The newest are asked for most.
        if (m->snapshots.items[i].id == id)
            return &m->snapshots.items[i];
    }
    return NULL;
}

const snapshot_ref *metadata_find_ref(const table_metadata *m, const char *name) {
    VEC_EACH (ref, &m->refs) {
        if (text_equal(ref->name, name))
            return ref;
    }
    return NULL;
}

const field *metadata_find_field(const table_metadata *m, int32_t id) {
    const field *found = schema_find_id(m->schema, id);
    for (size_t i = m->schemas.len; !found && i-- > 0;)
        found = schema_find_id(m->schemas.items[i], id);
    return found;
}

const char *metadata_property(const table_metadata *m, const char *key) {
    return doc_text(m->properties, key);
}

int64_t metadata_property_int(const table_metadata *m, const char *key, int64_t fallback) {
    int64_t value;
    return slice_to_i64(slice_text(metadata_property(m, key)), &value) ? value : fallback;
}

bool metadata_property_bool(const table_metadata *m, const char *key, bool fallback) {
    const char *value = metadata_property(m, key);
    return value ? slice_equal_folded(slice_text(value), SLICE("true")) : fallback;
}
