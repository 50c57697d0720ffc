#include "store/log/import.h"

#include "store/log/local.h"
#include "store/log/log_index.h"
#include "store/log/shared.h"
#include "store/log/shared_audit.h"

#include <inttypes.h>

#define OBJECT_FULL_BYTES (3 * CHUNK_FULL_BYTES)
#define CACHE_BYTES (16 * MIB)

typedef struct {
    log_store *from;
    log_store *to;
    meta_store *meta;
    backing_store *backing;
} log_import;

static status copy_object(const log_import *job, record_log *from, int64_t id, log_cursor *at,
                          uint64_t end, error *err) {
    log_object_path path;
    TRY(log_object_register(job->meta, job->backing, &path, err));
    SCOPED(buffer_release) buffer object = {0};
    SCOPED(vec_release) log_chunks chunks = {0};
    while (at->position < end && object.len < OBJECT_FULL_BYTES) {
        log_chunk chunk;
        TRY(chunk_copy(from, id, at, MIN(end, at->position + CHUNK_MAX_SPAN), &object, &chunk,
                       err));
        chunk.object = path;
        VEC_PUSH(&chunks, chunk);
    }
    TRY(backing_put(job->backing, path.text, buffer_view(&object), err));
    SCOPED(meta_end) meta_txn *txn = NULL;
    TRY(meta_begin_write(job->meta, &txn, err));
    TRY(backing_keep(job->backing, txn, path.text, err));
    TRY(log_index_add_chunks(txn, &chunks, err));
    return meta_commit(txn, err);
}

static status copy_log(const log_import *job, record_log *from, int64_t id, error *err) {
    log_extent extent = record_log_extent(from);
    for (log_cursor at = {extent.start}; at.position < extent.end.position;)
        TRY(copy_object(job, from, id, &at, extent.end.position, err));
    SCOPED(meta_end) meta_txn *txn = NULL;
    TRY(meta_begin_write(job->meta, &txn, err));
    TRY(log_index_add_log(txn, id, extent.start, extent.end.position, err));
    return meta_commit(txn, err);
}

static status import_log(const log_import *job, int64_t id, uint64_t *record_count, error *err) {
    SCOPED(record_log_close) record_log *from = NULL;
    SCOPED(record_log_close) record_log *to = NULL;
    log_summary original = {0};
    log_summary copy = {0};
    TRY(record_log_open(job->from, id, &from, err));
    TRY(copy_log(job, from, id, err));
    TRY(record_log_open(job->to, id, &to, err));
    TRY(record_log_summarise(from, &original, err));
    TRY(record_log_summarise(to, &copy, err));
    if (copy.count != original.count || copy.checksum != original.checksum)
        return fail(err, ST_CORRUPT, "The copy of record log %" PRId64 " differs from it.", id);
    *record_count += copy.count;
    return OK;
}

status shared_logs_import(runtime *rt, const char *local_directory, const int64_t *ids,
                          size_t id_count, meta_store *meta, backing_store *backing,
                          uint64_t *record_count, error *err) {
    local_log_options local = {local_directory, LOCAL_LOG_SEGMENT_BYTES};
    shared_log_options shared = {rt, meta, backing, .memory_bytes = CACHE_BYTES};
    SCOPED(log_store_close) log_store *from = NULL;
    SCOPED(log_store_close) log_store *to = NULL;
    TRY(local_logs_open(rt, &local, &from, err));
    TRY(shared_logs_open(&shared, &to, err));
    TRY(log_index_forget_all(meta, err));
    for (size_t i = 0; i < id_count; i++)
        TRY(import_log(&(log_import){from, to, meta, backing}, ids[i], record_count, err));
    return OK;
}
