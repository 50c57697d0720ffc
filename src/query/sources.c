// What a query reads: attached table buckets, and views for external and metadata tables.
#include "base/map.h"
#include "query/run.h"
#include "query/sql/formats.h"
#include "store/object/s3.h"

#include <inttypes.h>

enum { EXTERNAL_FILES_MAX = 100000 };

// Each reads `m`, the table's metadata.
static const struct {
    const char *name;
    const char *query;
} metadata_tables[] = {
    {"snapshots",
     "SELECT calve_moment(s) AS committed_at, (s ->> 'snapshot-id')::BIGINT AS snapshot_id,"
     " (s ->> 'parent-snapshot-id')::BIGINT AS parent_id, s ->> '/summary/operation' AS operation,"
     " s ->> 'manifest-list' AS manifest_list, json_merge_patch(s -> 'summary',"
     " '{\"operation\": null}')::MAP(VARCHAR, VARCHAR) AS summary"
     " FROM (SELECT unnest((m -> 'snapshots')::JSON[]) AS s FROM metadata)"},
    {"history", ", parents AS (SELECT (s ->> 'snapshot-id')::BIGINT AS snapshot_id,"
                " (s ->> 'parent-snapshot-id')::BIGINT AS parent_id"
                " FROM (SELECT unnest((m -> 'snapshots')::JSON[]) AS s FROM metadata)),"
                " ancestors(id) AS (SELECT (m ->> 'current-snapshot-id')::BIGINT FROM metadata"
                " UNION SELECT parent_id FROM parents JOIN ancestors ON snapshot_id = id)"
                " SELECT made_current_at, snapshot_id, parent_id,"
                " EXISTS (FROM ancestors WHERE id = snapshot_id) AS is_current_ancestor"
                " FROM (SELECT calve_moment(s) AS made_current_at, (s ->> 'snapshot-id')::BIGINT "
                "AS snapshot_id"
                " FROM (SELECT unnest((m -> 'snapshot-log')::JSON[]) AS s FROM metadata))"
                " LEFT JOIN parents USING (snapshot_id) ORDER BY made_current_at"},
    {"refs", "SELECT key AS name, upper(value ->> 'type') AS type,"
             " (value ->> 'snapshot-id')::BIGINT AS snapshot_id,"
             " (value ->> 'max-ref-age-ms')::BIGINT AS max_reference_age_in_ms,"
             " (value ->> 'min-snapshots-to-keep')::INTEGER AS min_snapshots_to_keep,"
             " (value ->> 'max-snapshot-age-ms')::BIGINT AS max_snapshot_age_in_ms"
             " FROM metadata, json_each(m -> 'refs')"},
};

#define FILE_COLUMNS                                                                               \
    "struct<content:int, file_path:string, file_format:string, record_count:bigint,"               \
    " file_size_in_bytes:bigint, column_sizes:map<int,bigint>, value_counts:map<int,bigint>,"      \
    " null_value_counts:map<int,bigint>, nan_value_counts:map<int,bigint>,"                        \
    " lower_bounds:map<int,binary>, upper_bounds:map<int,binary>, key_metadata:binary,"            \
    " split_offsets:array<bigint>, equality_ids:array<int>>"

static const char *current_manifest_list(const json_t *metadata) {
    size_t i;
    json_t *snapshot;
    json_array_foreach (doc_get(metadata, "snapshots"), i, snapshot) {
        if (doc_int(snapshot, "snapshot-id", 0) == doc_int(metadata, "current-snapshot-id", -1))
            return doc_text(snapshot, "manifest-list");
    }
    return NULL;
}

