// Runs the jobs of one table of the server's own catalog, and records how they went.
#include "base/calendar.h"
#include "catalog/local_client.h"
#include "maintenance/internal.h"
#include "maintenance/pins.h"
#include "maintenance/removal.h"
#include "maintenance/retention.h"

static const struct {
    lane_kind lane;
    status (*run)(job *j, error *err);
} jobs[JOB_COUNT] = {
    [JOB_RECORD_EXPIRY] = {LANE_REWRITE, expire_records},
    [JOB_COMPACTION] = {LANE_REWRITE, compact},
    [JOB_SNAPSHOT_EXPIRY] = {LANE_CLEANUP, expire_snapshots},
    [JOB_FILE_REMOVAL] = {LANE_CLEANUP, remove_files},
};

// A job with all that it borrows.
typedef struct {
    job job;
    table_estate estate;
    stored_pins pins;
    arena mem;
    channel_vec feeds;
} local_job;

static void local_job_release(local_job *local) {
    job_release(&local->job);
    arena_release(&local->mem);
    catalog_client_close(&local->job.catalog);
}

static status local_job_open(local_job *local, const table_visit *visit, error *err) {
    const maintenance_dependencies *uses = &visit->service->uses;
    const catalog_entry *entry = visit->entry;
    local->estate = (table_estate){uses->meta, uses->objects, entry->id, entry->warehouse};
    local->pins = stored_pins_of(uses->meta, peers_self(uses->peers), entry->id);
    table_writer_identity writer = {.is_maintenance = true,
                                    .guard = {stored_pins_check, &local->pins}};
    local->job = (job){
        .rt = uses->rt,
        .catalog = local_client_open(uses->catalog, &entry->bucket, writer),
        .name = {entry->namespace_name, entry->name},
        .is_thorough = visit->request != NULL,
        .is_dry_run = visit->request && visit->request->is_dry_run,
        .removes_unused_files = true,
        .is_cancelled = &visit->service->is_stopping,
        .pins = &local->pins.keeper,
        .before_expiry = release_files,
        .context = &local->estate,
        .location = entry->location,
    };
    TRY(job_check_cancelled(&local->job, err));
    return store_settings(visit->service, entry, &local->job.settings, err);
}

static status local_job_load(local_job *local, maintenance_service *service, error *err) {
    job *j = &local->job;
    TRY(job_load(j, err));
    TRY(feeds_find(service, j->table.metadata, &local->mem, &local->feeds, err));
    j->is_thinned = local->feeds.len && !j->settings.owner_chose_retention &&
                    !service->uses.profile->strict_aws;
    return OK;
}

static void count(const table_visit *visit, job_kind kind, const char *name, double amount) {
    maintenance_service *service = visit->service;
    SCOPED(arena_release) arena mem = {0};
    const char *region = visit->entry->bucket.region;
    slice key = slice_text(arena_format(&mem, "%s/%d/%s", region, kind, name));
    LOCK_SCOPE(&service->metrics_lock);
    metric *m = map_get(&service->metrics, key);
    if (!m) {
        char *capitalised = arena_copy_text(&mem, name);
        capitalised[0] = (char)(capitalised[0] - 'a' + 'A');
        const char *unit = text_starts_with(name, "bytes") ? "Bytes" : "Count";
        metric_dimension by_job = {"Job", job_names[kind]};
        m = metric_open(service->uses.telemetry,
                        &(metric_key){region, "Calve/Maintenance", capitalised, unit,
                                      .dimensions = &by_job, .dimension_count = 1});
        if (m)
            map_put(&service->metrics, key, m);
    }
    metric_record(m, amount);
}

void metrics_close(maintenance_service *service) {
    MAP_EACH (entry, &service->metrics) {
        metric *m = entry->value; // A copy: the map takes a null value for an empty slot.
        metric_close(&m);
    }
    map_release(&service->metrics);
}

static void report_metrics(const table_visit *visit, job_kind kind, const job *j, status result) {
    count(visit, kind, "runs", 1);
    count(visit, kind, "failures", failed(result));
    for (job_figure figure = 0; figure < DID_COUNT; figure++)
        if (j->did[figure])
            count(visit, kind, figure_names[figure], (double)j->did[figure]);
}

static status attempt(local_job *local, const table_visit *visit, job_kind kind, error *err) {
    TRY(local_job_load(local, visit->service, err));
    if (kind != JOB_FILE_REMOVAL)
        TRY(feeds_check(local->job.table.metadata, &local->feeds, err));
    return jobs[kind].run(&local->job, err);
}

