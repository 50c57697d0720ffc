// Every attempt makes the target's metadata and records afresh, so the source may even have run
// since the last one. Only objects are worth keeping from attempt to attempt.
#include "access/cluster_account.h"
#include "base/digest.h"
#include "base/encoding.h"
#include "cli/data_directory.h"
#include "cli/progress.h"
#include "cli/report.h"
#include "cli/store_flags.h"
#include "store/log/import.h"
#include "store/meta/import.h"
#include "store/meta/origin.h"
#include "store/meta/postgres.h"
#include "store/meta/sqlite.h"
#include "store/object/backed.h"
#include "store/object/backing_claim.h"
#include "store/object/import.h"
#include "store/object/local_audit.h"

#include <inttypes.h>
#include <signal.h>
#include <stdio.h>

typedef struct {
    meta_store *meta;
    backing_store *backing; // The source's is null if its objects are on its disk.
} deployment;

typedef struct {
    invocation *in;
    const char *directory;
    file *lock;
    deployment source;
    deployment target;
    object_store *objects; // The source's. Null if the target takes over its prefix.

    progress *bar;
    uint64_t row_count;
    uint64_t record_count;
    _Atomic uint64_t object_count;
    _Atomic uint64_t object_bytes;
    bool has_root_keys;
} migration;

static void migration_close(migration *m) {
    progress_end(&m->bar);
    objects_close(&m->objects);
    backing_close(&m->target.backing);
    backing_close(&m->source.backing);
    meta_close(&m->target.meta);
    meta_close(&m->source.meta);
    file_close(&m->lock);
}

static void begin_step(migration *m, const char *label, progress_unit unit, uint64_t total) {
    progress_end(&m->bar);
    m->bar = progress_start(label, unit, total);
}

static void ignore_problem(void *context, const char *problem) {
    (void)context;
    (void)problem;
}

static status open_source(migration *m, error *err) {
    const filesystem *fs = m->in->rt->fs;
    TRY(data_directory_check(fs, m->directory, err));
    if (data_directory_is_of_node(fs, m->directory))
        return fail(err, ST_INVALID, "%s is a cluster node's, and holds nothing to migrate",
                    m->directory);
    status locked = data_directory_lock(fs, m->directory, &m->lock, err);
    if (locked.code == ST_IN_USE)
        return fail(err, ST_IN_USE, "a server is using %s; stop it first", m->directory);
    TRY(locked);
    TRY(meta_join_sqlite(data_directory_metadata(m->directory, &m->in->mem), &m->source.meta, err));
    findings found = {ignore_problem};
    TRY(meta_check_sqlite(m->source.meta, &found, err));
    if (found.problem_count)
        return fail(err, ST_CORRUPT, "the metadata of %s is damaged; `calve fsck` says how",
                    m->directory);
    return OK;
}

// A source with a store of its own is reached at the target's endpoint, with the same keys.
static status open_source_objects(migration *m, backing_options options, error *err) {
    runtime *rt = m->in->rt;
    deployment *source = &m->source;
    TRY(backing_claimed_location(source->meta, &m->in->mem, &options.location, err));
    if (!options.location) {
        const char *folder = data_directory_objects(m->directory, &m->in->mem);
        m->objects = objects_view_local(rt, source->meta, folder);
        return OK;
    }
    TRY(backing_open(rt, source->meta, &options, &source->backing, err));
    if (!text_equal(options.location, backing_location(m->target.backing)))
        m->objects = objects_open_backed(rt, source->meta, source->backing);
    return OK;
}

// The secret that seals tokens is random, and made once. Its hash tells deployments apart.
static status name_source(migration *m, const char **out, error *err) {
    arena *mem = &m->in->mem;
    meta_rows rows;
    TRY(meta_read(m->source.meta, SQL("SELECT value FROM iam_secrets WHERE name = 'sealing'"), mem,
                  &rows, err));
    digest sum = digest_of(DIGEST_SHA256, rows.len ? row_bytes(rows.items, 0) : (slice){0});
    char *text = ARENA_ARRAY(mem, char, (2 * SHA256_BYTES) + 1);
    hex_write(text, digest_view(&sum));
    *out = text;
    return OK;
}

static status prepare_store(migration *m, error *err) {
    backing_store *target = m->target.backing;
    if (!m->objects)
        return backing_check_succession(target, m->source.backing, err);
    if (m->source.backing)
        TRY(backing_check_claim(m->source.backing, err));
    return backing_claim(target, err);
}

static void note_object(void *context, uint64_t bytes) {
    migration *m = context;
    m->object_count++;
    m->object_bytes += bytes;
    progress_add(m->bar, bytes);
}

