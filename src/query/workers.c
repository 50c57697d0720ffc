#include "base/memory.h"
#include "query/sandbox.h"
#include "query/service.h"

#define QUEUE_TOPIC "queries"
#define ROUND_INTERVAL_MS SECOND_MS

// A node that is leaving would have to fail the query in a moment, so it leaves it to the others.
static bool take_worker(query_service *q) {
    if (peers_is_leaving(q->options.nodes))
        return false;
    LOCK_SCOPE(&q->lock);
    bool is_free = !q->is_stopping && q->busy_count < q->options.concurrency;
    q->busy_count += is_free;
    return is_free;
}

static void release_worker(query_service *q) {
    LOCK_SCOPE(&q->lock);
    q->busy_count--;
    condition_broadcast(&q->job_ended);
}

static void list_job(query_service *q, query_job *job) {
    LOCK_SCOPE(&q->lock);
    if (!q->has_warned && sandbox_shortfall())
        LOG_WARNING(&q->options.rt->log, "%s", sandbox_shortfall());
    q->has_warned = true;
    job->is_server_stopping = q->is_stopping;
    map_put(&q->jobs, slice_text(job->record.id), job);
}

static void unlist_job(query_service *q, const query_job *job) {
    LOCK_SCOPE(&q->lock);
    map_remove(&q->jobs, slice_text(job->record.id));
}

static status attempt(query_job *job, error *err) {
    query_service *q = job->service;
    TRY(job_check(job, err));
    sql_statement statement;
    TRY(request_translate(job->record.request, q->options.profile, &job->mem, &statement, err));
    TRY(session_find(q, statement.sql != NULL, &job->session, err));
    return job_run(job, &statement, q->http, err);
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
    unlist_job(q, job);
    session_close(&job->session);
    job_free(&job);
    if (used_engine)
        spare_prepare(q);
    release_worker(q);
    ticker_wake(q->foreman);
}

static query_job *enlist(query_service *q, const query_execution *record) {
    query_job *job = job_new(&q->options, record);
    job->service = q;
    job->work = (task){work, job};
    list_job(q, job);
    return job;
}

static void launch(query_service *q, query_job *job) {
    job->is_launched = true;
    pool_submit(q->workers, &job->work);
}

// The job is listed before its row says that it runs, or the foreman would take it for lost.
static status start_here(query_service *q, query_execution *fresh, error *err) {
    fresh->state = QUERY_RUNNING;
    fresh->node = peers_self(q->options.nodes);
    fresh->started_ms = fresh->submitted_ms;
    query_job *job = enlist(q, fresh);
    status stored = execution_insert(q->options.meta, fresh, q->options.nodes, err);
    if (succeeded(stored)) {
        launch(q, job);
    } else {
        unlist_job(q, job);
        job_free(&job);
        release_worker(q);
    }
    ticker_wake(q->foreman);
    return stored;
}

status workers_submit(query_service *q, query_execution *fresh, error *err) {
    if (take_worker(q))
        return start_here(q, fresh, err);
    TRY(execution_insert(q->options.meta, fresh, q->options.nodes, err));
    workers_alert(q);
    return OK;
}

void workers_alert(query_service *q) {
    ticker_wake(q->foreman);
    peers_tell(q->options.nodes, QUEUE_TOPIC, "");
}

// ---- The foreman ----

static status start_queued(query_service *q, const char *id, error *err) {
    SCOPED(arena_release) arena mem = {0};
    query_execution taken;
    status claimed = execution_claim(q->options.meta, id, peers_self(q->options.nodes),
                                     clock_now_ms(&q->options.rt->clock), &mem, &taken, err);
    if (succeeded(claimed))
        launch(q, enlist(q, &taken));
    else
        release_worker(q);
    return claimed.code == ST_NOT_FOUND ? OK : claimed; // Another node was quicker.
}

