/* Removes the files of purged tables.
 *
 * An entry is marked as purging in the transaction that takes its name away, and its row stays
 * until its warehouse is known to be empty. So a crash at any point leaves work that the next sweep
 * finds. The row stays for a while longer, in case an upload that began before the drop ends after.
 */
#include "catalog/internal.h"

#define SWEEP_INTERVAL_MS (10 * MINUTE_MS)
#define LATE_UPLOAD_GRACE_MS HOUR_MS
#define STAGED_LIFETIME_MS (7 * DAY_MS)

enum { SWEEP_PAGE = 100 };

// Removes up to a page of files, so that neither a request nor a shutdown waits for long.
static status purge_step(catalog_service *catalog, const char *warehouse, bool *is_empty,
                         error *err) {
    SCOPED(arena_release) arena mem = {0};
    object_page page;
    TRY(objects_list(catalog->objects, &(object_query){warehouse}, &mem, &page, err));
    *is_empty = page.next == NULL;
    if (*is_empty)
        return objects_clear(catalog->objects, warehouse, err);
    text_vec keys = {0};
    VEC_EACH (object, &page.objects)
        VEC_PUSH_IN(&mem, &keys, object->key);
    return objects_delete(catalog->objects, warehouse, keys.items, keys.len, err);
}

void purge_soon(catalog_service *catalog, const char *warehouse) {
    error err;
    bool is_empty;
    if (failed(purge_step(catalog, warehouse, &is_empty, &err)) || !is_empty)
        ticker_wake(catalog->sweeper);
}

static status purge_entry(catalog_service *catalog, const char *warehouse, int64_t since_ms,
                          error *err) {
    bool is_empty = false;
    while (!is_empty && !catalog->is_closing)
        TRY(purge_step(catalog, warehouse, &is_empty, err));
    if (!is_empty || catalog_now_ms(catalog) - since_ms < LATE_UPLOAD_GRACE_MS)
        return OK;
    return meta_write(catalog->meta,
                      SQL("DELETE FROM catalog_entries WHERE warehouse = $1", warehouse), NULL,
                      err);
}

static status sweep(catalog_service *catalog, error *err) {
    int64_t now_ms = catalog_now_ms(catalog);
    TRY(meta_write(catalog->meta,
                   SQL("UPDATE catalog_entries SET state = $1, modified_ms = $2 "
                       "WHERE state = $3 AND created_ms < $4",
                       ENTRY_PURGING, now_ms, ENTRY_STAGED, now_ms - STAGED_LIFETIME_MS),
                   NULL, err));
    SCOPED(buffer_release) buffer after = {0};
    for (size_t count = SWEEP_PAGE; count == SWEEP_PAGE && !catalog->is_closing;) {
        SCOPED(arena_release) arena mem = {0};
        meta_rows rows;
        TRY(meta_read(catalog->meta,
                      SQL("SELECT warehouse, modified_ms FROM catalog_entries "
                          "WHERE state = $1 AND warehouse > $2 ORDER BY warehouse LIMIT $3",
                          ENTRY_PURGING, buffer_text(&after), SWEEP_PAGE),
                      &mem, &rows, err));
        VEC_EACH (row, &rows) {
            const char *warehouse = row_text(row, 0);
            if (failed(purge_entry(catalog, warehouse, row_int(row, 1), err)))
                LOG_WARNING(&catalog->rt->log, "cannot purge %s yet: %s", warehouse, err->text);
            after.len = 0;
            buffer_append_text(&after, warehouse);
        }
        count = rows.len;
    }
    return OK;
}

int64_t purge_sweep(void *argument) {
    catalog_service *catalog = argument;
    error err;
    if (failed(sweep(catalog, &err)))
        LOG_WARNING(&catalog->rt->log, "cannot look for tables to purge: %s", err.text);
    return SWEEP_INTERVAL_MS;
}
