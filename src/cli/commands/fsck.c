#include "catalog/audit.h"
#include "cli/data_directory.h"
#include "store/log/local_audit.h"
#include "store/meta/sqlite.h"
#include "store/object/local_audit.h"
#include "table/audit.h"

#include <inttypes.h>
#include <stdio.h>

// Keys may hold control characters, which must not reach a terminal.
static void print_problem(void *context, const char *problem) {
    (void)context;
    for (const char *c = problem; *c; c++)
        putchar((unsigned char)*c < ' ' ? '?' : *c);
    putchar('\n');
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
    TRY(local_objects_check(objects, found, &checked->objects, err));
    return catalog_audit(meta, objects, table_audit, found, &checked->tables, err);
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

    findings found = {print_problem};
    amounts checked = {0};
    const char *logs = data_directory_logs(directory, &in->mem);
    findings_note(&found, local_logs_check(fs, logs, &found, &checked.records, err), err);
    findings_note(&found, check_indexed(in, directory, &found, &checked, err), err);
    printf("Checked: records %" PRIu64 ", objects %" PRIu64 ", tables %" PRIu64 ".\n",
           checked.records, checked.objects, checked.tables);
    if (found.problem_count)
        return fail(err, ST_CORRUPT, "%s has %" PRIu64 " problem%s", directory, found.problem_count,
                    found.problem_count == 1 ? "" : "s");
    return OK;
}

const command fsck_command = {
    .name = "fsck",
    .summary = "Read all of a stopped server's data, or a backup, and report any damage",
    .flags = FLAG_TABLES(data_directory_flags),
    .examples = "calve fsck\n"
                "calve fsck --data /backups/monday",
    .run = run_fsck,
};
