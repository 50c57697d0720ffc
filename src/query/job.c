#include "query/job.h"

#include "base/bytes.h"
#include "base/memory.h"
#include "base/utf8.h"
#include "query/definitions.h"
#include "query/run.h"

#include <inttypes.h>

query_job *job_new(const query_options *options, const query_execution *running) {
    query_job *job = NEW(query_job);
    arena *mem = &job->mem;
    job->options = options;
    int64_t waited_ms = MAX(running->started_ms - running->submitted_ms, 0);
    job->deadline_ms = monotonic_ms() + options->timeout_ms - waited_ms;
    const access_keys *keys = &running->pass.keys;
    job->record = (query_execution){
        .id = arena_copy_text(mem, running->id),
        .region = arena_copy_text(mem, running->region),
        .request = doc_keep(mem, json_deep_copy(running->request)),
        .result_location = arena_copy_text(mem, running->result_location),
        .pass.keys = {arena_copy_text(mem, keys->access_key_id),
                      arena_copy_text(mem, keys->secret_access_key),
                      arena_copy_text(mem, keys->session_token), keys->expires_ms},
        .pass.scan_limit_bytes = running->pass.scan_limit_bytes,
        .update_count = -1,
        .columns = doc_keep(mem, json_array()),
    };
    job->caller.source_ip = arena_copy_text(mem, running->pass.source_ip);
    job->caller.is_secure = running->pass.is_secure;
    return job;
}

void job_free(query_job **job) {
    if (*job)
        arena_release(&(*job)->mem);
    memory_release(job);
}

status request_translate(const json_t *request, const profile *account, arena *mem,
                         sql_statement *out, error *err) {
    text_vec parameters = {0};
    size_t i;
    json_t *parameter;
    json_array_foreach (doc_get(request, "ExecutionParameters"), i, parameter)
        VEC_PUSH_IN(mem, &parameters, json_string_value(parameter));
    const json_t *defaults = doc_get(request, "QueryExecutionContext");
    sql_context context = {doc_text(defaults, "Catalog"), doc_text(defaults, "Database"),
                           &parameters, account->strict_aws};
    return sql_translate(slice_text(doc_text(request, "Query")), &context, mem, out, err);
}

status job_check(query_job *job, error *err) {
    if (job->session.gateway)
        job->scanned_bytes = job->session.gateway->scanned_bytes;
    if (job->is_cancelled)
        return fail(err, ST_CANCELLED, CANCELLED_BY_USER);
    if (job->is_server_stopping)
        return fail(err, ST_UNAVAILABLE, "The server stopped before the query had finished.");
    int64_t limit_bytes = job->record.pass.scan_limit_bytes;
    if (limit_bytes && job->scanned_bytes > limit_bytes)
        return fail(err, ST_CANCELLED, "Bytes scanned limit was exceeded");
    if (monotonic_ms() > job->deadline_ms)
        return fail(err, ST_LIMIT,
                    "Query timeout: it ran past the limit of %" PRId64 " s (--query-timeout)",
                    job->options->timeout_ms / SECOND_MS);
    return OK;
}

static status watch_job(void *job, error *err) {
    return job_check(job, err);
}

static status run_statement(query_run *run, error *err) {
    if (run->statement->sql)
        return run_query(run, err);
    return run->statement->verb >= SQL_SHOW_DATABASES ? run_listing(run, err)
                                                      : run_definition(run, err);
}

// On AWS, Athena sees table buckets only once their catalog has been made in Glue.
static status check_integration(query_job *job, const sql_statement *statement, error *err) {
    bool uses_bucket = statement->target.bucket != NULL;
    VEC_EACH (source, &statement->sources)
        uses_bucket |= source->name.bucket != NULL;
    if (!uses_bucket || !job->options->profile->strict_aws)
        return OK;
    definition_key key = {DEFINES_CATALOG, job->record.region, S3_TABLES_CATALOG};
    definition found;
    return definition_get(job->options->meta, key, &job->mem, &found, err);
}

