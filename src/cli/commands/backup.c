// The copy shows one moment, at which this holds the metadata's write lock. Nothing can then
// commit, so no object is replaced, no position moves and no shard is made, while the files that
// belong to that moment are pinned. All the copying happens before or after.
#include "cli/data_directory.h"
#include "cli/progress.h"
#include "cli/report.h"
#include "store/log/local_audit.h"
#include "store/meta/sqlite.h"
#include "store/object/backing_claim.h"
#include "store/object/local_audit.h"

// Each pass leaves only the objects that were written during it.
enum { EARLY_PASSES = 2 };

typedef struct {
    runtime *rt;
    arena *mem;
    const char *from;
    const char *to;
    meta_store *meta;
    object_store *objects;
} backup;

static status make_destination(const backup *b, error *err) {
    text_vec names;
    TRY(fs_make_directories(b->rt->fs, b->to, err));
    TRY(fs_list(b->rt->fs, b->to, b->mem, &names, err));
    VEC_EACH (name, &names) {
        if (!text_equal(*name, "lost+found"))
            return fail(err, ST_EXISTS, "%s is not empty; give an empty or a new folder", b->to);
    }
    return OK;
}

static status pin_one_moment(const backup *b, meta_txn **moment, file_pins *pins, error *err) {
    SCOPED(meta_end) meta_txn *holding_writers = NULL;
    TRY(meta_begin_write(b->meta, &holding_writers, err));
    TRY(meta_begin_snapshot_sqlite(b->meta, moment, err));
    TRY(local_objects_pin(b->objects, data_directory_objects(b->to, b->mem), pins, err));
    return local_logs_pin(b->rt->fs, data_directory_logs(b->from, b->mem),
                          data_directory_logs(b->to, b->mem), pins, err);
}

static status copy_one_moment(const backup *b, error *err) {
    SCOPED(pins_release) file_pins pins = {0};
    SCOPED(meta_end) meta_txn *moment = NULL;
    TRY(pin_one_moment(b, &moment, &pins, err));
    TRY(meta_copy_sqlite(moment, data_directory_metadata(b->to, b->mem), err));
    meta_end(&moment); // The server's write-ahead log grows for as long as it lasts.
    return pins_copy(&pins, b->rt->fs, err);
}

static status place_objects(const backup *b, error *err) {
    SCOPED(meta_close) meta_store *meta = NULL;
    TRY(meta_join_sqlite(data_directory_metadata(b->to, b->mem), &meta, err));
    SCOPED(objects_close) object_store *objects = NULL;
    return objects_open_local(b->rt, meta, data_directory_objects(b->to, b->mem), &objects, err);
}

// The server goes on deleting from its store, so a copy of the rest would soon name missing
// objects.
static status check_has_own_objects(const backup *b, error *err) {
    const char *location;
    TRY(backing_claimed_location(b->meta, b->mem, &location, err));
    if (location)
        return fail(
            err, ST_UNSUPPORTED,
            "%s keeps its objects in %s, which a backup would not hold. Stop the server, and "
            "copy the directory and that prefix together",
            b->from, location);
    return OK;
}

static status run_backup(invocation *in, error *err) {
    backup b = {in->rt, &in->mem, flag_text(in, "data"), in->operands.items[0]};
    fs_prepare_process();
    TRY(data_directory_check(b.rt->fs, b.from, err));
    if (data_directory_is_of_node(b.rt->fs, b.from))
        return fail(err, ST_UNSUPPORTED,
                    "%s is a cluster node's, and holds no data. Back up PostgreSQL with its own "
                    "tools, and turn on versioning in the store's bucket",
                    b.from);
    SCOPED(meta_close) meta_store *meta = NULL;
    TRY(meta_join_sqlite(data_directory_metadata(b.from, b.mem), &meta, err));
    SCOPED(objects_close)
    object_store *objects = objects_view_local(b.rt, meta, data_directory_objects(b.from, b.mem));
    b.meta = meta;
    b.objects = objects;

    TRY(check_has_own_objects(&b, err));
    TRY(make_destination(&b, err));
    SCOPED(progress_end) progress *bar = progress_start("Backing up", PROGRESS_WAIT, 0);
    for (int pass = 0; pass < EARLY_PASSES; pass++)
        TRY(local_objects_copy(objects, data_directory_objects(b.to, b.mem), err));
    TRY(copy_one_moment(&b, err));
    TRY(place_objects(&b, err));
    TRY(data_directory_finish_copy(b.rt->fs, b.from, b.to, err));
    progress_end(&bar);
    json_t *result = report_new(in);
    doc_set_text(result, "from", b.from);
    doc_set_text(result, "to", b.to);
    report_line(in, result, "Backed up %s to %s.", b.from, b.to);
    return OK;
}

const command backup_command = {
    .name = "backup",
    .summary = "Copy a data directory as it is at one moment, even while its server runs",
    .operands = "DESTINATION",
    .min_operands = 1,
    .max_operands = 1,
    .flags = FLAG_TABLES(report_flags, data_directory_flags),
    .examples = "calve backup /backups/monday\n"
                "calve serve --data /backups/monday",
    .run = run_backup,
};
