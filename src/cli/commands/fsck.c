#include "catalog/audit.h"
#include "cli/data_directory.h"
#include "cli/progress.h"
#include "cli/report.h"
#include "cli/terminal.h"
#include "store/log/local_audit.h"
#include "store/meta/sqlite.h"
#include "store/object/audit.h"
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

static status check_indexed(invocation *in, const char *directory, findings *found,
                            amounts *checked, error *err) {
    SCOPED(meta_close) meta_store *meta = NULL;
    TRY(meta_join_sqlite(data_directory_metadata(directory, &in->mem), &meta, err));
    TRY(meta_check_sqlite(meta, found, err));
    SCOPED(objects_close)
    object_store *objects =
        objects_view_local(in->rt, meta, data_directory_objects(directory, &in->mem));
    TRY(objects_check(objects, found, &checked->objects, err));
    return catalog_audit(meta, objects, table_audit, found, &checked->tables, err);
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
    const filesystem *fs = in->rt->fs;
    const char *directory = flag_text(in, "data");
    SCOPED(file_close) file *lock = NULL;
    TRY(data_directory_check(fs, directory, err));
    status locked = data_directory_lock(fs, directory, &lock, err);
    if (locked.code == ST_IN_USE)
        return fail(err, ST_IN_USE, "a server is using %s; stop it, or check a backup", directory);
    TRY(locked);

    json_t *result = report_new(in);
    findings found = {keep_problem, doc_set_array(result, "problems")};
    progress *bar = progress_start("Checking", PROGRESS_WAIT, 0);
    amounts checked = {0};
    const char *logs = data_directory_logs(directory, &in->mem);
    findings_note(&found, local_logs_check(fs, logs, &found, &checked.records, err), err);
    findings_note(&found, check_indexed(in, directory, &found, &checked, err), err);
    progress_end(&bar);
    print_report(in, result, &checked);
    if (found.problem_count)
        return fail(err, ST_CORRUPT, "%s has %" PRIu64 " problem%s", directory, found.problem_count,
                    found.problem_count == 1 ? "" : "s");
    return OK;
}

const command fsck_command = {
    .name = "fsck",
    .summary = "Read all of a stopped server's data, or a backup, and report any damage",
    .flags = FLAG_TABLES(report_flags, data_directory_flags),
    .examples = "calve fsck\n"
                "calve fsck --data /backups/monday",
    .run = run_fsck,
};
