#include "base/memory.h"
#include "base/random.h"
#include "query/definitions.h"
#include "query/service.h"

#define HISTORY_MS (45 * DAY_MS)
#define MANAGED_RESULT_MS DAY_MS
#define TIDY_INTERVAL_MS (10 * MINUTE_MS)

static const char *const verb_names[] = {
    [SQL_SELECT] = "SELECT",
    [SQL_INSERT] = "INSERT",
    [SQL_UPDATE] = "UPDATE",
    [SQL_DELETE] = "DELETE",
    [SQL_MERGE] = "MERGE",
    [SQL_CREATE_TABLE_AS] = "CREATE_TABLE_AS_SELECT",
    [SQL_CREATE_TABLE] = "CREATE_TABLE",
    [SQL_CREATE_EXTERNAL_TABLE] = "CREATE_TABLE",
    [SQL_DROP_TABLE] = "DROP_TABLE",
    [SQL_CREATE_DATABASE] = "CREATE_DATABASE",
    [SQL_DROP_DATABASE] = "DROP_DATABASE",
    [SQL_ADD_COLUMNS] = "ALTER_TABLE_ADD_COLUMN",
    [SQL_SET_PROPERTIES] = "ALTER_TABLE_SET_PROPERTIES",
    [SQL_UNSET_PROPERTIES] = "ALTER_TABLE_UNSET_PROPERTIES",
    [SQL_SHOW_DATABASES] = "SHOW_DATABASES",
    [SQL_SHOW_TABLES] = "SHOW_TABLES",
    [SQL_SHOW_COLUMNS] = "SHOW_COLUMNS",
    [SQL_SHOW_PROPERTIES] = "SHOW_TABLE_PROPERTIES",
    [SQL_DESCRIBE] = "DESCRIBE_TABLE",
};

static status remove_old_results(query_service *q, int64_t before_ms, error *err) {
    SCOPED(arena_release) arena names = {0};
    object_query query = {MANAGED_RESULTS_BUCKET};
    do {
        SCOPED(arena_release) arena mem = {0};
        object_page page;
        TRY(objects_list(q->options.objects, &query, &mem, &page, err));
        text_vec old = {0};
        VEC_EACH (object, &page.objects) {
            if (object->modified_ms < before_ms)
                VEC_PUSH_IN(&mem, &old, object->key);
        }
        TRY(objects_delete(q->options.objects, query.bucket, old.items, old.len, err));
        query.after = arena_copy_text(&names, page.next);
    } while (query.after);
    return OK;
}

static int64_t tidy(void *argument) {
    query_service *q = argument;
    spare_discard(q, TIDY_INTERVAL_MS);
    int64_t now_ms = clock_now_ms(&q->options.rt->clock);
    error err;
    if (failed(remove_old_results(q, now_ms - MANAGED_RESULT_MS, &err)) ||
        failed(executions_forget_before(q->options.meta, now_ms - HISTORY_MS, &err)))
        LOG_WARNING(&q->options.rt->log, "cannot remove old queries: %s", err.text);
    return TIDY_INTERVAL_MS;
}

status queries_open(const query_options *options, query_service **out, error *err) {
    TRY(definitions_migrate(options->meta, err));
    TRY(executions_migrate(options->meta, err));
    query_service *q = NEW(query_service);
    q->options = *options;
    q->http = http_client_open(NULL);
    workers_open(q);
    q->tidier = ticker_open("query-tidier", tidy, q);
    *out = q;
    return OK;
}

void queries_stop(query_service *q) {
    workers_stop(q);
    spare_discard(q, 0);
}

void queries_close(query_service **queries) {
    query_service *q = *queries;
    if (!q)
        return;
    queries_stop(q);
    ticker_close(&q->tidier);
    workers_close(q);
    http_client_close(&q->http);
    memory_release(queries);
}

static status check_file(query_service *q, const principal *caller, const char *action,
                         object_name name, arena *mem, error *err) {
    access_resource file = {bucket_arn(mem, name.bucket, name.key),
                            bucket_arn(mem, name.bucket, NULL)};
    return access_check(q->options.access, caller, action, &file, err);
}

