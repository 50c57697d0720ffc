#include "base/map.h"
#include "base/memory.h"
#include "base/random.h"
#include "query/definitions.h"
#include "query/job.h"
#include "query/sandbox.h"

enum { MAX_UNFINISHED = 100 };
#define HISTORY_MS (45 * DAY_MS)
#define MANAGED_RESULT_MS DAY_MS
#define TIDY_INTERVAL_MS (10 * MINUTE_MS)

struct query_service {
    query_options options;
    http_client *http;
    pool *workers;
    ticker *tidier;

    mutex lock;
    condition job_ended;
    map jobs;          // The unfinished, by id.
    size_t busy_count; // Jobs whose workers have not let go of them.
    bool is_stopping;
    // DuckDB takes longer to load than a small query takes to run, so one is kept loaded.
    query_session spare;
    int64_t spare_since_ms;
    bool has_warned;
};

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

static void session_close(query_session *session) {
    engine_close(&session->engine);
    if (session->gateway)
        session->gateway->close(session->gateway);
    session->gateway = NULL;
}

static status session_open(query_service *q, bool needs_engine, query_session *out, error *err) {
    const query_options *options = &q->options;
    TRY(options->gateways.open(options->gateways.context, &out->gateway, err));
    return needs_engine
               ? engine_open(options->rt, &options->engine, out->gateway, &out->engine, err)
               : OK;
}

static query_session take_spare(query_service *q, int64_t least_age_ms) {
    LOCK_SCOPE(&q->lock);
    query_session taken = {0};
    if (monotonic_ms() - q->spare_since_ms >= least_age_ms) {
        taken = q->spare;
        q->spare = (query_session){0};
    }
    return taken;
}

static bool lacks_spare(query_service *q) {
    LOCK_SCOPE(&q->lock);
    return !q->spare.engine && !q->is_stopping;
}

// A failure is left for the next query to meet and report.
static void prepare_spare(query_service *q) {
    SCOPED(session_close) query_session fresh = {0};
    error ignored;
    if (!lacks_spare(q) || failed(session_open(q, true, &fresh, &ignored)))
        return;
    LOCK_SCOPE(&q->lock);
    query_session old = q->spare;
    q->spare = fresh;
    q->spare_since_ms = monotonic_ms();
    fresh = old;
}

static status find_session(query_service *q, bool needs_engine, query_session *out, error *err) {
    if (needs_engine)
        *out = take_spare(q, 0);
    if (out->engine && engine_is_alive(out->engine))
        return OK;
    session_close(out);
    return session_open(q, needs_engine, out, err);
}

// The statement is translated again here, so that a waiting job holds only its text.
static status attempt(query_job *job, error *err) {
    query_service *q = job->service;
    job->started_ms = clock_now_ms(&q->options.rt->clock);
    TRY(job_check(job, err));
    sql_statement statement;
    TRY(request_translate(job->record.request, q->options.profile, &job->mem, &statement, err));
    TRY(find_session(q, statement.sql != NULL, &job->session, err));
    return job_run(job, &statement, q->http, err);
}

static void unlist(query_service *q, const query_job *job) {
    LOCK_SCOPE(&q->lock);
    map_remove(&q->jobs, slice_text(job->record.id));
}

static void job_free(query_job **job) {
    if (*job)
        arena_release(&(*job)->mem);
    memory_release(job);
}

static void release_place(query_service *q) {
    LOCK_SCOPE(&q->lock);
    q->busy_count--;
    condition_broadcast(&q->job_ended);
}

static void work(void *argument) {
    query_job *job = argument;
    query_service *q = job->service;
    error err;
    job_note_ending(job, attempt(job, &err), &err);
    bool used_engine = job->session.engine != NULL;
    engine_close(&job->session.engine); // Whoever sees the query end must find nothing running.
    if (failed(execution_finish(q->options.meta, &job->record, &err)))
        LOG_ERROR(&q->options.rt->log, "query %s: %s", job->record.id, err.text);
    unlist(q, job);
    session_close(&job->session);
    job_free(&job);
    if (used_engine)
        prepare_spare(q);
    release_place(q);
}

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
    query_session idle = take_spare(q, TIDY_INTERVAL_MS);
    session_close(&idle);
    int64_t now_ms = clock_now_ms(&q->options.rt->clock);
    error err;
    if (failed(remove_old_results(q, now_ms - MANAGED_RESULT_MS, &err)) ||
        failed(executions_forget_before(q->options.meta, now_ms - HISTORY_MS, &err)))
        LOG_WARNING(&q->options.rt->log, "cannot remove old queries: %s", err.text);
    return TIDY_INTERVAL_MS;
}

status queries_open(const query_options *options, query_service **out, error *err) {
    TRY(definitions_migrate(options->meta, err));
    TRY(executions_open(options->meta, clock_now_ms(&options->rt->clock), err));
    query_service *q = NEW(query_service);
    q->options = *options;
    q->http = http_client_open(NULL);
    q->workers = pool_open("query", options->concurrency);
    q->tidier = ticker_open("query-tidier", tidy, q);
    *out = q;
    return OK;
}

void queries_stop(query_service *q) {
    mutex_lock(&q->lock);
    q->is_stopping = true;
    MAP_EACH (entry, &q->jobs)
        ((query_job *)entry->value)->is_server_stopping = true;
    while (q->busy_count)
        condition_wait(&q->job_ended, &q->lock);
    mutex_unlock(&q->lock);
    query_session spare = take_spare(q, 0);
    session_close(&spare);
}

