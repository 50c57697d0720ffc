#include "cli/progress.h"
#include "cli/report.h"
#include "cli/table_connection.h"
#include "cli/table_route.h"
#include "maintenance/job.h"

#include <inttypes.h>
#include <stdio.h>

static const flag maintain_flags[] = {
    {"dry-run", NULL, "Say what the jobs would do, and change nothing"},
    {"status", NULL, "Run nothing: show the jobs' last runs, and the retention in force"},
    {0},
};

static void run_here(job j, status (*run)(job *j, error *err), json_t *outcome) {
    error err;
    status result = job_load(&j, &err);
    if (succeeded(result))
        result = run(&j, &err);
    job_describe(&j, result, &err, outcome);
    job_release(&j);
}

// Another catalog's files are not Calve's to remove, so only these two jobs run.
static status maintain_elsewhere(invocation *in, json_t **report, error *err) {
    if (flag_is_set(in, "status"))
        return fail(err, ST_INVALID, "--status is for the tables of a Calve server");
    job j = {
        .rt = in->rt,
        .settings = settings_from((const json_t *[JOB_COUNT]){0}),
        .is_thorough = true,
        .is_dry_run = flag_is_set(in, "dry-run"),
    };
    TRY(table_connect(in, in->operands.items[0], &j.catalog, &j.name, err));
    *report = doc_keep(&in->mem, json_object());
    json_t *jobs = doc_set_object(*report, "jobs");
    SCOPED(progress_end) progress *bar = progress_start(in->operands.items[0], PROGRESS_WAIT, 0);
    run_here(j, compact, doc_set_object(jobs, job_names[JOB_COMPACTION]));
    run_here(j, expire_snapshots, doc_set_object(jobs, job_names[JOB_SNAPSHOT_EXPIRY]));
    return OK;
}

static status get_report(invocation *in, json_t **report, error *err) {
    if (names_other_catalog(in))
        return maintain_elsewhere(in, report, err);
    json_t *input = doc_keep(&in->mem, json_pack("{sb}", "dryRun", flag_is_set(in, "dry-run")));
    return table_route_call(in, "maintenance", flag_is_set(in, "status") ? NULL : input, report,
                            err);
}

// "filesWritten" becomes "files written".
static void print_words(const char *name) {
    for (; *name; name++) {
        uint8_t lower = ascii_lower((uint8_t)*name);
        printf(lower == (uint8_t)*name ? "%c" : " %c", lower);
    }
}

static void print_job(const char *title, const json_t *outcome) {
    printf("%-21s%s", title, doc_text_or(outcome, "status", ""));
    if (doc_text(outcome, "lastRunTimestamp"))
        printf(" at %s", doc_text(outcome, "lastRunTimestamp"));
    for (job_figure figure = 0; figure < DID_COUNT; figure++) {
        if (!doc_get(outcome, figure_names[figure]))
            continue;
        printf(", %" PRId64 " ", doc_int(outcome, figure_names[figure], 0));
        print_words(figure_names[figure]);
    }
    if (doc_text(outcome, "failureMessage"))
        printf(": %s", doc_text(outcome, "failureMessage"));
    printf("\n");
}

static void print_retention(const json_t *retention) {
    int64_t hours = doc_int(retention, "maxSnapshotAgeHours", 0);
    printf("%-21s", "Retention");
    if (doc_bool(retention, "thinned", false))
        printf("The newest %" PRId64 " snapshots and one an hour, for %" PRId64 " hours\n",
               doc_int(retention, "newestSnapshots", 0), hours);
    else
        printf("Every snapshot for %" PRId64 " hours, and always the newest %" PRId64 "\n", hours,
               doc_int(retention, "minSnapshotsToKeep", 0));
}

static void print_report(const json_t *report, bool is_dry_run) {
    static const char *const titles[JOB_COUNT] = {"Record expiration", "Compaction",
                                                  "Snapshot expiry", "File removal"};
    if (is_dry_run)
        printf("A dry run: nothing was changed.\n");
    for (job_kind kind = 0; kind < JOB_COUNT; kind++) {
        const json_t *outcome = doc_get(doc_get(report, "jobs"), job_names[kind]);
        if (outcome)
            print_job(titles[kind], outcome);
    }
    if (doc_get(report, "retention"))
        print_retention(doc_get(report, "retention"));
}

static status run_maintain(invocation *in, error *err) {
    json_t *report;
    TRY(get_report(in, &report, err));
    if (!report_as_json(in, report))
        print_report(report, flag_is_set(in, "dry-run"));
    for (job_kind kind = 0; kind < JOB_COUNT && !flag_is_set(in, "status"); kind++) {
        const json_t *outcome = doc_get(doc_get(report, "jobs"), job_names[kind]);
        if (doc_text(outcome, "failureMessage"))
            return fail(err, ST_INVALID, "%s failed: %s", job_names[kind],
                        doc_text(outcome, "failureMessage"));
    }
    return OK;
}

const command maintain_command = {
    .name = "maintain",
    .summary = "Compact a table, expire its snapshots and remove its unused files, now",
    .operands = "BUCKET.NAMESPACE.TABLE",
    .min_operands = 1,
    .max_operands = 1,
    .flags = FLAG_TABLES(report_flags, maintain_flags, connection_flags, catalog_flags),
    .examples = "calve maintain lake.web.clicks --dry-run\n"
                "calve maintain lake.web.clicks --status\n"
                "calve maintain web.clicks --catalog http://localhost:8181 --warehouse lake\n",
    .run = run_maintain,
};
