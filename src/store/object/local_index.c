#include "store/object/local_private.h"

#define ENTRY_COLUMNS "object_key, size_bytes, modified_ms, etag, attributes, id, path"
#define LAST_CHARACTER "\xF4\x8F\xBF\xBF" // U+10FFFF

enum { LIST_BATCH_ROWS = 128, PAGE_MAX_BYTES = 1 << 20 };

static const char *const migrations[] = {
    "CREATE TABLE objects ("
    "  bucket TEXT NOT NULL, object_key TEXT NOT NULL, id TEXT NOT NULL UNIQUE, path TEXT NOT NULL,"
    "  size_bytes BIGINT NOT NULL, modified_ms BIGINT NOT NULL, etag TEXT NOT NULL,"
    "  attributes TEXT, PRIMARY KEY (bucket, object_key));"
    "CREATE TABLE object_leftovers ("
    "  id TEXT PRIMARY KEY, bucket TEXT NOT NULL, object_key TEXT NOT NULL, path TEXT NOT NULL);",
    NULL,
};

status index_migrate(meta_store *meta, error *err) {
    return meta_migrate(meta, "objects", migrations, err);
}

static status read_info(const meta_row *row, arena *mem, object_info *out, error *err) {
    *out = (object_info){
        .key = arena_copy_text(mem, row_text(row, 0)),
        .size_bytes = (uint64_t)row_int(row, 1),
        .modified_ms = row_int(row, 2),
        .etag = arena_copy_text(mem, row_text(row, 3)),
    };
    if (!row_is_null(row, 4) &&
        failed(doc_parse(slice_text(row_text(row, 4)), mem, &out->attributes, err)))
        return fail(err, ST_CORRUPT, "the attributes of '%s' are damaged: %s", out->key, err->text);
    return OK;
}

status index_find(local_store *store, object_name name, arena *mem, index_entry *out, error *err) {
    meta_rows rows;
    TRY(meta_read(store->meta,
                  SQL("SELECT " ENTRY_COLUMNS " FROM objects WHERE bucket = $1 AND object_key = $2",
                      name.bucket, name.key),
                  mem, &rows, err));
    if (rows.len == 0)
        return fail_as(err, ST_NOT_FOUND, "NoSuchKey", "s3://%s/%s does not exist", name.bucket,
                       name.key);
    out->id = row_text(rows.items, 5);
    out->path = row_text(rows.items, 6);
    return read_info(rows.items, mem, &out->info, err);
}

status index_check_etag(object_name name, const index_entry *entry, const char *etag, error *err) {
    if (!text_equal(etag, entry->info.etag))
        return fail_as(err, ST_CONFLICT, "PreconditionFailed", "the ETag of s3://%s/%s is not %s",
                       name.bucket, name.key, etag);
    return OK;
}

status index_put(local_store *store, const char *bucket, const index_entry *entry, error *err) {
    SCOPED(arena_release) arena mem = {0};
    const object_info *info = &entry->info;
    const char *attributes =
        json_object_size(info->attributes) ? doc_dump(&mem, info->attributes) : NULL;
    return meta_write(store->meta,
                      SQL("INSERT INTO objects (bucket, " ENTRY_COLUMNS ")"
                          " VALUES ($1, $2, $3, $4, $5, $6, $7, $8)"
                          " ON CONFLICT (bucket, object_key) DO UPDATE SET size_bytes = $3,"
                          " modified_ms = $4, etag = $5, attributes = $6, id = $7, path = $8",
                          bucket, info->key, info->size_bytes, info->modified_ms, info->etag,
                          attributes, entry->id, entry->path),
                      NULL, err);
}

typedef struct {
    const object_query *query;
    slice prefix;
    size_t room;
    size_t page_bytes;
    const char *last; // The last key or common prefix given, on this page or before it.
    buffer from;      // The least key still to visit.
    bool is_done;
    arena *mem;
    object_page *page;
} listing;

// Moves past a key, and past nearly all that fold with it. Keys hold no NUL, so none lies between a
// key and that key with 0x01 added.
static void move_past(listing *l, slice key, size_t folded) {
    l->from.len = 0;
    if (folded && !slice_starts_with(slice_drop(key, folded), SLICE(LAST_CHARACTER))) {
        buffer_append(&l->from, slice_take(key, folded));
        buffer_append_text(&l->from, LAST_CHARACTER);
    } else {
        buffer_append(&l->from, key);
        buffer_append_byte(&l->from, 0x01);
    }
}

static status list_row(listing *l, const meta_row *row, error *err) {
    slice key = slice_text(row_text(row, 0));
    if (!slice_starts_with(key, l->prefix)) {
        l->is_done = true;
        return OK;
    }
    size_t folded = object_folded_length(l->query, key);
    slice entry = folded ? slice_take(key, folded) : key;
    move_past(l, key, folded);
    if (slice_compare(entry, slice_text(l->last)) <= 0)
        return OK;
    if (l->room == 0 || l->page_bytes > PAGE_MAX_BYTES) {
        l->page->next = l->last;
        l->is_done = true;
        return OK;
    }
    l->room--;
    l->page_bytes += entry.len + (folded ? 0 : slice_text(row_text(row, 4)).len);
    if (folded) {
        l->last = arena_text(l->mem, entry);
        VEC_PUSH_IN(l->mem, &l->page->prefixes, l->last);
        return OK;
    }
    object_info info;
    TRY(read_info(row, l->mem, &info, err));
    VEC_PUSH_IN(l->mem, &l->page->objects, info);
    l->last = info.key;
    return OK;
}

static status list_batch(listing *l, meta_txn *txn, error *err) {
    SCOPED(arena_release) arena mem = {0};
    size_t limit = l->room + 2 < LIST_BATCH_ROWS ? l->room + 2 : LIST_BATCH_ROWS;
    meta_rows rows;
    TRY(meta_query(txn,
                   SQL("SELECT " ENTRY_COLUMNS " FROM objects WHERE bucket = $1"
                       " AND object_key >= $2 ORDER BY object_key LIMIT $3",
                       l->query->bucket, buffer_text(&l->from), (int64_t)limit),
                   &mem, &rows, err));
    for (size_t i = 0; i < rows.len && !l->is_done; i++)
        TRY(list_row(l, &rows.items[i], err));
    l->is_done |= rows.len < limit;
    return OK;
}

status index_list(object_store *base, const object_query *query, arena *mem, object_page *out,
                  error *err) {
    SCOPED(meta_end) meta_txn *txn = NULL;
    TRY(meta_begin_read(((local_store *)base)->meta, &txn, err));
    bool is_capped = query->max_count > 0 && query->max_count < OBJECT_PAGE_MAX;
    listing l = {
        .query = query,
        .prefix = slice_text(query->prefix),
        .room = is_capped ? query->max_count : OBJECT_PAGE_MAX,
        .last = query->after,
        .mem = mem,
        .page = out,
    };
    slice after = slice_text(query->after);
    buffer_append(&l.from, slice_compare(after, l.prefix) > 0 ? after : l.prefix);
    status result = OK;
    while (succeeded(result) && !l.is_done)
        result = list_batch(&l, txn, err);
    buffer_release(&l.from);
    return result;
}
