#include "access/access_private.h"

#include "access/builtin_policies.h"
#include "base/arn.h"
#include "base/memory.h"
#include "base/random.h"

static const char *const migrations[] = {
    "CREATE TABLE iam_secrets (name TEXT PRIMARY KEY, value BYTEA NOT NULL);"
    "CREATE TABLE iam_identities (id TEXT PRIMARY KEY, kind TEXT NOT NULL,"
    " folded_name TEXT NOT NULL, name TEXT NOT NULL, path TEXT NOT NULL,"
    " created_ms BIGINT NOT NULL, description TEXT, trust_policy TEXT,"
    " max_session_seconds BIGINT NOT NULL,"
    " UNIQUE (kind, folded_name));"
    "CREATE TABLE iam_keys (id TEXT PRIMARY KEY,"
    " user_id TEXT NOT NULL REFERENCES iam_identities (id), secret TEXT NOT NULL,"
    " is_active BIGINT NOT NULL, created_ms BIGINT NOT NULL);"
    "CREATE INDEX iam_keys_by_user ON iam_keys (user_id);"
    "CREATE TABLE iam_inline_policies (identity_id TEXT NOT NULL REFERENCES iam_identities (id),"
    " name TEXT NOT NULL, document TEXT NOT NULL, PRIMARY KEY (identity_id, name));"
    "CREATE TABLE iam_policies (id TEXT PRIMARY KEY, owner TEXT NOT NULL,"
    " folded_name TEXT NOT NULL, name TEXT NOT NULL, path TEXT NOT NULL, description TEXT,"
    " default_version BIGINT NOT NULL, last_version BIGINT NOT NULL, created_ms BIGINT NOT NULL,"
    " UNIQUE (owner, folded_name));"
    "CREATE TABLE iam_policy_versions ("
    " policy_id TEXT NOT NULL REFERENCES iam_policies (id) ON DELETE CASCADE,"
    " version BIGINT NOT NULL, document TEXT NOT NULL, created_ms BIGINT NOT NULL,"
    " PRIMARY KEY (policy_id, version));"
    "CREATE TABLE iam_attachments (identity_id TEXT NOT NULL REFERENCES iam_identities (id),"
    " policy_id TEXT NOT NULL REFERENCES iam_policies (id), PRIMARY KEY (identity_id, policy_id));"
    "CREATE INDEX iam_attachments_by_policy ON iam_attachments (policy_id);",
    NULL,
};

// The root secret is mixed in, so that changing it ends every session.
static status load_sealing_key(access_control *access, meta_txn *txn, error *err) {
    uint8_t fresh[SHA256_BYTES];
    random_bytes(fresh, sizeof fresh);
    TRY(meta_run(txn,
                 SQL("INSERT INTO iam_secrets (name, value) VALUES ('sealing', $1)"
                     " ON CONFLICT (name) DO NOTHING",
                     slice_of(fresh, sizeof fresh)),
                 err));
    meta_rows rows;
    TRY(meta_query(txn, SQL("SELECT value FROM iam_secrets WHERE name = 'sealing'"), &access->mem,
                   &rows, err));
    access->sealing_key =
        hmac_sha256(row_bytes(rows.items, 0), slice_text(access->options.root.secret_access_key));
    return OK;
}

static status prepare_store(access_control *access, error *err) {
    TRY(meta_migrate(access->meta, "access", migrations, err));
    SCOPED(meta_end) meta_txn *txn = NULL;
    TRY(meta_begin_write(access->meta, &txn, err));
    TRY(load_sealing_key(access, txn, err));
    TRY(builtin_policies_install(txn, clock_now_ms(&access->rt->clock), err));
    return meta_commit(txn, err);
}

status access_open(runtime *rt, const profile *account, meta_store *meta,
                   const access_options *options, access_control **out, error *err) {
    SCOPED(access_close) access_control *access = NEW(access_control);
    *access =
        (access_control){.rt = rt, .meta = meta, .account = account->account, .options = *options};
    access->recent.meta = meta;
    const char *root_arn = arn_format(&access->mem, "iam", "", access->account, "root");
    access->root = (principal){
        .arn = root_arn,
        .access_key_id = options->root.access_key_id,
        .is_root = true,
        .identity_id = access->account,
        .identity_arn = root_arn,
    };
    TRY(prepare_store(access, err));
    TRY(audit_open(rt, options->audit_path, &access->audit, err));
    *out = access;
    access = NULL;
    return OK;
}

void access_close(access_control **access) {
    if (!*access)
        return;
    audit_close(&(*access)->audit);
    access_forget_policies(*access);
    recent_reads_clear(&(*access)->recent);
    arena_release(&(*access)->mem);
    memory_release(access);
}

bool access_is_open_to_all(const access_control *access) {
    return access->options.no_auth;
}

principal access_root(const access_control *access) {
    return access->root;
}

void access_await_change(const access_control *access) {
    if (meta_is_shared(access->meta))
        sleep_ms(ACCESS_REUSE_MS + 1); // The nodes' clocks may run at slightly different speeds.
}

status iam_commit(access_control *access, meta_txn **txn, error *err) {
    TRY(meta_commit(*txn, err));
    meta_end(txn);
    access_await_change(access);
    return OK;
}

void access_audit(access_control *access, const json_t *event) {
    audit_write(access->audit, event);
}

const char *principal_id(const principal *who, arena *mem) {
    return who->session_name ? arena_format(mem, "%s:%s", who->identity_id, who->session_name)
                             : who->identity_id;
}

principal principal_of_user(const identity *user) {
    return (principal){
        .arn = user->arn,
        .identity_id = user->id,
        .identity_arn = user->arn,
        .user_name = user->name,
    };
}

principal principal_of_session(const access_control *access, const identity *role,
                               const char *session_name, arena *mem) {
    return (principal){
        .arn = arn_format(mem, "sts", "", access->account, "assumed-role/%s/%s", role->name,
                          session_name),
        .identity_id = role->id,
        .identity_arn = role->arn,
        .session_name = session_name,
    };
}

status access_find_key(access_control *access, const char *access_key_id, arena *mem,
                       principal *who, const char **secret, error *err) {
    if (text_equal(access_key_id, access->root.access_key_id)) {
        *who = access->root;
        *secret = access->options.root.secret_access_key;
        return OK;
    }
    identity user;
    status found = identities_find_by_key(access, access_key_id, mem, &user, secret, err);
    if (found.code == ST_NOT_FOUND)
        return fail_as(
            err, ST_UNAUTHENTICATED, "UnknownKey",
            "The access key %s is not known here, or is inactive. `calve env` prints the "
            "root keys.",
            access_key_id);
    TRY(found);
    *who = principal_of_user(&user);
    who->access_key_id = access_key_id;
    return OK;
}

status access_sign_in(access_control *access, const char *access_key_id, slice password, arena *mem,
                      principal *who, error *err) {
    if (access->options.no_auth) {
        *who = access->root;
        return OK;
    }
    const char *secret;
    TRY(access_find_key(access, access_key_id, mem, who, &secret, err));
    if (!secrets_equal(password, slice_text(secret)))
        return fail_as(err, ST_UNAUTHENTICATED, "SignatureMismatch",
                       "The password is not the secret of the access key %s.", access_key_id);
    return OK;
}
