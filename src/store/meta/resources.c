#include "store/meta/resources.h"

#include "store/meta/tags.h"

status resources_migrate(meta_store *store, error *err) {
    static const char *const steps[] = {
        "CREATE TABLE tags (resource TEXT NOT NULL, name TEXT NOT NULL, value TEXT NOT NULL,"
        " PRIMARY KEY (resource, name));"
        "CREATE TABLE resource_policies (resource TEXT PRIMARY KEY, document TEXT NOT NULL);",
        NULL,
    };
    return meta_migrate(store, "resources", steps, err);
}

status resource_set_policy(meta_txn *txn, const char *resource_arn, const char *document,
                           error *err) {
    if (!document)
        return meta_run(txn, SQL("DELETE FROM resource_policies WHERE resource = $1", resource_arn),
                        err);
    return meta_run(txn,
                    SQL("INSERT INTO resource_policies (resource, document) VALUES ($1, $2)"
                        " ON CONFLICT (resource) DO UPDATE SET document = $2",
                        resource_arn, document),
                    err);
}

status resource_get_policy(meta_txn *txn, const char *resource_arn, arena *mem,
                           const char **document, error *err) {
    meta_rows rows;
    TRY(meta_query(txn,
                   SQL("SELECT document FROM resource_policies WHERE resource = $1", resource_arn),
                   mem, &rows, err));
    *document = rows.len ? row_text(rows.items, 0) : NULL;
    return OK;
}

status resource_forget(meta_txn *txn, const char *resource_arn, error *err) {
    TRY(tags_remove_all(txn, resource_arn, err));
    return resource_set_policy(txn, resource_arn, NULL, err);
}
