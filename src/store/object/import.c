#include "store/object/import.h"

#include "base/bytes.h"
#include "base/memory.h"
#include "store/object/backed.h"
#include "store/object/backing_private.h"
#include "store/object/index.h"
#include "store/object/s3.h"

#include <stdatomic.h>

enum { LANE_COUNT = 12 }; // Most of the time goes in waiting for the store.

#define PIECE_BYTES (4 * MIB)

// Each lane walks the whole index, and takes its share of the ids.
typedef struct {
    const object_import *job;
    size_t number;
    _Atomic bool *has_any_failed;
    thread worker;
    status result;
    error err;
} lane;

static status read_piece(const byte_source *source, uint64_t offset, buffer *out, error *err) {
    out->len = 0;
    return source_read(source, offset, MIN(PIECE_BYTES, source->size_bytes - offset), out, err);
}

// With no `original`, only the length is compared.
static status compare(backing_store *backing, const char *blob, uint64_t size_bytes,
                      const byte_source *original, error *err) {
    SCOPED(object_reader_close) object_reader *copy = NULL;
    SCOPED(buffer_release) buffer expected = {0};
    SCOPED(buffer_release) buffer found = {0};
    TRY(backing_open_blob(backing, blob, &copy, err));
    bool is_same = copy->source.size_bytes == size_bytes;
    for (uint64_t offset = 0; original && is_same && offset < size_bytes; offset += found.len) {
        TRY(read_piece(original, offset, &expected, err));
        TRY(read_piece(&copy->source, offset, &found, err));
        is_same = slice_equal(buffer_view(&expected), buffer_view(&found));
    }
    return is_same ? OK : fail(err, ST_CORRUPT, "%s differs from it", copy->source.name);
}

static status upload(backing_store *backing, const char *blob, const byte_source *original,
                     error *err) {
    SCOPED(object_writer_close) object_writer *writer = NULL;
    SCOPED(buffer_release) buffer piece = {0};
    // An earlier attempt may have died in the middle of this one. Its parts cost only space.
    if (original->size_bytes > S3_SPOOLED_PART_BYTES)
        (void)failed(backing_abort_uploads(backing, blob, err));
    TRY(backing_create(backing, blob, &writer, err));
    for (uint64_t offset = 0; offset < original->size_bytes; offset += piece.len) {
        TRY(read_piece(original, offset, &piece, err));
        TRY(backing_write(writer, buffer_view(&piece), err));
    }
    return backing_finish(writer, err);
}

static status bring_bytes(const object_import *job, const index_entry *entry, const char *blob,
                          error *err) {
    uint64_t size_bytes = entry->info.size_bytes;
    if (!job->objects)
        return compare(job->backing, blob, size_bytes, NULL, err);
    SCOPED(object_reader_close) object_reader *reader = NULL;
    TRY(object_open(job->objects, (object_name){entry->bucket, entry->info.key}, &reader, err));
    status earlier = compare(job->backing, blob, size_bytes, &reader->source, err);
    if (earlier.code != ST_CORRUPT)
        return earlier;
    TRY(upload(job->backing, blob, &reader->source, err));
    return compare(job->backing, blob, size_bytes, &reader->source, err);
}

// No sweeper runs before the migration ends, so the row may follow the upload.
static status keep(const object_import *job, const char *blob, error *err) {
    SCOPED(meta_end) meta_txn *txn = NULL;
    TRY(meta_begin_rows(job->target, &txn, err));
    TRY(backing_register(job->backing, txn, blob, err));
    TRY(backing_keep(job->backing, txn, blob, err));
    return meta_commit(txn, err);
}

static status import_entry(void *context, const index_entry *entry, error *err) {
    const lane *l = context;
    if (*l->has_any_failed)
        return fail(err, ST_CANCELLED, "another object has failed");
    if (hash_bytes(slice_text(entry->id)) % LANE_COUNT != l->number)
        return OK;
    SCOPED(arena_release) arena mem = {0};
    const char *blob = arena_format(&mem, OBJECTS_FOLDER "%s", entry->path);
    TRY_IN(bring_bytes(l->job, entry, blob, err), err, "s3://%s/%s", entry->bucket,
           entry->info.key);
    TRY(keep(l->job, blob, err));
    l->job->note(l->job->context, entry->info.size_bytes);
    return OK;
}

static void run_lane(void *context) {
    lane *l = context;
    l->result = index_visit(l->job->index, import_entry, l, &l->err);
    if (failed(l->result) && atomic_exchange(l->has_any_failed, true))
        l->result = OK; // The first failure is the one to tell.
}

status objects_import(const object_import *job, error *err) {
    _Atomic bool has_any_failed = false;
    lane lanes[LANE_COUNT];
    for (size_t i = 0; i < LANE_COUNT; i++) {
        lanes[i] = (lane){job, i, &has_any_failed};
        thread_start(&lanes[i].worker, "import", run_lane, &lanes[i]);
    }
    status result = OK;
    for (size_t i = 0; i < LANE_COUNT; i++) {
        thread_join(&lanes[i].worker);
        if (failed(lanes[i].result)) {
            result = lanes[i].result;
            *err = lanes[i].err;
        }
    }
    return result;
}
