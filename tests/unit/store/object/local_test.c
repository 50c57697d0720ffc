/* The local object store, with its file system failing or stopping at every call in turn. */
#include "store/object/local.h"

#include "base/memory.h"
#include "store/meta/sqlite.h"
#include "support/check.h"

#include <errno.h>

typedef struct {
    filesystem base;
    int *calls_left; // The call that takes it to 0 fails.
    int *sync_count;
    bool stays_down; // As after a kill: no later call has any effect either.
} failing_filesystem;

static bool fails_now(const filesystem *fs) {
    const failing_filesystem *f = (const failing_filesystem *)fs;
    --*f->calls_left;
    return *f->calls_left == 0 || (*f->calls_left < 0 && f->stays_down);
}

static int failing_open(const filesystem *fs, const char *path, int flags) {
    return fails_now(fs) ? -EIO : system_filesystem.open(fs, path, flags);
}

static int64_t failing_write(const filesystem *fs, int fd, slice bytes, uint64_t offset) {
    return fails_now(fs) ? -ENOSPC : system_filesystem.write(fs, fd, bytes, offset);
}

static int failing_sync(const filesystem *fs, int fd) {
    (void)fd;
    ++*((const failing_filesystem *)fs)->sync_count;
    return fails_now(fs) ? -EIO : 0;
}

static int failing_sync_directory(const filesystem *fs, const char *path) {
    (void)path;
    return failing_sync(fs, -1);
}

static int failing_rename(const filesystem *fs, const char *from, const char *to) {
    return fails_now(fs) ? -EIO : system_filesystem.rename(fs, from, to);
}

static int failing_remove(const filesystem *fs, const char *path) {
    return fails_now(fs) ? -EIO : system_filesystem.remove(fs, path);
}

static int failing_make_directory(const filesystem *fs, const char *path) {
    return fails_now(fs) ? -ENOSPC : system_filesystem.make_directory(fs, path);
}

typedef struct {
    arena mem;
    runtime rt;
    failing_filesystem fs;
    int calls_left;
    int sync_count;
    const char *directory;
    meta_store *meta;
    object_store *store;
} rig;

static void rig_reopen(rig *r) {
    error err;
    objects_close(&r->store);
    r->calls_left = INT32_MAX;
    assert_ok(objects_open_local(&r->rt, r->meta, r->directory, &r->store, &err));
}

static void rig_open(rig *r) {
    *r = (rig){.fs = {system_filesystem, &r->calls_left, &r->sync_count}};
    r->fs.base.open = failing_open;
    r->fs.base.write = failing_write;
    r->fs.base.sync = failing_sync;
    r->fs.base.sync_directory = failing_sync_directory;
    r->fs.base.rename = failing_rename;
    r->fs.base.remove = failing_remove;
    r->fs.base.make_directory = failing_make_directory;
    runtime_init(&r->rt, DEFAULT_MEMORY_BYTES);
    r->rt.fs = &r->fs.base;
    r->rt.log.threshold = LEVEL_SILENT;
    const char *folder = temporary_folder(&r->mem);
    r->directory = arena_format(&r->mem, "%s/objects", folder);
    error err;
    assert_ok(meta_open_sqlite(arena_format(&r->mem, "%s/meta.db", folder), &r->meta, &err));
    rig_reopen(r);
}

static void rig_close(rig *r) {
    objects_close(&r->store);
    meta_close(&r->meta);
    arena_release(&r->mem);
}

static size_t count_files(const char *path, arena *mem) {
    error err;
    file_info info;
    assert_ok(fs_inspect(&system_filesystem, path, &info, &err));
    if (!info.is_directory)
        return 1;
    text_vec names = {0};
    assert_ok(fs_list(&system_filesystem, path, mem, &names, &err));
    size_t count = 0;
    VEC_EACH (name, &names)
        count += count_files(arena_format(mem, "%s/%s", path, *name), mem);
    return count;
}

static const char *const keys[] = {"a/b", "a", "../odd", NULL};

static const struct {
    int key;
    const char *contents; // Null deletes.
} script[] = {
    {0, "first"}, {1, "in the way"}, {2, "odd"},        {0, "second"}, {0, NULL}, {0, "third"},
    {1, NULL},    {0, NULL},         {1, "a file now"}, {0, "last"},   {2, NULL},
};

// A call that failed has changed nothing, since the metadata never fails here.
static void run_script(rig *r, const char *model[]) {
    for (size_t i = 0; i < COUNT_OF(script); i++) {
        object_name name = {"bucket", keys[script[i].key]};
        const char *contents = script[i].contents;
        error err;
        status result = contents ? object_put(r->store, name, NULL, slice_text(contents), &err)
                                 : object_delete(r->store, name, &err);
        if (succeeded(result))
            model[script[i].key] = contents;
        if (r->fs.stays_down && r->calls_left <= 0)
            return;
    }
}