// `condition` is SQL on the manifest list's columns. With no such manifests, *out stays null.
static status list_manifests(query_run *run, const json_t *metadata, const char *condition,
                             json_t **out, error *err) {
    const char *list = current_manifest_list(metadata);
    if (!list)
        return OK;
    SCOPED(buffer_release) buffer query = {0};
    buffer_append_text(&query, "SELECT list(manifest_path) AS paths FROM read_avro(");
    sql_append_string(&query, list);
    buffer_format(&query, ") WHERE %s", condition);
    json_t *answer;
    TRY(engine_ask(run->engine, buffer_text(&query), run->mem, &answer, err));
    *out = doc_get(answer, "paths");
    return OK;
}

// DuckDB files every delete under the current partition spec, where other engines rightly do not
// apply it to a data file of an earlier one. The row would be gone for DuckDB alone.
status run_check_deletable(query_run *run, const sql_name *table, error *err) {
    json_t *metadata;
    TRY(run_load_table(run, table, false, &metadata, err));
    if (json_array_size(doc_get(metadata, "partition-specs")) < 2)
        return OK;
    const char *holds_earlier_data =
        arena_format(run->mem,
                     "content = 0 AND partition_spec_id <> %" PRId64
                     " AND added_files_count + existing_files_count > 0",
                     doc_int(metadata, "default-spec-id", 0));
    json_t *manifests = NULL;
    TRY(list_manifests(run, metadata, holds_earlier_data, &manifests, err));
    if (json_array_size(manifests))
        return fail(err, ST_UNSUPPORTED,
                    "rows of %s cannot be changed or deleted here, since some of its files have an "
                    "earlier partitioning; use Spark, Trino or PyIceberg",
                    table->table);
    return OK;
}

// Manifests differ in their partitions and their optional columns, so each is read by itself.
static status append_files_table(query_run *run, const json_t *metadata, buffer *out, error *err) {
    json_t *manifests = NULL;
    TRY(list_manifests(run, metadata, "true", &manifests, err));
    const sql_type *row;
    TRY(sql_type_parse(FILE_COLUMNS, run->mem, &row, err));
    SCOPED(buffer_release) buffer type = {0};
    sql_type_append_duckdb(&type, row);
    buffer_format(out, "SELECT unnest(f) FROM (SELECT NULL::%s AS f WHERE false",
                  buffer_text(&type));
    size_t i;
    json_t *path;
    json_array_foreach (manifests, i, path) {
        buffer_format(out, " UNION ALL SELECT data_file::%s FROM read_avro(", buffer_text(&type));
        sql_append_string(out, json_string_value(path));
        buffer_append_text(out, ") WHERE status <> 2");
    }
    buffer_append_byte(out, ')');
    return OK;
}

static status append_metadata_table(query_run *run, const char *name, const json_t *metadata,
                                    buffer *out, error *err) {
    if (text_equal(name, "files"))
        return append_files_table(run, metadata, out, err);
    for (size_t i = 0; i < COUNT_OF(metadata_tables); i++) {
        if (!text_equal(name, metadata_tables[i].name))
            continue;
        buffer_append_text(out, "WITH RECURSIVE metadata AS (SELECT ");
        sql_append_string(out, doc_dump(run->mem, metadata));
        buffer_format(out, "::JSON AS m) %s", metadata_tables[i].query);
        return OK;
    }
    return fail(err, ST_UNSUPPORTED,
                "there is no metadata table $%s: use $snapshots, $files, $history or $refs", name);
}

// As in Hive, names that start with an underscore or a dot are not data.
static bool holds_data(const object_info *object, size_t prefix_length) {
    const char *name = object->key + prefix_length;
    return object->size_bytes && *name != '_' && *name != '.' && !strstr(name, "/_") &&
           !strstr(name, "/.");
}