status job_run(query_job *job, const sql_statement *statement, http_client *http, error *err) {
    TRY(check_integration(job, statement, err));
    const query_options *options = job->options;
    query_session *session = &job->session;
    const access_keys *vended = &job->record.pass.keys;
    session->gateway->admit(session->gateway, &job->caller, vended);
    if (session->engine)
        engine_sign_in(session->engine, vended, job->record.region, (engine_watch){watch_job, job});
    object_name name;
    TRY(object_name_parse(job->record.result_location, &job->mem, &name, err));
    SCOPED(object_writer_close) object_writer *writer = NULL;
    TRY(object_create(options->objects, name, NULL, &writer, err));
    SCOPED(credentials_close)
    credentials *keys = credentials_fixed(
        &(aws_keys){vended->access_key_id, vended->secret_access_key, vended->session_token});
    query_run run = {
        .mem = &job->mem,
        .profile = options->profile,
        .statement = statement,
        .region = job->record.region,
        .endpoint = session->gateway->url,
        .http = http,
        .keys = keys,
        .engine = session->engine,
        .result = writer->sink,
        .columns = job->record.columns,
        .update_count = -1,
    };
    TRY(run_statement(&run, err));
    job->record.update_count = run.update_count;
    TRY_IN(execution_has_managed_result(&job->record)
               ? object_commit(writer, err)
               : buckets_commit(name.bucket, writer, NULL, err),
           err, "the statement ran, but its result could not be stored");
    return OK;
}

// Athena's names and numbers for failures. The first row that matches wins.
static const struct {
    status_code code;
    const char *phrase; // In DuckDB's message; null matches any.
    const char *name;
    int64_t type;
} failures[] = {
    {ST_INVALID, "Referenced column", "COLUMN_NOT_FOUND", 1006},
    {ST_INVALID, "not have a column", "COLUMN_NOT_FOUND", 1006},
    {ST_INVALID, "Function with name", "FUNCTION_NOT_FOUND", 1303},
    {ST_INVALID, "No function matches", "TYPE_MISMATCH", 1002},
    {ST_INVALID, "Cannot compare", "TYPE_MISMATCH", 1002},
    {ST_INVALID, "Conversion Error", "INVALID_CAST_ARGUMENT", 1100},
    {ST_INVALID, "Division by zero", "DIVISION_BY_ZERO", 1001},
    {ST_INVALID, "Parser Error", "SYNTAX_ERROR", 1003},
    {ST_INVALID, "Out of Memory", "EXCEEDED_MEMORY_LIMIT", 1000},
    {ST_INVALID, "Not implemented", "NOT_SUPPORTED", 1200},
    {ST_INVALID, "HTTP 403", "PERMISSION_DENIED", 1500},
    {ST_INVALID, "HTTP code 403", "PERMISSION_DENIED", 1500},
    {ST_NOT_FOUND, NULL, "TABLE_NOT_FOUND", 1301},
    {ST_DENIED, NULL, "PERMISSION_DENIED", 1500},
    {ST_UNSUPPORTED, NULL, "NOT_SUPPORTED", 1200},
    {ST_LIMIT, NULL, "EXCEEDED_LIMIT", 1000},
    {ST_EXISTS, NULL, "ALREADY_EXISTS", 1000},
    {ST_IN_USE, NULL, "GENERIC_USER_ERROR", 1000},
    {ST_INVALID, NULL, "GENERIC_USER_ERROR", 1000},
};

void job_note_ending(query_job *job, status result, const error *err) {
    query_execution *record = &job->record;
    record->finished_ms = clock_now_ms(&job->options->rt->clock);
    record->scanned_bytes = job->session.gateway ? job->session.gateway->scanned_bytes : 0;
    record->state = succeeded(result) ? QUERY_SUCCEEDED : QUERY_FAILED;
    if (succeeded(result))
        return;
    SCOPED(buffer_release) buffer cause = {0};
    utf8_append_repaired(&cause, slice_text(err->text));
    record->failure = arena_copy_text(&job->mem, buffer_text(&cause));
    record->failure_type = 100;
    if (result.code == ST_CANCELLED)
        record->state = QUERY_CANCELLED;
    for (size_t i = 0; i < COUNT_OF(failures); i++) {
        if (failures[i].code == result.code && strstr(err->text, failures[i].phrase ?: "")) {
            record->failure = arena_format(&job->mem, "%s: %s", failures[i].name, record->failure);
            record->failure_type = failures[i].type;
            return;
        }
    }
}
