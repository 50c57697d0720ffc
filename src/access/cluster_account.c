#include "access/cluster_account.h"

#include "access/identities.h"

static const char *const migrations[] = {
    // One row. The account is null until a node has started.
    "CREATE TABLE cluster_account (id BIGINT PRIMARY KEY, account TEXT,"
    " root_key_id TEXT NOT NULL, root_secret TEXT NOT NULL);",
    NULL,
};

static status begin(meta_store *meta, meta_txn **txn, error *err) {
    TRY(meta_migrate(meta, "cluster_account", migrations, err));
    return meta_begin_write(meta, txn, err);
}

static status store(meta_txn *txn, const char *account, const access_keys *keys, error *err) {
    TRY(meta_run(txn,
                 SQL("INSERT INTO cluster_account VALUES (1, $1, $2, $3) ON CONFLICT (id)"
                     " DO UPDATE SET account = $1, root_key_id = $2, root_secret = $3",
                     account, keys->access_key_id, keys->secret_access_key),
                 err));
    return meta_commit(txn, err);
}

static status check_is_only_node(meta_txn *txn, error *err) {
    int64_t node_count;
    TRY(meta_query_int(txn, SQL("SELECT count(*) FROM nodes"), &node_count, err));
    if (node_count <= 1)
        return OK;
    return fail(err, ST_INVALID,
                "CALVE_ROOT_ACCESS_KEY_ID and CALVE_ROOT_SECRET_ACCESS_KEY are not the root keys "
                "that the other nodes have. Unset them to use the cluster's. To change the keys, "
                "stop every node and start one with the new ones");
}

static status agree_with(meta_txn *txn, const meta_row *stored, const char *account,
                         access_keys *keys, error *err) {
    if (!row_is_null(stored, 0) && !text_equal(row_text(stored, 0), account))
        return fail(err, ST_INVALID, "the cluster's account is %s, not %s: give --account %s",
                    row_text(stored, 0), account, row_text(stored, 0));
    access_keys root = {.access_key_id = row_text(stored, 1),
                        .secret_access_key = row_text(stored, 2)};
    if (!keys->access_key_id)
        *keys = root;
    bool is_same = text_equal(keys->access_key_id, root.access_key_id) &&
                   text_equal(keys->secret_access_key, root.secret_access_key);
    return is_same ? OK : check_is_only_node(txn, err);
}

status cluster_account_agree(meta_store *meta, const char *account, arena *mem, access_keys *keys,
                             error *err) {
    SCOPED(meta_end) meta_txn *txn = NULL;
    meta_rows rows;
    TRY(begin(meta, &txn, err));
    TRY(meta_query(txn, SQL("SELECT account, root_key_id, root_secret FROM cluster_account"), mem,
                   &rows, err));
    if (rows.len)
        TRY(agree_with(txn, rows.items, account, keys, err));
    else if (!keys->access_key_id)
        *keys = iam_new_keys(mem);
    return store(txn, account, keys, err);
}

status cluster_account_inherit(meta_store *meta, const access_keys *keys, error *err) {
    SCOPED(meta_end) meta_txn *txn = NULL;
    TRY(begin(meta, &txn, err));
    return store(txn, NULL, keys, err);
}
