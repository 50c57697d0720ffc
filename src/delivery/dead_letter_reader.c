#include "delivery/dead_letter_reader.h"

#include "base/base64.h"
#include "base/bytes.h"
#include "base/memory.h"
#include "bucket/buckets.h"
#include "delivery/dead_letters.h"

#define PIECE_BYTES (256 * KIB)
#define MAX_STRUCTURE_BYTES MIB
#define MAX_LINE_BYTES (2 * RECORD_MAX_UNPACKED_BYTES)

status dead_letter_keys(const delivery_dependencies *uses, const channel *c, const char *after,
                        size_t max_count, arena *mem, text_vec *keys, error *err) {
    *keys = (text_vec){0};
    object_query query = {
        .bucket = dead_letter_object(c, NULL).bucket,
        .prefix = c->settings.error_prefix,
        .after = after,
        .max_count = max_count,
    };
    do {
        SCOPED(arena_release) arena page_mem = {0};
        object_page page;
        TRY(objects_list(uses->objects, &query, &page_mem, &page, err));
        VEC_EACH (object, &page.objects) {
            fault_type type;
            if (dead_letter_key_parse(c, object->key, &type))
                VEC_PUSH_IN(mem, keys, arena_copy_text(mem, object->key));
        }
        query.after = arena_copy_text(mem, page.next);
    } while (query.after && !keys->len);
    return OK;
}

status dead_letter_authorize(const caller_rights *caller, const channel *c, const char *action,
                             const char *key, error *err) {
    SCOPED(arena_release) arena mem = {0};
    const char *bucket = dead_letter_object(c, key).bucket;
    access_resource object = {bucket_arn(&mem, bucket, key), bucket_arn(&mem, bucket, NULL)};
    return caller->check(caller->context, action, &object, err);
}

status letter_reader_open(letter_reader *r, const delivery_dependencies *uses, const channel *c,
                          const char *key, uint64_t offset, error *err) {
    *r = (letter_reader){.offset = offset};
    return object_open(uses->objects, dead_letter_object(c, key), &r->object, err);
}

static status read_line(letter_reader *r, error *err) {
    const byte_source *source = &r->object->source;
    size_t searched = 0;
    for (;;) {
        slice rest = slice_drop(buffer_view(&r->unread), r->taken_bytes);
        size_t newline = slice_find_byte(slice_drop(rest, searched), '\n');
        uint64_t end = r->offset + rest.len;
        if (newline != SLICE_NONE || end == source->size_bytes) {
            r->line = newline == SLICE_NONE ? rest : slice_take(rest, searched + newline);
            r->taken_bytes += MIN(r->line.len + 1, rest.len);
            r->offset += MIN(r->line.len + 1, rest.len);
            return OK;
        }
        if (rest.len > MAX_LINE_BYTES)
            return fail(err, ST_CORRUPT, "%s has a line too long for a dead letter", source->name);
        searched = rest.len;
        buffer_consume(&r->unread, r->taken_bytes);
        r->taken_bytes = 0;
        TRY(source_read(source, end, MIN(PIECE_BYTES, source->size_bytes - end), &r->unread, err));
    }
}

status letter_reader_next(letter_reader *r, bool *found, error *err) {
    *found = r->offset < r->object->source.size_bytes;
    if (!*found)
        return OK;
    TRY(read_line(r, err));
    arena_release(&r->mem);
    r->id = NULL;
    r->data.len = 0;
    // Anyone who may write to the bucket may have put the line there. A partition key may hold NUL.
    bool is_sane = doc_tree_bytes(r->line) - r->line.len <= MAX_STRUCTURE_BYTES;
    r->members =
        is_sane ? json_loadb((const char *)r->line.ptr, r->line.len, JSON_ALLOW_NUL, NULL) : NULL;
    if (r->members)
        doc_keep(&r->mem, r->members);
    const char *number = doc_text(r->members, "sequenceNumber");
    int64_t row_index = doc_int(r->members, "rowIndex", 0);
    if (number && row_index >= 0 &&
        base64_decode(&r->data, slice_text(doc_text(r->members, "rawData"))))
        r->id = arena_format(&r->mem, "%s:%jd", number, (intmax_t)row_index);
    return OK;
}

void letter_reader_close(letter_reader *r) {
    object_reader_close(&r->object);
    buffer_release(&r->unread);
    buffer_release(&r->data);
    arena_release(&r->mem);
}