static status list_files(query_run *run, const char *location, text_vec *out, error *err) {
    object_name folder;
    TRY(object_name_parse(location, run->mem, &folder, err));
    if (*folder.key && !text_ends_with(folder.key, "/"))
        folder.key = arena_format(run->mem, "%s/", folder.key);
    SCOPED(objects_close) object_store *store = NULL;
    TRY(objects_open_s3(&(s3_options){run->http, run->keys, run->endpoint, run->region}, &store,
                        err));
    object_query query = {folder.bucket, folder.key};
    do {
        SCOPED(arena_release) arena mem = {0};
        object_page page;
        TRY(objects_list(store, &query, &mem, &page, err));
        VEC_EACH (object, &page.objects) {
            if (holds_data(object, strlen(folder.key)))
                VEC_PUSH_IN(run->mem, out,
                            object_location(run->mem, (object_name){folder.bucket, object->key}));
        }
        if (out->len > EXTERNAL_FILES_MAX)
            return fail(err, ST_LIMIT, "%s holds more than the limit of %d files", location,
                        EXTERNAL_FILES_MAX);
        query.after = arena_copy_text(run->mem, page.next);
    } while (query.after);
    return OK;
}

static status append_external_table(query_run *run, const json_t *table, buffer *out, error *err) {
    const json_t *storage = doc_get(table, "StorageDescriptor");
    const json_t *serde = doc_get(storage, "SerdeInfo");
    file_format format;
    TRY(file_format_of(doc_text(serde, "SerializationLibrary"), doc_get(serde, "Parameters"),
                       &format, err));
    sql_column_vec columns = {0};
    size_t i;
    json_t *described;
    json_array_foreach (doc_get(storage, "Columns"), i, described) {
        sql_column column = {doc_text(described, "Name")};
        TRY_IN(sql_type_parse(doc_text_or(described, "Type", ""), run->mem, &column.type, err), err,
               "the type of %s", column.name);
        VEC_PUSH_IN(run->mem, &columns, column);
    }
    if (columns.len == 0)
        return fail(err, ST_INVALID, "the table %s has no columns", doc_text(table, "Name"));
    text_vec files = {0};
    TRY(list_files(run, doc_text_or(storage, "Location", ""), &files, err));
    file_format_append_query(out, &format, &columns, &files);
    return OK;
}

// Loading the table here first gives the server's own words if it is missing or forbidden.
static status prepare_source(query_run *run, const sql_source *source, error *err) {
    json_t *table;
    TRY(run_load_table(run, &source->name, source->metadata != NULL, &table, err));
    if (!source->view)
        return OK;
    SCOPED(buffer_release) buffer query = {0};
    TRY(source->metadata ? append_metadata_table(run, source->metadata, table, &query, err)
                         : append_external_table(run, table, &query, err));
    buffer_format(engine_script(run->engine), "CREATE TEMP VIEW %s AS %s;\n", source->view,
                  buffer_text(&query));
    return OK;
}

// DuckDB must delete nothing: a commit that seems to have failed may have happened. Maintenance
// removes the files that nothing refers to.
static void attach_bucket(query_run *run, map *attached, const char *bucket) {
    if (!bucket || !set_add(attached, slice_text(bucket)))
        return;
    buffer_format(engine_script(run->engine),
                  "ATTACH '%s' AS \"" S3_TABLES_CATALOG
                  "/%s\" (TYPE iceberg, ENDPOINT '%s/iceberg',"
                  " AUTHORIZATION_TYPE 'sigv4', SIGV4_SERVICE 's3tables', SIGV4_REGION '%s',"
                  " ACCESS_DELEGATION_MODE 'none', REMOVE_FILES_ON_DELETE false,"
                  " DISABLE_MULTI_TABLE_COMMIT true);\n",
                  run_bucket_arn(run, bucket), bucket, run->endpoint, run->region);
}

status run_prepare_sources(query_run *run, error *err) {
    SCOPED(map_release) map attached = {0};
    attach_bucket(run, &attached, run->statement->target.bucket);
    VEC_EACH (source, &run->statement->sources) {
        TRY(prepare_source(run, source, err));
        if (!source->view)
            attach_bucket(run, &attached, source->name.bucket);
    }
    return OK;
}