static size_t check_contents(rig *r, const char *const model[]) {
    size_t count = 0;
    for (size_t i = 0; keys[i]; i++) {
        SCOPED(buffer_release) buffer contents = {0};
        error err;
        status result =
            object_get(r->store, (object_name){"bucket", keys[i]}, KIB, &contents, &err);
        assert_fails(result, model[i] ? ST_OK : ST_NOT_FOUND, "");
        assert_slice_is(buffer_view(&contents), model[i]);
        count += model[i] != NULL;
    }
    return count;
}

static void fail_each_call(bool stays_down) {
    int failing_call = 0;
    for (bool was_reached = true; was_reached;) {
        rig r;
        rig_open(&r);
        r.fs.stays_down = stays_down;
        r.calls_left = ++failing_call;
        const char *model[COUNT_OF(keys)] = {0};
        run_script(&r, model);
        was_reached = r.calls_left <= 0;
        r.calls_left = INT32_MAX;
        check_contents(&r, model);
        rig_reopen(&r);
        assert_int_equal(count_files(r.directory, &r.mem), check_contents(&r, model));
        rig_close(&r);
    }
    assert_true(failing_call > 50);
}

static void a_failed_call_spoils_nothing_and_leaks_nothing(void **state) {
    (void)state;
    fail_each_call(false);
}

static void a_stop_at_any_call_spoils_nothing_and_leaks_nothing(void **state) {
    (void)state;
    fail_each_call(true);
}

static void a_put_syncs_only_its_file_and_one_directory(void **state) {
    (void)state;
    SCOPED(rig_close) rig r;
    rig_open(&r);
    error err;
    assert_ok(object_put(r.store, (object_name){"bucket", "data/1"}, NULL, SLICE("x"), &err));
    r.sync_count = 0;
    assert_ok(object_put(r.store, (object_name){"bucket", "data/2"}, NULL, SLICE("x"), &err));
    assert_int_equal(r.sync_count, 2);
}

static void directories_that_another_left_unsynced_are_synced(void **state) {
    (void)state;
    SCOPED(rig_close) rig r;
    rig_open(&r);
    error err;
    const char *left = arena_format(&r.mem, "%s/bucket/a/b", r.directory);
    assert_ok(fs_make_directories(&system_filesystem, left, &err));
    r.sync_count = 0;
    assert_ok(object_put(r.store, (object_name){"bucket", "a/b/key"}, NULL, SLICE("x"), &err));
    assert_int_equal(r.sync_count, 2 + 3); // The file and the staging; then "bucket", "a" and "b".
}

static void conditions_are_checked_at_the_commit(void **state) {
    (void)state;
    SCOPED(rig_close) rig r;
    rig_open(&r);
    error err;
    object_name name = {"bucket", "key"};
    object_options if_absent = {.if_absent = true, .skip_md5 = true};
    SCOPED(object_writer_close) object_writer *slower = NULL;
    assert_ok(object_create(r.store, name, &if_absent, &slower, &err));
    assert_ok(object_put(r.store, name, &if_absent, SLICE("faster"), &err));
    assert_fails(object_commit(slower, &err), ST_EXISTS, "s3://bucket/key");

    object_info seen;
    assert_ok(object_head(r.store, name, &r.mem, &seen, &err));
    object_options if_match = {.if_match = seen.etag, .skip_md5 = true};
    assert_ok(object_put(r.store, name, &if_match, SLICE("second"), &err));
    assert_fails(object_put(r.store, name, &if_match, SLICE("third"), &err), ST_CONFLICT, "ETag");
}

static void no_bucket_lies_outside_the_directory(void **state) {
    (void)state;
    SCOPED(rig_close) rig r;
    rig_open(&r);
    const char *const buckets[] = {"", ".", "..", "../x", ".staging", "a/b"};
    for (size_t i = 0; i < COUNT_OF(buckets); i++) {
        error err;
        object_name name = {buckets[i], "key"};
        assert_fails(object_put(r.store, name, NULL, SLICE("x"), &err), ST_INVALID, "bucket");
        assert_fails(objects_clear(r.store, buckets[i], &err), ST_INVALID, "bucket");
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_failed_call_spoils_nothing_and_leaks_nothing),
        cmocka_unit_test(a_stop_at_any_call_spoils_nothing_and_leaks_nothing),
        cmocka_unit_test(a_put_syncs_only_its_file_and_one_directory),
        cmocka_unit_test(directories_that_another_left_unsynced_are_synced),
        cmocka_unit_test(conditions_are_checked_at_the_commit),
        cmocka_unit_test(no_bucket_lies_outside_the_directory),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
