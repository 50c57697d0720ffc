#include "store/object/local_audit.h"

#include "base/bytes.h"
#include "base/digest.h"
#include "base/encoding.h"
#include "base/memory.h"
#include "store/object/local_private.h"

enum { ROWS_PER_PAGE = 256, MD5_DIGITS = 2 * MD5_BYTES };

#define PIECE_BYTES MIB

typedef struct {
    const char *id;
    const char *path;
    object_name name;
} stored_version;

typedef status version_visitor(void *context, const stored_version *version, error *err);

static status visit_versions(local_store *store, version_visitor *visit, void *context,
                             error *err) {
    for (SCOPED(buffer_release) buffer after = {0};;) {
        SCOPED(arena_release) arena mem = {0};
        meta_rows rows;
        TRY(meta_read(store->meta,
                      SQL("SELECT id, path, bucket, object_key FROM objects WHERE id > $1"
                          " ORDER BY id LIMIT $2",
                          buffer_text(&after), ROWS_PER_PAGE),
                      &mem, &rows, err));
        if (rows.len == 0)
            return OK;
        VEC_EACH (row, &rows) {
            object_name name = {row_text(row, 2), row_text(row, 3)};
            TRY(visit(context, &(stored_version){row_text(row, 0), row_text(row, 1), name}, err));
        }
        after.len = 0;
        buffer_append(&after, row_bytes(&rows.items[rows.len - 1], 0));
    }
}

static status check_object(object_store *view, object_name name, error *err) {
    SCOPED(object_reader_close) object_reader *reader = NULL;
    SCOPED(buffer_release) buffer piece = {0};
    TRY(object_open(view, name, &reader, err));
    const byte_source *source = &reader->source;
    bool has_md5 = strlen(reader->info.etag) == MD5_DIGITS;
    hasher md5 = hasher_start(DIGEST_MD5);
    for (uint64_t offset = 0; offset < source->size_bytes; offset += piece.len) {
        piece.len = 0;
        TRY(source_read(source, offset, MIN(PIECE_BYTES, source->size_bytes - offset), &piece,
                        err));
        if (has_md5)
            hasher_add(&md5, buffer_view(&piece));
    }
    digest sum = hasher_finish(&md5);
    char text[MD5_DIGITS + 1];
    hex_write(text, digest_view(&sum));
    if (has_md5 && !text_equal(text, reader->info.etag))
        return fail(err, ST_CORRUPT, "%s is damaged: its MD5 is %s, and was %s when it was stored",
                    source->name, text, reader->info.etag);
    return OK;
}

typedef struct {
    object_store *view;
    findings *found;
    uint64_t object_count;
} checking;

static status check_version(void *context, const stored_version *version, error *err) {
    checking *c = context;
    c->object_count++;
    findings_note(c->found, check_object(c->view, version->name, err), err);
    return OK;
}

status local_objects_check(object_store *view, findings *found, uint64_t *object_count,
                           error *err) {
    checking c = {view, found};
    TRY(visit_versions((local_store *)view, check_version, &c, err));
    *object_count = c.object_count;
    return OK;
}

typedef struct {
    local_store *store;
    const char *destination;
    file_pins *pins;
} copying;

static status pin_version(void *context, const stored_version *version, error *err) {
    const copying *c = context;
    const filesystem *fs = c->store->rt->fs;
    SCOPED(arena_release) arena mem = {0};
    const char *copy = arena_format(&mem, "%s/" STAGING_NAME "/%s", c->destination, version->id);
    file_info copied;
    if (succeeded(fs_inspect(fs, copy, &copied, err)))
        return OK;
    status staged =
        pins_add(c->pins, fs, local_staged_path(c->store, version->id, &mem), copy, err);
    if (staged.code != ST_NOT_FOUND)
        return staged;
    TRY_IN(pins_add(c->pins, fs, local_full_path(c->store, version->path, &mem), copy, err), err,
           "s3://%s/%s", version->name.bucket, version->name.key);
    return OK;
}

// The file may be that of a later version, but then no index will name this one again, and the
// copy is removed when its directory is opened.
static status copy_version(void *context, const stored_version *version, error *err) {
    const copying *c = context;
    status pinned = pin_version(context, version, err);
    if (pinned.code != ST_NOT_FOUND)
        TRY(pinned);
    return c->pins->len < ROWS_PER_PAGE ? OK : pins_copy(c->pins, c->store->rt->fs, err);
}

status local_objects_copy(object_store *view, const char *destination, error *err) {
    local_store *store = (local_store *)view;
    SCOPED(pins_release) file_pins pins = {0};
    TRY(visit_versions(store, copy_version, &(copying){store, destination, &pins}, err));
    return pins_copy(&pins, store->rt->fs, err);
}

status local_objects_pin(object_store *view, const char *destination, file_pins *pins, error *err) {
    local_store *store = (local_store *)view;
    return visit_versions(store, pin_version, &(copying){store, destination, pins}, err);
}
