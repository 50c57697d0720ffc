#include "store/object/audit.h"

#include "base/bytes.h"
#include "base/encoding.h"
#include "base/memory.h"
#include "store/object/index.h"

enum { MD5_DIGITS = 2 * MD5_BYTES };

#define PIECE_BYTES MIB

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

static status check_version(void *context, const index_entry *entry, error *err) {
    checking *c = context;
    status result = check_object(c->view, (object_name){entry->bucket, entry->info.key}, err);
    if (result.code == ST_UNAVAILABLE) // An outage is no finding.
        return result;
    if (result.code != ST_NOT_FOUND) { // A running node may have deleted it meanwhile.
        c->object_count++;
        findings_note(c->found, result, err);
    }
    return OK;
}

status objects_check(object_store *view, findings *found, uint64_t *object_count, error *err) {
    checking c = {view, found};
    TRY(index_visit(((indexed_store *)view)->meta, check_version, &c, err));
    *object_count = c.object_count;
    return OK;
}