void queries_close(query_service **queries) {
    query_service *q = *queries;
    if (!q)
        return;
    queries_stop(q);
    ticker_close(&q->tidier);
    pool_close(&q->workers);
    http_client_close(&q->http);
    map_release(&q->jobs);
    memory_release(queries);
}

static status check_file(query_service *q, const principal *caller, const char *action,
                         object_name name, arena *mem, error *err) {
    access_resource file = {bucket_arn(mem, name.bucket, name.key),
                            bucket_arn(mem, name.bucket, NULL)};
    return access_check(q->options.access, caller, action, &file, err);
}

static status choose_result_location(query_job *job, const principal *caller, sql_verb verb,
                                     error *err) {
    query_execution *record = &job->record;
    const char *folder = doc_text(record->request, "OutputLocation");
    const char *extension = verb == SQL_SELECT ? ".csv" : verb > SQL_CREATE_TABLE_AS ? ".txt" : "";
    record->result_location =
        arena_format(&job->mem, "%s%s%s%s", folder ?: "s3://" MANAGED_RESULTS_BUCKET,
                     text_ends_with(folder, "/") ? "" : "/", record->id, extension);
    if (!folder)
        return OK;
    object_name name;
    TRY(object_name_parse(record->result_location, &job->mem, &name, err));
    if (strlen(name.key) > OBJECT_KEY_MAX_BYTES)
        return fail(err, ST_INVALID, "The output location leaves no room for a file's name.");
    TRY(check_file(job->service, caller, "s3:PutObject", name, &job->mem, err));
    bucket_info bucket;
    TRY_IN(buckets_find(job->options->buckets, name.bucket, &job->mem, &bucket, err), err,
           "Unable to verify/create output bucket %s", name.bucket);
    return OK;
}

static query_job *job_new(query_service *q, const query_order *order) {
    query_job *job = NEW(query_job);
    arena *mem = &job->mem;
    job->work = (task){work, job};
    job->service = q;
    job->options = &q->options;
    job->scan_limit_bytes = order->scan_limit_bytes;
    job->deadline_ms = monotonic_ms() + q->options.timeout_ms;
    job->caller.source_ip = arena_copy_text(mem, order->caller->source_ip);
    job->caller.is_secure = order->caller->is_secure;
    job->record = (query_execution){
        .id = arena_copy_text(mem, uuid_random().text),
        .region = arena_copy_text(mem, order->region),
        .work_group = arena_copy_text(mem, order->work_group),
        .owner = arena_copy_text(mem, principal_id(order->caller, mem)),
        .token = arena_copy_text(mem, order->token),
        .request = doc_keep(mem, json_deep_copy(order->request)),
        .submitted_ms = clock_now_ms(&q->options.rt->clock),
        .update_count = -1,
        .columns = doc_keep(mem, json_array()),
    };
    return job;
}

static status take_place(query_service *q, query_job *job, error *err) {
    LOCK_SCOPE(&q->lock);
    if (q->is_stopping)
        return fail(err, ST_UNAVAILABLE, "The server is stopping.");
    if (q->jobs.len >= MAX_UNFINISHED)
        return fail(err, ST_THROTTLED, "%d queries are queued or running, which is the limit.",
                    MAX_UNFINISHED);
    if (!q->has_warned && sandbox_shortfall())
        LOG_WARNING(&q->options.rt->log, "%s", sandbox_shortfall());
    q->has_warned = true;
    map_put(&q->jobs, slice_text(job->record.id), job);
    q->busy_count++;
    return OK;
}

static status submit(query_service *q, query_job *job, error *err) {
    TRY(take_place(q, job, err));
    status stored = execution_insert(q->options.meta, &job->record, err);
    if (succeeded(stored)) {
        pool_submit(q->workers, &job->work);
    } else {
        unlist(q, job);
        release_place(q);
    }
    return stored;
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
    SCOPED(job_free) query_job *job = job_new(q, order);
    job->record.verb = verb_names[statement.verb];
    TRY(choose_result_location(job, order->caller, statement.verb, err));
    TRY(access_vend(q->options.access, order->caller, NULL, &job->mem, &job->keys, err));
    *id = arena_copy_text(mem, job->record.id);
    status submitted = submit(q, job, err);
    if (submitted.code == ST_EXISTS)
        return find_earlier(q, &job->record, mem, id, err);
    if (succeeded(submitted))
        job = NULL;
    return submitted;
}

status queries_get(query_service *q, const char *region, const char *id, arena *mem,
                   query_execution *out, error *err) {
    // The job comes first: by the time that it is gone, its ending has been stored.
    mutex_lock(&q->lock);
    const query_job *job = map_get(&q->jobs, slice_text(id));
    bool is_cancelled = job && job->is_cancelled;
    int64_t started_ms = job ? job->started_ms : 0;
    int64_t scanned_bytes = job ? job->scanned_bytes : 0;
    mutex_unlock(&q->lock);
    TRY(execution_get(q->options.meta, region, id, mem, out, err));
    if (out->state == QUERY_QUEUED && !job) {
        out->state = QUERY_FAILED;
        out->failure = "The query has ended, but the server could not store how. See its log.";
        out->failure_type = 100;
    } else if (out->state == QUERY_QUEUED && started_ms) {
        out->state = QUERY_RUNNING;
        out->started_ms = started_ms;
        out->scanned_bytes = scanned_bytes;
    } else if (out->state == QUERY_QUEUED && is_cancelled) {
        out->state = QUERY_CANCELLED; // A worker will store that when it comes to the job.
    }
    return OK;
}

void queries_cancel(query_service *q, const char *id) {
    LOCK_SCOPE(&q->lock);
    query_job *job = map_get(&q->jobs, slice_text(id));
    if (job)
        job->is_cancelled = true;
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
