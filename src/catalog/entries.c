#include "base/digest.h"
#include "base/encoding.h"
#include "catalog/internal.h"
#include "store/meta/resources.h"

version_token_text entry_version_token(const catalog_entry *entry) {
    version_token_text token;
    const char *location = entry->metadata_location ? entry->metadata_location : entry->location;
    digest hash = digest_of(DIGEST_SHA256, slice_text(location));
    hex_write(token.text, slice_take(digest_view(&hash), (sizeof token.text - 1) / 2));
    return token;
}

#define LISTED_ENTRIES                                                                             \
    SELECT_ENTRIES "WHERE e.bucket_id = $1 AND e." IS_LIVE " AND e.is_view = $2 AND "              \
                   "substr(e.name, 1, length($3)) = $3 AND "

// A position is "NAME/NAMESPACE".
status catalog_list_entries(catalog_service *catalog, const table_bucket *bucket,
                            const char *namespace_name, bool views, page_request request,
                            arena *mem, entry_page *out, error *err) {
    slice position = slice_text(request.after);
    const char *after_name = arena_text(mem, slice_cut(&position, '/'));
    SCOPED(meta_end) meta_txn *txn = NULL;
    TRY(meta_begin_read(catalog->meta, &txn, err));
    namespace_info parent;
    if (namespace_name)
        TRY(namespace_find(txn, bucket, namespace_name, mem, &parent, NULL, err));
    const char *query = namespace_name ? LISTED_ENTRIES "e.name > $4 AND e.namespace_name = $5 "
                                                        "ORDER BY e.name LIMIT $6"
                                       : LISTED_ENTRIES
                            "(e.name, e.namespace_name) > ($4, $5) "
                            "ORDER BY e.name, e.namespace_name LIMIT $6";
    meta_rows rows;
    TRY(meta_query(txn,
                   SQL(query, bucket->id, views, request.prefix ? request.prefix : "", after_name,
                       namespace_name ? namespace_name : arena_text(mem, position),
                       request.limit + 1),
                   mem, &rows, err));
    *out = (entry_page){0};
    bool has_more = page_trim(&rows, request);
    VEC_EACH (row, &rows)
        VEC_PUSH_IN(mem, &out->entries, entry_from_row(catalog, row, mem));
    if (has_more) {
        const catalog_entry *last = &out->entries.items[rows.len - 1];
        out->next = arena_format(mem, "%s/%s", last->name, last->namespace_name);
    }
    return OK;
}

status catalog_list_modified(catalog_service *catalog, int64_t since_ms, page_request request,
                             arena *mem, entry_page *out, error *err) {
    meta_rows rows;
    TRY(meta_read(catalog->meta,
                  SQL(SELECT_ENTRIES "WHERE e." IS_LIVE " AND e.is_view = 0 AND "
                                     "e.modified_ms >= $1 AND e.id > $2 ORDER BY e.id LIMIT $3",
                      since_ms, request.after ? request.after : "", request.limit + 1),
                  mem, &rows, err));
    *out = (entry_page){0};
    bool has_more = page_trim(&rows, request);
    VEC_EACH (row, &rows)
        VEC_PUSH_IN(mem, &out->entries, entry_from_row(catalog, row, mem));
    if (has_more)
        out->next = out->entries.items[rows.len - 1].id;
    return OK;
}

status catalog_touch(catalog_service *catalog, const catalog_entry *entry, error *err) {
    return meta_write(catalog->meta,
                      SQL("UPDATE catalog_entries SET modified_ms = $2 WHERE id = $1", entry->id,
                          catalog_now_ms(catalog)),
                      NULL, err);
}

status catalog_knows_id(catalog_service *catalog, const char *id, bool *out, error *err) {
    SCOPED(arena_release) arena mem = {0};
    meta_rows rows;
    TRY(meta_read(catalog->meta,
                  SQL("SELECT id FROM table_buckets WHERE id = $1 UNION ALL "
                      "SELECT id FROM catalog_entries WHERE id = $1 AND state <> $2",
                      id, ENTRY_PURGING),
                  &mem, &rows, err));
    *out = rows.len > 0;
    return OK;
}