static status choose_result_location(query_service *q, const principal *caller, sql_verb verb,
                                     arena *mem, query_execution *record, error *err) {
    const char *folder = doc_text(record->request, "OutputLocation");
    const char *extension = verb == SQL_SELECT ? ".csv" : verb > SQL_CREATE_TABLE_AS ? ".txt" : "";
    record->result_location =
        arena_format(mem, "%s%s%s%s", folder ?: "s3://" MANAGED_RESULTS_BUCKET,
                     text_ends_with(folder, "/") ? "" : "/", record->id, extension);
    if (!folder)
        return OK;
    object_name name;
    TRY(object_name_parse(record->result_location, mem, &name, err));
    if (strlen(name.key) > OBJECT_KEY_MAX_BYTES)
        return fail(err, ST_INVALID, "The output location leaves no room for a file's name.");
    TRY(check_file(q, caller, "s3:PutObject", name, mem, err));
    bucket_info bucket;
    TRY_IN(buckets_find(q->options.buckets, name.bucket, mem, &bucket, err), err,
           "Unable to verify/create output bucket %s", name.bucket);
    return OK;
}

static status find_earlier(query_service *q, const query_execution *again, arena *mem,
                           const char **id, error *err) {
    query_execution first;
    TRY(execution_get_by_token(q->options.meta, again, mem, &first, err));
    if (!json_equal(first.request, again->request) ||
        !text_equal(first.work_group, again->work_group))
        return fail_as(err, ST_INVALID, "TokenMismatch", "Idempotent parameters do not match");
    *id = first.id;
    return OK;
}

status queries_start(query_service *q, const query_order *order, arena *mem, const char **id,
                     error *err) {
    SCOPED(arena_release) arena scratch = {0};
    sql_statement statement;
    TRY(request_translate(order->request, q->options.profile, &scratch, &statement, err));
    query_execution fresh = {
        .id = arena_copy_text(mem, uuid_random().text),
        .region = order->region,
        .work_group = order->work_group,
        .owner = principal_id(order->caller, mem),
        .token = order->token,
        .request = order->request,
        .verb = verb_names[statement.verb],
        .pass = {.source_ip = order->caller->source_ip,
                 .is_secure = order->caller->is_secure,
                 .scan_limit_bytes = order->scan_limit_bytes},
        .submitted_ms = clock_now_ms(&q->options.rt->clock),
    };
    TRY(choose_result_location(q, order->caller, statement.verb, mem, &fresh, err));
    TRY(access_vend(q->options.access, order->caller, NULL, mem, &fresh.pass.keys, err));
    *id = fresh.id;
    status submitted = workers_submit(q, &fresh, err);
    return submitted.code == ST_EXISTS ? find_earlier(q, &fresh, mem, id, err) : submitted;
}

status queries_get(query_service *q, const char *region, const char *id, arena *mem,
                   query_execution *out, error *err) {
    TRY(execution_get(q->options.meta, region, id, mem, out, err));
    LOCK_SCOPE(&q->lock);
    const query_job *job = map_get(&q->jobs, slice_text(id));
    if (job && out->state == QUERY_RUNNING)
        out->scanned_bytes = job->scanned_bytes;
    return OK;
}

status queries_cancel(query_service *q, const char *id, error *err) {
    TRY(execution_cancel(q->options.meta, id, clock_now_ms(&q->options.rt->clock), err));
    workers_alert(q);
    return OK;
}

bool execution_has_managed_result(const query_execution *execution) {
    return !doc_get(execution->request, "OutputLocation");
}

status queries_open_result(query_service *q, const principal *caller,
                           const query_execution *execution, object_reader **out, error *err) {
    SCOPED(arena_release) arena mem = {0};
    object_name name;
    TRY(object_name_parse(execution->result_location, &mem, &name, err));
    if (!execution_has_managed_result(execution))
        TRY(check_file(q, caller, "s3:GetObject", name, &mem, err));
    else if (!caller->is_root && !text_equal(principal_id(caller, &mem), execution->owner))
        return fail(err, ST_DENIED, "%s may not read the result of a query that another ran",
                    caller->arn);
    TRY_IN(object_open(q->options.objects, name, out, err), err, "Could not find results");
    return OK;
}