static status copy_objects(migration *m, error *err) {
    meta_rows total;
    TRY(meta_read(m->source.meta, SQL("SELECT sum(size_bytes) FROM objects"), &m->in->mem, &total,
                  err));
    begin_step(m, "Objects", PROGRESS_BYTES, (uint64_t)row_int(total.items, 0));
    object_import job = {
        .index = m->source.meta,
        .objects = m->objects,
        .target = m->target.meta,
        .backing = m->target.backing,
        .note = note_object,
        .context = m,
    };
    return objects_import(&job, err);
}

static status copy_metadata(migration *m, error *err) {
    begin_step(m, "Metadata", PROGRESS_WAIT, 0);
    return meta_import(m->source.meta, m->target.meta, &backing_metadata, &m->row_count, err);
}

static status copy_records(migration *m, error *err) {
    begin_step(m, "Records", PROGRESS_WAIT, 0);
    arena *mem = &m->in->mem;
    meta_rows streams;
    VEC(int64_t) ids = {0};
    TRY(meta_read(m->source.meta, SQL("SELECT id FROM streams ORDER BY id"), mem, &streams, err));
    VEC_EACH (stream, &streams)
        VEC_PUSH_IN(mem, &ids, row_int(stream, 0));
    return shared_logs_import(m->in->rt, data_directory_logs(m->directory, mem), ids.items, ids.len,
                              m->target.meta, m->target.backing, &m->record_count, err);
}

// A server that was always given its keys has stored none, and the nodes are given them likewise.
static status copy_root_keys(migration *m, error *err) {
    access_keys root;
    status found =
        data_directory_root_keys(m->in->rt->fs, m->directory, false, &m->in->mem, &root, err);
    if (found.code == ST_NOT_FOUND)
        return OK;
    TRY(found);
    m->has_root_keys = true;
    return cluster_account_inherit(m->target.meta, &root, err);
}

static status fill_target(migration *m, error *err) {
    const char *source_name;
    uuid_text attempt;
    TRY(name_source(m, &source_name, err));
    TRY(origin_begin_migration(m->target.meta, source_name, &attempt, err));
    TRY(prepare_store(m, err));
    TRY(backing_forget_all(m->target.backing, err));
    TRY(copy_metadata(m, err));
    TRY(copy_root_keys(m, err));
    TRY(copy_objects(m, err));
    TRY(copy_records(m, err));
    TRY(backing_abandon_strays(m->target.backing, err));
    if (!m->objects)
        TRY(backing_succeed(m->target.backing, m->source.backing, err));
    return origin_finish_migration(m->target.meta, &attempt, err);
}

static void print_report(migration *m) {
    progress_end(&m->bar);
    json_t *result = report_new(m->in);
    doc_set_int(result, "records", (int64_t)m->record_count);
    doc_set_int(result, "objects", (int64_t)m->object_count);
    doc_set_int(result, "objectBytes", (int64_t)m->object_bytes);
    doc_set_int(result, "metadataRows", (int64_t)m->row_count);
    doc_set(result, "rootKeys", json_boolean(m->has_root_keys));
    if (report_as_json(m->in, result))
        return;
    printf("Migrated and verified: records %" PRIu64 ", objects %" PRIu64
           " (%s), rows of metadata %" PRIu64 ".\n",
           m->record_count, (uint64_t)m->object_count, format_bytes((double)m->object_bytes).text,
           m->row_count);
    puts("Start each node with this --meta and --store, and a new --data.");
    if (!m->has_root_keys)
        puts("Give them the CALVE_ROOT_ variables that the server had.");
}

static status run_migrate(invocation *in, error *err) {
    backing_options store;
    const char *url = flag_text(in, "meta");
    TRY(store_flags_read(in, &store, err));
    if (!url || !store.location)
        return fail(err, ST_INVALID, "give the cluster's --meta and its --store");
    fs_prepare_process();
    signal(SIGPIPE, SIG_IGN);

    SCOPED(migration_close) migration m = {in, flag_text(in, "data")};
    TRY(open_source(&m, err));
    TRY_IN(meta_open_postgres(url, &m.target.meta, err), err, "--meta");
    TRY(backing_open(in->rt, m.target.meta, &store, &m.target.backing, err));
    TRY(open_source_objects(&m, store, err));
    TRY(fill_target(&m, err));
    print_report(&m);
    return OK;
}

const command migrate_command = {
    .name = "migrate",
    .summary = "Copy a stopped server's data into a new cluster; repeat it if it is interrupted",
    .flags = FLAG_TABLES(report_flags, data_directory_flags, meta_flags, store_flags),
    .examples = "calve migrate --data /var/lib/calve --meta postgres://db/calve "
                "--store s3://acme/calve",
    .run = run_migrate,
};