// Starts a transaction in which *entry is current, and may be changed by an ordinary client.
static status begin_change(catalog_service *catalog, catalog_entry *entry,
                           const char *version_token, arena *mem, meta_txn **txn, error *err) {
    TRY(meta_begin_write(catalog->meta, txn, err));
    TRY(entry_reload(catalog, *txn, entry, mem, err));
    TRY(entry_check_writer(entry, (table_writer_identity){0}, err));
    if (version_token && !text_equal(version_token, entry_version_token(entry).text))
        return fail(err, ST_CONFLICT,
                    "Provided version token does not match the table version token.");
    return OK;
}

status catalog_rename(catalog_service *catalog, const catalog_entry *entry,
                      const char *version_token, const char *new_namespace, const char *new_name,
                      error *err) {
    SCOPED(arena_release) arena mem = {0};
    SCOPED(meta_end) meta_txn *txn = NULL;
    catalog_entry renamed = *entry;
    TRY(begin_change(catalog, &renamed, version_token, &mem, &txn, err));
    renamed.namespace_name = new_namespace;
    renamed.name = new_name;
    status name_check = entry_check_name(txn, &renamed, &mem, err);
    if (name_check.code == ST_EXISTS)
        return fail(err, ST_EXISTS, "Cannot rename %s.%s to %s.%s. %s already exists",
                    entry->namespace_name, entry->name, new_namespace, new_name,
                    entry_kind(error_is(err, "ViewExists")));
    TRY(name_check);
    TRY(meta_run(txn,
                 SQL("UPDATE catalog_entries SET namespace_id = $2, namespace_name = $3, "
                     "name = $4, modified_ms = $5 WHERE id = $1",
                     entry->id, renamed.namespace_id, new_namespace, new_name,
                     catalog_now_ms(catalog)),
                 err));
    return meta_commit(txn, err);
}

status entry_check_metadata_location(const catalog_entry *entry, const char *location, error *err) {
    // In a general purpose bucket, the right to change a table is not the right to read any file.
    if (!entry->warehouse)
        return fail(err, ST_INVALID,
                    "%s.%s was registered from a general purpose bucket. To point it at other "
                    "metadata, drop it and register that.",
                    entry->namespace_name, entry->name);
    if (!location_is_within(location, entry->location) || !strstr(location, ".metadata.json"))
        return fail(err, ST_INVALID,
                    "The specified metadata location is not valid. It must be a .metadata.json "
                    "file under %s/.",
                    entry->location);
    return OK;
}

status catalog_set_metadata_location(catalog_service *catalog, const catalog_entry *entry,
                                     const char *version_token, const char *location, error *err) {
    TRY(entry_check_metadata_location(entry, location, err));
    SCOPED(arena_release) arena mem = {0};
    SCOPED(meta_end) meta_txn *txn = NULL;
    catalog_entry current = *entry;
    TRY(begin_change(catalog, &current, version_token, &mem, &txn, err));
    TRY(meta_run(txn,
                 SQL("UPDATE catalog_entries SET metadata_location = $2, modified_ms = $3 "
                     "WHERE id = $1",
                     entry->id, location, catalog_now_ms(catalog)),
                 err));
    return meta_commit(txn, err);
}

static status remove_name(catalog_service *catalog, catalog_entry entry, const char *version_token,
                          bool purge, error *err) {
    SCOPED(arena_release) arena mem = {0};
    SCOPED(meta_end) meta_txn *txn = NULL;
    TRY(begin_change(catalog, &entry, version_token, &mem, &txn, err));
    if (entry.warehouse)
        TRY(meta_run(txn,
                     SQL("UPDATE catalog_entries SET state = $2, modified_ms = $3 WHERE id = $1",
                         entry.id, purge ? ENTRY_PURGING : ENTRY_DROPPED, catalog_now_ms(catalog)),
                     err));
    else
        TRY(meta_run(txn, SQL("DELETE FROM catalog_entries WHERE id = $1", entry.id), err));
    TRY(resource_forget(txn, entry.arn, err));
    return meta_commit(txn, err);
}

status catalog_drop(catalog_service *catalog, const catalog_entry *entry, const char *version_token,
                    bool purge, error *err) {
    TRY(remove_name(catalog, *entry, version_token, purge, err));
    version_cache_forget(&catalog->cache, entry->id);
    if (purge && entry->warehouse)
        purge_soon(catalog, entry->warehouse);
    return OK;
}