// Passes a cancellation on to the job, and reads its progress. False if it does not run here.
static bool visit_job(query_service *q, const unfinished_query *row, int64_t *scanned_bytes) {
    LOCK_SCOPE(&q->lock);
    query_job *job = map_get(&q->jobs, slice_text(row->id));
    if (!job)
        return false;
    job->lacks_row = false;
    job->is_cancelled |= row->is_cancelled;
    *scanned_bytes = job->scanned_bytes;
    return true;
}

static status look_after(query_service *q, const unfinished_query *row, error *err) {
    const query_options *options = &q->options;
    if (!row->node)
        return take_worker(q) ? start_queued(q, row->id, err) : OK;
    bool is_own = text_equal(row->node, peers_self(options->nodes));
    int64_t scanned_bytes = row->scanned_bytes;
    if (is_own ? !visit_job(q, row, &scanned_bytes) : !row->is_node_alive)
        return execution_abandon(options->meta, row->id, clock_now_ms(&options->rt->clock), err);
    if (scanned_bytes == row->scanned_bytes || !peers_are_possible(options->nodes))
        return OK;
    return execution_note_progress(options->meta, row->id, scanned_bytes, err);
}

// Before the rows are read, so that the row of each job that is marked must be among them.
static void mark_jobs(query_service *q) {
    LOCK_SCOPE(&q->lock);
    MAP_EACH (entry, &q->jobs) {
        query_job *job = entry->value;
        job->lacks_row = job->is_launched;
    }
}

// Their work group was deleted, or the others took this node for dead and failed them. Nobody could
// stop them any more, and they might yet change a table.
static void cancel_rowless_jobs(query_service *q) {
    LOCK_SCOPE(&q->lock);
    MAP_EACH (entry, &q->jobs) {
        query_job *job = entry->value;
        job->is_cancelled |= job->lacks_row;
    }
}

static status make_round(query_service *q, bool *has_work, error *err) {
    SCOPED(arena_release) arena mem = {0};
    unfinished_queries rows = {0};
    mark_jobs(q);
    TRY(executions_list_unfinished(q->options.meta, &mem, &rows, err));
    *has_work = rows.len > 0;
    VEC_EACH (row, &rows)
        TRY(look_after(q, row, err));
    cancel_rowless_jobs(q);
    return OK;
}

static int64_t supervise(void *argument) {
    query_service *q = argument;
    error err;
    bool has_work = true;
    if (failed(make_round(q, &has_work, &err)))
        LOG_DEBUG(&q->options.rt->log, "cannot look after the queue of queries: %s", err.text);
    // The node that queued a query goes on looking, so an idle one may rely on notices.
    return has_work ? ROUND_INTERVAL_MS : MINUTE_MS;
}

static void wake_foreman(void *context, const char *subject) {
    (void)subject;
    ticker_wake(((query_service *)context)->foreman);
}

void workers_open(query_service *q) {
    q->workers = pool_open("query", q->options.concurrency);
    mutex_lock(&q->lock); // Keeps the first round from starting a job before `foreman` is set.
    q->foreman = ticker_open("query-foreman", supervise, q);
    mutex_unlock(&q->lock);
    q->queue_changes = (peer_listener){QUEUE_TOPIC, wake_foreman, q};
    q->node_changes = (peer_listener){PEERS_CHANGED, wake_foreman, q};
    peers_listen(q->options.nodes, &q->queue_changes);
    peers_listen(q->options.nodes, &q->node_changes);
}

void workers_stop(query_service *q) {
    LOCK_SCOPE(&q->lock);
    q->is_stopping = true;
    MAP_EACH (entry, &q->jobs)
        ((query_job *)entry->value)->is_server_stopping = true;
    while (q->busy_count)
        condition_wait(&q->job_ended, &q->lock);
}

void workers_close(query_service *q) {
    peers_stop_listening(q->options.nodes, &q->queue_changes);
    peers_stop_listening(q->options.nodes, &q->node_changes);
    pool_close(&q->workers); // First, since a worker's last step wakes the foreman.
    ticker_close(&q->foreman);
    map_release(&q->jobs);
}
