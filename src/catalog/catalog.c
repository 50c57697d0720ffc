#include "base/memory.h"
#include "catalog/internal.h"
#include "store/meta/resources.h"

static const char *const migrations[] = {
    "CREATE TABLE table_buckets ("
    "  id TEXT PRIMARY KEY,"
    "  region TEXT NOT NULL,"
    "  name TEXT NOT NULL,"
    "  created_ms BIGINT NOT NULL,"
    "  has_encryption BIGINT NOT NULL,"
    "  UNIQUE (region, name));"
    "CREATE TABLE table_namespaces ("
    "  id TEXT PRIMARY KEY,"
    "  bucket_id TEXT NOT NULL REFERENCES table_buckets (id),"
    "  name TEXT NOT NULL,"
    "  properties TEXT NOT NULL,"
    "  created_ms BIGINT NOT NULL,"
    "  UNIQUE (bucket_id, name));"
    // No foreign keys: an entry whose files are being removed outlives its parents.
    "CREATE TABLE catalog_entries ("
    "  id TEXT PRIMARY KEY,"
    "  bucket_id TEXT NOT NULL,"
    "  namespace_id TEXT NOT NULL,"
    "  namespace_name TEXT NOT NULL,"
    "  name TEXT NOT NULL,"
    "  is_view BIGINT NOT NULL,"
    "  state BIGINT NOT NULL,"
    "  location TEXT NOT NULL,"
    "  warehouse TEXT UNIQUE,"
    "  metadata_location TEXT,"
    "  managed_by TEXT,"
    "  manager TEXT,"
    "  created_ms BIGINT NOT NULL,"
    "  modified_ms BIGINT NOT NULL);"
    "CREATE UNIQUE INDEX catalog_entries_by_namespace"
    "  ON catalog_entries (bucket_id, namespace_name, name) WHERE state = 0;"
    "CREATE INDEX catalog_entries_by_name"
    "  ON catalog_entries (bucket_id, name, namespace_name) WHERE state = 0;"
    "CREATE INDEX catalog_entries_by_state ON catalog_entries (state, bucket_id);"
    "CREATE INDEX catalog_entries_by_manager ON catalog_entries (manager);",
    NULL,
};

status catalog_open(runtime *rt, const profile *account, meta_store *meta, object_store *objects,
                    catalog_service **out, error *err) {
    TRY(resources_migrate(meta, err));
    TRY(meta_migrate(meta, "catalog", migrations, err));
    catalog_service *catalog = NEW(catalog_service);
    catalog->rt = rt;
    catalog->account = account;
    catalog->meta = meta;
    catalog->objects = objects;
    // Each is a sixteenth of --memory, out of what the runtime's shares leave over.
    catalog->cache.limit_bytes = rt->request_memory.limit_bytes / 4;
    catalog->parse_memory.limit_bytes = rt->request_memory.limit_bytes / 4;
    catalog->sweeper = ticker_open("catalog-purge", purge_sweep, catalog);
    *out = catalog;
    return OK;
}

void catalog_close(catalog_service **catalog) {
    if (!*catalog)
        return;
    (*catalog)->is_closing = true;
    ticker_close(&(*catalog)->sweeper);
    version_cache_release(&(*catalog)->cache);
    memory_free(*catalog);
    *catalog = NULL;
}

int64_t catalog_now_ms(const catalog_service *catalog) {
    return clock_now_ms(&catalog->rt->clock);
}

bool page_trim(meta_rows *rows, page_request request) {
    bool has_more = rows->len > request.limit;
    rows->len = MIN(rows->len, request.limit);
    return has_more;
}
