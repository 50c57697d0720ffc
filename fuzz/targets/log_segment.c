// The batches of a log's last segment, which is recovered and then read.
#include "fuzz.h"

#include "store/log/local.h"
#include "store/log/segment.h"

#include <stdlib.h>

enum { LOG_ID = 1 };

static int skip_sync(const filesystem *fs, int fd) {
    (void)fs;
    (void)fd;
    return 0;
}

static int skip_directory_sync(const filesystem *fs, const char *path) {
    (void)fs;
    (void)path;
    return 0;
}

static status write_segment(const filesystem *fs, const char *directory, slice input, arena *mem,
                            error *err) {
    const char *path = arena_format(mem, "%s/%d/%020d.log", directory, LOG_ID, 0);
    TRY(fs_make_directories(fs, arena_format(mem, "%s/%d", directory, LOG_ID), err));
    segment_tail tail;
    TRY(segment_create(fs, path, 0, &tail, err));
    SCOPED(buffer_release) buffer batches = {0};
    buffer_append(&batches, input);
    fuzz_mend_batches(&batches, 0, tail.salt, SEGMENT_HEADER_BYTES);
    SCOPED(file_close) file *f = NULL;
    TRY(file_open(fs, path, FILE_UPDATE, &f, err));
    return file_write(f, tail.size_bytes, buffer_view(&batches), err);
}

static status read_all(record_log *log, uint32_t shard, error *err) {
    SCOPED(log_run_release) log_run run = {0};
    log_query query = {shard, LOG_NO_END, .max_records = 3, .max_bytes = 200};
    log_cursor at = {0};
    uint64_t least_allowed = 0;
    do {
        TRY(record_log_read(log, &at, &query, &run, err));
        VEC_EACH (record, &run.records) {
            INVARIANT(record->position >= least_allowed);
            INVARIANT(record->key.ptr + record->key.len <= run.bytes.ptr + run.bytes.len);
            least_allowed = record->position + 1;
        }
    } while (run.records.len > 0);
    return OK;
}

static status recover_and_read(const runtime *rt, const char *directory, error *err) {
    local_log_options options = {directory, LOCAL_LOG_SEGMENT_BYTES};
    SCOPED(log_store_close) log_store *store = NULL;
    SCOPED(record_log_close) record_log *log = NULL;
    TRY(local_logs_open(rt, &options, &store, err));
    TRY(record_log_open(store, LOG_ID, &log, err));
    TRY(read_all(log, LOG_ALL_SHARDS, err));
    return read_all(log, 1, err);
}

status fuzz_one(slice input, arena *mem, error *err) {
    filesystem fs = system_filesystem;
    fs.sync = skip_sync;
    fs.sync_directory = skip_directory_sync;
    runtime rt;
    runtime_init(&rt, DEFAULT_MEMORY_BYTES);
    rt.fs = &fs;

    const char *directory = mkdtemp(arena_format(mem, "%s/fuzz-XXXXXX", rt.scratch_directory));
    INVARIANT(directory && succeeded(write_segment(&fs, directory, input, mem, err)));
    status result = recover_and_read(&rt, directory, err);
    error ignored;
    INVARIANT(succeeded(fs_remove_tree(&fs, directory, &ignored)));
    return result;
}
