#include "catalog/audit.h"
#include "cli/data_directory.h"
#include "cli/progress.h"
#include "cli/report.h"
#include "cli/store_flags.h"
#include "cli/terminal.h"
#include "store/log/local_audit.h"
#include "store/log/shared_audit.h"
#include "store/meta/postgres.h"
#include "store/meta/sqlite.h"
#include "store/object/audit.h"
#include "store/object/backed.h"
#include "store/object/backing_claim.h"
#include "store/object/local_audit.h"
#include "table/audit.h"

#include <inttypes.h>
#include <stdio.h>

// They are printed at the end, where no bar is in their way.
static void keep_problem(void *problems, const char *problem) {
    doc_append(problems, doc_string(slice_text(problem)));
}

typedef struct {
    uint64_t records;
    uint64_t objects;
    uint64_t tables;
} amounts;

typedef struct {
    invocation *in;
    backing_options store;
    const char *subject; // For the verdict.
    findings found;
    amounts checked;
} inspection;

static status check_contents(inspection *i, meta_store *meta, object_store *objects, error *err) {
    TRY(objects_check(objects, &i->found, &i->checked.objects, err));
    return catalog_audit(meta, objects, table_audit, &i->found, &i->checked.tables, err);
}

static status check_in_store(inspection *i, meta_store *meta, error *err) {
    runtime *rt = i->in->rt;
    SCOPED(backing_close) backing_store *backing = NULL;
    TRY(backing_open(rt, meta, &i->store, &backing, err));
    TRY(backing_check_claim(backing, err));
    if (meta_is_shared(meta))
        TRY(shared_logs_check(rt, meta, backing, &i->found, &i->checked.records, err));
    SCOPED(objects_close) object_store *objects = objects_open_backed(rt, meta, backing);
    return check_contents(i, meta, objects, err);
}

static status check_indexed(inspection *i, const char *directory, error *err) {
    arena *mem = &i->in->mem;
    SCOPED(meta_close) meta_store *meta = NULL;
    TRY(meta_join_sqlite(data_directory_metadata(directory, mem), &meta, err));
    TRY(meta_check_sqlite(meta, &i->found, err));
    if (i->store.location)
        return check_in_store(i, meta, err);
    TRY(backing_check_unclaimed(meta, err));
    SCOPED(objects_close)
    object_store *objects =
        objects_view_local(i->in->rt, meta, data_directory_objects(directory, mem));
    return check_contents(i, meta, objects, err);
}

static status check_directory(inspection *i, const char *directory, error *err) {
    const filesystem *fs = i->in->rt->fs;
    i->subject = directory;
    TRY(data_directory_check(fs, directory, err));
    if (data_directory_is_of_node(fs, directory))
        return fail(
            err, ST_INVALID,
            "%s is a cluster node's, and holds no data; give the cluster's --meta and --store",
            directory);
    SCOPED(file_close) file *lock = NULL;
    status locked = data_directory_lock(fs, directory, &lock, err);
    if (locked.code == ST_IN_USE)
        return fail(err, ST_IN_USE, "a server is using %s; stop it, or check a backup", directory);
    TRY(locked);

    const char *logs = data_directory_logs(directory, &i->in->mem);
    findings_note(&i->found, local_logs_check(fs, logs, &i->found, &i->checked.records, err), err);
    status indexed = check_indexed(i, directory, err);
    // The wrong flags, or a store that is away, say nothing about the data.
    if (indexed.code == ST_INVALID || indexed.code == ST_IN_USE || indexed.code == ST_UNAVAILABLE)
        return indexed;
    findings_note(&i->found, indexed, err);
    return OK;
}

static status check_cluster(inspection *i, const char *url, error *err) {
    i->subject = "the cluster";
    if (!i->store.location)
        return fail(err, ST_INVALID, "--meta needs the cluster's --store");
    SCOPED(meta_close) meta_store *meta = NULL;
    TRY_IN(meta_open_postgres(url, &meta, err), err, "--meta");
    return check_in_store(i, meta, err);
}

static void print_report(invocation *in, json_t *result, const amounts *checked) {
    doc_set_int(result, "records", (int64_t)checked->records);
    doc_set_int(result, "objects", (int64_t)checked->objects);
    doc_set_int(result, "tables", (int64_t)checked->tables);
    if (report_as_json(in, result))
        return;
    const json_t *problems = doc_get(result, "problems");
    for (size_t i = 0; i < json_array_size(problems); i++)
        puts(one_line(&in->mem, json_string_value(json_array_get(problems, i))));
    printf("Checked: records %" PRIu64 ", objects %" PRIu64 ", tables %" PRIu64 ".\n",
           checked->records, checked->objects, checked->tables);
}

static status run_fsck(invocation *in, error *err) {
    json_t *result = report_new(in);
    inspection i = {in, .found = {keep_problem, doc_set_array(result, "problems")}};
    TRY(store_flags_read(in, &i.store, err));
    const char *url = flag_text(in, "meta");
    SCOPED(progress_end) progress *bar = progress_start("Checking", PROGRESS_WAIT, 0);
    TRY(url ? check_cluster(&i, url, err) : check_directory(&i, flag_text(in, "data"), err));
    progress_end(&bar);
    print_report(in, result, &i.checked);
    if (i.found.problem_count)
        return fail(err, ST_CORRUPT, "%s has %s", i.subject,
                    format_count((int64_t)i.found.problem_count, "problem").text);
    return OK;
}

const command fsck_command = {
    .name = "fsck",
    .summary = "Read all data of a stopped server, a backup or a cluster, and report any damage",
    .flags = FLAG_TABLES(report_flags, data_directory_flags, meta_flags, store_flags),
    .examples = "calve fsck\n"
                "calve fsck --data /backups/monday\n"
                "calve fsck --meta postgres://db/calve --store s3://acme/calve",
    .run = run_fsck,
};
