#include "delivery/dead_letter_queue.h"

#include "base/memory.h"
#include "delivery/dead_letter_reader.h"
#include "delivery/service.h"

enum { PAGE_LETTERS = 1000 };

#define PAGE_BYTES MIB

typedef struct {
    const delivery_dependencies *uses;
    const caller_rights *caller;
    const channel *channel;
    arena *mem;
    dead_letter_page *page;
    size_t bytes;
} page_filler;

static void add_letter(page_filler *f, const letter_reader *reader) {
    json_t *members = doc_keep(f->mem, json_object());
    doc_set_text(members, "id", reader->id);
    json_object_update_missing(members, reader->members);
    json_object_del(members, "rawData");
    VEC_PUSH_IN(f->mem, &f->page->letters,
                (dead_letter){members, arena_copy(f->mem, buffer_view(&reader->data))});
    f->bytes += reader->line.len;
}

static status fill_from(page_filler *f, const char *key, uint64_t offset, error *err) {
    TRY(dead_letter_authorize(f->caller, f->channel, "s3:GetObject", key, err));
    SCOPED(letter_reader_close) letter_reader reader = {0};
    status opened = letter_reader_open(&reader, f->uses, f->channel, key, offset, err);
    if (opened.code == ST_NOT_FOUND) // It has been replayed or purged meanwhile.
        return OK;
    TRY(opened);
    while (f->page->letters.len < PAGE_LETTERS && f->bytes < PAGE_BYTES) {
        bool found;
        TRY(letter_reader_next(&reader, &found, err));
        if (!found)
            return OK;
        if (reader.id)
            add_letter(f, &reader);
    }
    f->page->next = arena_format(f->mem, "%ju %s", (uintmax_t)reader.offset, key);
    return OK;
}

status dead_letters_read(delivery_service *service, const caller_rights *caller, const channel *c,
                         const char *from, arena *mem, dead_letter_page *out, error *err) {
    *out = (dead_letter_page){0};
    page_filler filler = {&service->uses, caller, c, mem, out};
    TRY(dead_letter_authorize(caller, c, "s3:ListBucket", NULL, err));
    const char *after = NULL;
    slice rest = slice_text(from);
    uint64_t offset;
    if (slice_to_u64(slice_cut(&rest, ' '), &offset) && rest.len) {
        after = arena_text(mem, rest);
        TRY(fill_from(&filler, after, offset, err));
    }
    while (!out->next) {
        text_vec keys;
        TRY(dead_letter_keys(&service->uses, c, after, OBJECT_PAGE_MAX, mem, &keys, err));
        if (!keys.len)
            break;
        for (size_t i = 0; i < keys.len && !out->next; i++)
            TRY(fill_from(&filler, keys.items[i], 0, err));
        after = keys.items[keys.len - 1];
    }
    return OK;
}

status dead_letters_purge(delivery_service *service, const caller_rights *caller, const channel *c,
                          int64_t *object_count, error *err) {
    *object_count = 0;
    TRY(dead_letter_authorize(caller, c, "s3:ListBucket", NULL, err));
    const char *bucket = strrchr(c->settings.dead_letter_bucket.arn, ':') + 1;
    for (;;) {
        SCOPED(arena_release) arena mem = {0};
        text_vec keys;
        TRY(dead_letter_keys(&service->uses, c, NULL, OBJECT_PAGE_MAX, &mem, &keys, err));
        VEC_EACH (key, &keys)
            TRY(dead_letter_authorize(caller, c, "s3:DeleteObject", *key, err));
        TRY(objects_delete(service->uses.objects, bucket, keys.items, keys.len, err));
        *object_count += (int64_t)keys.len;
        if (keys.len == 0)
            return OK;
    }
}
