#include "base/arn.h"
#include "base/encoding.h"
#include "query/run.h"

// Glue answers every failure with status 400.
static status name_failure(http_response *response, status result) {
    const char *name = http_error_name(response);
    if (text_equal(name, "EntityNotFoundException"))
        return (status){ST_NOT_FOUND};
    if (text_equal(name, "AlreadyExistsException"))
        return (status){ST_EXISTS};
    return text_equal(name, "AccessDeniedException") ? (status){ST_DENIED} : result;
}

static status send_request(query_run *run, http_request request, json_t *input, json_t **output,
                           error *err) {
    if (input)
        request.body = slice_text(doc_dump(run->mem, doc_keep(run->mem, input)));
    request.signing.keys = run->keys;
    request.signing.region = run->region;
    SCOPED(http_response_release) http_response response = {0};
    TRY(http_send(run->http, &request, &response, err));
    status result = http_check(&response, err);
    if (failed(result))
        return name_failure(&response, result);
    return output ? doc_parse(buffer_view(&response.body), run->mem, output, err) : OK;
}

status call_glue(query_run *run, const char *operation, json_t *input, json_t **output,
                 error *err) {
    http_pair headers[] = {{"content-type", "application/x-amz-json-1.1"},
                           {"x-amz-target", arena_format(run->mem, "AWSGlue.%s", operation)}};
    http_request request = {
        "POST", run->endpoint, {headers, COUNT_OF(headers)}, .signing.signing_name = "glue"};
    return send_request(run, request, input, output, err);
}

const char *run_bucket_arn(const query_run *run, const char *bucket) {
    return arn_format(run->mem, "s3tables", run->region, run->profile->account, "bucket/%s",
                      bucket);
}

static void append_segment(buffer *url, const char *collection, const char *name) {
    if (!name)
        return;
    buffer_append_text(url, collection);
    percent_encode(url, slice_text(name), "");
}

status call_catalog(query_run *run, const char *method, sql_name name, const char *suffix,
                    json_t *input, json_t **output, error *err) {
    SCOPED(buffer_release) buffer url = {0};
    buffer_append_text(&url, run->endpoint);
    append_segment(&url, "/iceberg/v1/", run_bucket_arn(run, name.bucket));
    append_segment(&url, "/namespaces/", name.database);
    append_segment(&url, "/tables/", name.table);
    buffer_append_text(&url, suffix);
    http_pair headers[] = {{"content-type", "application/json"}};
    http_request request = {method,
                            buffer_text(&url),
                            {headers, COUNT_OF(headers)},
                            .signing.signing_name = "s3tables"};
    return send_request(run, request, input, output, err);
}

const json_t *metadata_current_schema(const json_t *metadata) {
    size_t i;
    json_t *schema;
    json_array_foreach (doc_get(metadata, "schemas"), i, schema) {
        if (doc_int(schema, "schema-id", 0) == doc_int(metadata, "current-schema-id", 0))
            return schema;
    }
    return doc_get(metadata, "schema");
}

status run_load_table(query_run *run, const sql_name *name, bool with_history, json_t **out,
                      error *err) {
    json_t *answer;
    if (!name->bucket) {
        json_t *input = json_pack("{ss ss}", "DatabaseName", name->database, "Name", name->table);
        TRY(call_glue(run, "GetTable", input, &answer, err));
        *out = doc_get(answer, "Table");
        return OK;
    }
    TRY(call_catalog(run, "GET", *name, with_history ? "" : "?snapshots=refs", NULL, &answer, err));
    *out = doc_get(answer, "metadata");
    if (run->profile->strict_aws && iceberg_schema_has_capitals(metadata_current_schema(*out)))
        return fail(err, ST_NOT_FOUND,
                    "the table %s.%s is hidden, for a column's name has capitals", name->database,
                    name->table);
    return OK;
}

static status list_in_glue(query_run *run, const sql_name *parent, const char **next, text_vec *out,
                           error *err) {
    json_t *input = json_object();
    doc_set_text(input, "DatabaseName", parent->database);
    doc_set_text(input, "NextToken", *next);
    json_t *answer;
    TRY(call_glue(run, parent->database ? "GetTables" : "GetDatabases", input, &answer, err));
    size_t i;
    json_t *item;
    json_array_foreach (doc_get(answer, parent->database ? "TableList" : "DatabaseList"), i, item)
        VEC_PUSH_IN(run->mem, out, doc_text(item, "Name"));
    *next = doc_text(answer, "NextToken");
    return OK;
}

static status list_in_catalog(query_run *run, const sql_name *parent, const char **next,
                              text_vec *out, error *err) {
    SCOPED(buffer_release) buffer suffix = {0};
    buffer_append_text(&suffix, parent->database ? "/tables" : "/namespaces");
    append_segment(&suffix, "?pageToken=", *next);
    json_t *answer;
    TRY(call_catalog(run, "GET", *parent, buffer_text(&suffix), NULL, &answer, err));
    size_t i;
    json_t *item;
    json_array_foreach (doc_get(answer, parent->database ? "identifiers" : "namespaces"), i, item)
        VEC_PUSH_IN(run->mem, out,
                    doc_text(item, "name") ?: json_string_value(json_array_get(item, 0)));
    *next = doc_text(answer, "next-page-token");
    return OK;
}

status run_list_names(query_run *run, const sql_name *parent, text_vec *out, error *err) {
    const char *next = NULL;
    do {
        TRY(parent->bucket ? list_in_catalog(run, parent, &next, out, err)
                           : list_in_glue(run, parent, &next, out, err));
    } while (next);
    return OK;
}
