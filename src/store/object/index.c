#include "store/object/index.h"

#define ENTRY_COLUMNS "object_key, size_bytes, modified_ms, etag, attributes, id, path, bucket"
#define BY_NAME " WHERE bucket = $1 AND object_key = $2"
#define LAST_CHARACTER "\xF4\x8F\xBF\xBF" // U+10FFFF

enum { LIST_BATCH_ROWS = 128, VISIT_BATCH_ROWS = 256, PAGE_MAX_BYTES = 1 << 20 };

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

static status read_entry(const meta_row *row, arena *mem, index_entry *out, error *err) {
    *out =
        (index_entry){.id = row_text(row, 5), .path = row_text(row, 6), .bucket = row_text(row, 7)};
    return read_info(row, mem, &out->info, err);
}

static status read_found(const meta_rows *rows, object_name name, arena *mem, index_entry *out,
                         error *err) {
    if (rows->len == 0)
        return fail_as(err, ST_NOT_FOUND, "NoSuchKey", "s3://%s/%s does not exist", name.bucket,
                       name.key);
    return read_entry(rows->items, mem, out, err);
}

status index_find(meta_store *meta, object_name name, arena *mem, index_entry *out, error *err) {
    meta_rows rows;
    TRY(meta_read(meta, SQL("SELECT " ENTRY_COLUMNS " FROM objects" BY_NAME, name.bucket, name.key),
                  mem, &rows, err));
    return read_found(&rows, name, mem, out, err);
}

status index_lock(meta_txn *txn, object_name name, arena *mem, index_entry *out, error *err) {
    meta_rows rows;
    TRY(meta_query(txn,
                   SQL("UPDATE objects SET etag = etag" BY_NAME " RETURNING " ENTRY_COLUMNS,
                       name.bucket, name.key),
                   mem, &rows, err));
    return read_found(&rows, name, mem, out, err);
}

status index_check_etag(const index_entry *entry, const char *etag, error *err) {
    if (!text_equal(etag, entry->info.etag))
        return fail_as(err, ST_CONFLICT, "PreconditionFailed", "the ETag of s3://%s/%s is not %s",
                       entry->bucket, entry->info.key, etag);
    return OK;
}

status index_put(meta_txn *txn, const index_entry *entry, bool replaces, error *err) {
    SCOPED(arena_release) arena mem = {0};
    const object_info *info = &entry->info;
    const char *attributes =
        json_object_size(info->attributes) ? doc_dump(&mem, info->attributes) : NULL;
    meta_statement statement =
        SQL("INSERT INTO objects (" ENTRY_COLUMNS ") VALUES ($2, $3, $4, $5, $6, $7, $8, $1)",
            entry->bucket, info->key, info->size_bytes, info->modified_ms, info->etag, attributes,
            entry->id, entry->path);
    if (replaces)
        statement.sql = "UPDATE objects SET size_bytes = $3, modified_ms = $4, etag = $5,"
                        " attributes = $6, id = $7, path = $8" BY_NAME;
    return meta_run(txn, statement, err);
}

// The attributes are left unread, so that an entry can be deleted even if they are damaged.
status index_take(meta_txn *txn, object_name name, arena *mem, index_entry *out, error *err) {
    meta_rows rows;
    TRY(meta_query(txn,
                   SQL("DELETE FROM objects" BY_NAME " RETURNING id, path", name.bucket, name.key),
                   mem, &rows, err));
    *out = (index_entry){.bucket = name.bucket, .info.key = name.key};
    if (rows.len) {
        out->id = row_text(rows.items, 0);
        out->path = row_text(rows.items, 1);
    }
    return OK;
}

status index_has_objects(meta_txn *txn, const char *bucket, bool *out, error *err) {
    int64_t found;
    TRY(meta_query_int(txn,
                       bucket ? SQL("SELECT 1 FROM objects WHERE bucket = $1 LIMIT 1", bucket)
                              : SQL("SELECT 1 FROM objects LIMIT 1"),
                       &found, err));
    *out = found != 0;
    return OK;
}

status index_visit(meta_store *meta, index_visitor *visit, void *context, error *err) {
    for (SCOPED(buffer_release) buffer after = {0};;) {
        SCOPED(arena_release) arena mem = {0};
        meta_rows rows;
        TRY(meta_read(meta,
                      SQL("SELECT " ENTRY_COLUMNS
                          " FROM objects WHERE id > $1 ORDER BY id LIMIT $2",
                          buffer_text(&after), VISIT_BATCH_ROWS),
                      &mem, &rows, err));
        if (rows.len == 0)
            return OK;
        VEC_EACH (row, &rows) {
            index_entry entry;
            // Damaged attributes are for whoever opens the object to report.
            (void)failed(read_entry(row, &mem, &entry, err));
            TRY(visit(context, &entry, err));
        }
        after.len = 0;
        buffer_append(&after, row_bytes(&rows.items[rows.len - 1], 5));
    }
}

status index_head(object_store *store, object_name name, arena *mem, object_info *out, error *err) {
    index_entry entry;
    TRY(index_find(((indexed_store *)store)->meta, name, mem, &entry, err));
    *out = entry.info;
    return OK;
}

status index_relabel(object_store *store, object_name name, const char *attribute,
                     const char *value, error *err) {
    SCOPED(arena_release) arena mem = {0};
    SCOPED(meta_end) meta_txn *txn = NULL;
    index_entry entry;
    TRY(meta_begin_rows(((indexed_store *)store)->meta, &txn, err));
    TRY(index_lock(txn, name, &mem, &entry, err));
    if (!entry.info.attributes)
        entry.info.attributes = doc_keep(&mem, json_object());
    json_object_del(entry.info.attributes, attribute);
    doc_set_text(entry.info.attributes, attribute, value);
    TRY(index_put(txn, &entry, true, err));
    return meta_commit(txn, err);
}

// Listing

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

status index_list(object_store *store, const object_query *query, arena *mem, object_page *out,
                  error *err) {
    SCOPED(meta_end) meta_txn *txn = NULL;
    TRY(meta_begin_read(((indexed_store *)store)->meta, &txn, err));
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