// The job's own failure goes into its outcome.
static status run_job(table_visit *visit, job_kind kind, json_t *outcome, error *err) {
    SCOPED(local_job_release) local_job local = {0};
    TRY(local_job_open(&local, visit, err));
    const job *j = &local.job;
    if (!j->settings.is_enabled[kind]) {
        doc_set_text(outcome, "status", "Disabled");
        return OK;
    }
    status result = attempt(&local, visit, kind, err);
    if (result.code == ST_CANCELLED)
        return result;
    if (result.code == ST_CORRUPT || result.code == ST_DENIED)
        error_prefix(err, "Iceberg validation exception");
    job_describe(j, result, err, outcome);
    visit->has_more |= j->has_more && succeeded(result);
    if (j->is_dry_run)
        return OK;
    report_metrics(visit, kind, j, result);
    return store_outcome(visit->service, visit->entry, kind, outcome, err);
}

status visit_lane(table_visit *visit, lane_kind lane_wanted, error *err) {
    for (job_kind kind = 0; kind < JOB_COUNT && visit->entry->metadata_location; kind++) {
        json_auto_t *outcome = json_object();
        if (jobs[kind].lane == lane_wanted && (kind != JOB_RECORD_EXPIRY || visit->expires_records))
            TRY(run_job(visit, kind, outcome, err));
    }
    return OK;
}

static status describe_retention(const table_visit *visit, json_t *into, error *err) {
    SCOPED(local_job_release) local_job local = {0};
    TRY(local_job_open(&local, visit, err));
    error unreadable; // The jobs' outcomes say why.
    if (failed(local_job_load(&local, visit->service, &unreadable)))
        return OK;
    const job *j = &local.job;
    json_t *retention = doc_set_object(into, "retention");
    doc_set_bool(retention, "thinned", j->is_thinned);
    if (j->is_thinned)
        doc_set_int(retention, "newestSnapshots", THINNED_SNAPSHOTS);
    doc_set_int(retention, "minSnapshotsToKeep", j->settings.min_snapshots);
    doc_set_int(retention, "maxSnapshotAgeHours", j->settings.snapshot_age_ms / HOUR_MS);
    doc_set_int(retention, "graceMinutes", RELEASE_GRACE_MS / MINUTE_MS);
    doc_set_int(retention, "unreferencedDays", j->settings.unreferenced_ms / DAY_MS);
    doc_set_int(retention, "nonCurrentDays", j->settings.noncurrent_ms / DAY_MS);
    return OK;
}

status maintenance_describe(maintenance_service *service, const catalog_entry *table, json_t *into,
                            error *err) {
    SCOPED(arena_release) arena mem = {0};
    json_t *outcomes = doc_set_object(into, "jobs");
    for (job_kind kind = 0; kind < JOB_COUNT; kind++) {
        job_status last;
        TRY(maintenance_job_status(service, table, kind, &mem, &last, err));
        json_t *outcome = doc_set_object(outcomes, job_names[kind]);
        doc_set_text(outcome, "status", last.is_enabled ? "Not_Yet_Run" : "Disabled");
        if (!last.ran_ms)
            continue;
        json_object_update(outcome, (json_t *)last.outcome);
        doc_set_text(outcome, "lastRunTimestamp", time_to_text(last.ran_ms, TIME_RFC3339).text);
    }
    return describe_retention(&(table_visit){service, table}, into, err);
}

static status run_all_jobs(table_visit *visit, error *err) {
    json_t *outcomes = doc_set_object(visit->request->report, "jobs");
    for (job_kind kind = 0; kind < JOB_COUNT; kind++)
        TRY(run_job(visit, kind, doc_set_object(outcomes, job_names[kind]), err));
    return describe_retention(visit, visit->request->report, err);
}

status visit_for_request(table_visit *visit, error *err) {
    const maintenance_request *request = visit->request;
    if (request->kind == REQUEST_MAINTAIN)
        return run_all_jobs(visit, err);
    SCOPED(local_job_release) local_job local = {0};
    TRY(local_job_open(&local, visit, err));
    if (request->kind == REQUEST_ROLLBACK) {
        TRY(local_job_load(&local, visit->service, err));
        return roll_back(visit, &local.job, &local.feeds, err);
    }
    TRY(restore_files(&local.job, err));
    doc_set_int(request->report, "filesRestored", local.job.did[DID_FILES_RESTORED]);
    return OK;
}
