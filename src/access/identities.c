#include "access/identities.h"

#include "access/access_private.h"
#include "access/policy.h"
#include "base/arn.h"
#include "base/random.h"
#include "store/meta/resources.h"
#include "store/meta/tags.h"

#define SELECT_IDENTITY                                                                            \
    "SELECT i.kind, i.name, i.path, i.description, i.trust_policy, i.max_session_seconds, i.id,"   \
    " i.created_ms"

enum { SECRET_COLUMN = 8, SECRET_LENGTH = 40 };

static const char *const kind_names[] = {"user", "role", NULL};

const char *iam_new_id(const char *prefix, size_t random_length, arena *mem) {
    char *suffix = ARENA_ARRAY(mem, char, random_length + 1);
    random_text(suffix, random_length, "ABCDEFGHIJKLMNOPQRSTUVWXYZ234567");
    return arena_format(mem, "%s%s", prefix, suffix);
}

access_keys iam_new_keys(arena *mem) {
    char *secret = ARENA_ARRAY(mem, char, SECRET_LENGTH + 1);
    random_text(secret, SECRET_LENGTH,
                "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789");
    return (access_keys){iam_new_id("AKIA", 16, mem), secret};
}

const char *identity_arn(const access_control *access, identity_kind kind, const char *path,
                         const char *name, arena *mem) {
    return arn_format(mem, "iam", "", access->account, "%s%s%s", kind_names[kind], path, name);
}

static identity identity_of_row(const access_control *access, const meta_row *row, arena *mem) {
    identity found = {
        .kind = text_equal(row_text(row, 0), "user") ? IDENTITY_USER : IDENTITY_ROLE,
        .name = row_text(row, 1),
        .path = row_text(row, 2),
        .description = row_text(row, 3),
        .trust_policy = row_text(row, 4),
        .max_session_seconds = row_int(row, 5),
        .id = row_text(row, 6),
        .created_ms = row_int(row, 7),
    };
    found.arn = identity_arn(access, found.kind, found.path, found.name, mem);
    return found;
}

static status no_such(const char *what, const char *name, error *err) {
    return fail(err, ST_NOT_FOUND, "The %s with name %s cannot be found.", what, name);
}

status identities_create(access_control *access, identity *fresh, const json_t *tags, arena *mem,
                         error *err) {
    if (fresh->kind == IDENTITY_ROLE)
        TRY(policy_check(fresh->trust_policy, POLICY_TRUST, "sts", err));
    fresh->id = iam_new_id(fresh->kind == IDENTITY_USER ? "AIDA" : "AROA", 17, mem);
    fresh->arn = identity_arn(access, fresh->kind, fresh->path, fresh->name, mem);
    fresh->created_ms = clock_now_ms(&access->rt->clock);

    SCOPED(meta_end) meta_txn *txn = NULL;
    TRY(meta_begin_write(access->meta, &txn, err));
    status inserted = meta_run(
        txn,
        SQL("INSERT INTO iam_identities (id, kind, folded_name, name, path, created_ms,"
            " description, trust_policy, max_session_seconds)"
            " VALUES ($1, $2, lower($3), $3, $4, $5, $6, $7, $8)",
            fresh->id, kind_names[fresh->kind], fresh->name, fresh->path, fresh->created_ms,
            fresh->description, fresh->trust_policy, fresh->max_session_seconds),
        err);
    if (inserted.code == ST_EXISTS)
        return fail(err, ST_EXISTS, "A %s with name %s already exists.", kind_names[fresh->kind],
                    fresh->name);
    TRY(inserted);
    TRY(tags_put(txn, fresh->arn, tags, err));
    return meta_commit(txn, err);
}

status identities_update_role(access_control *access, const identity *role, error *err) {
    return iam_change_existing(
        access,
        SQL("UPDATE iam_identities SET description = $2, max_session_seconds = $3 WHERE id = $1",
            role->id, role->description, role->max_session_seconds),
        "role", role->name, err);
}

status identities_set_trust(access_control *access, const identity *role, const char *document,
                            error *err) {
    TRY(policy_check(document, POLICY_TRUST, "sts", err));
    return iam_change_existing(
        access,
        SQL("UPDATE iam_identities SET trust_policy = $2 WHERE id = $1", role->id, document),
        "role", role->name, err);
}

status identities_delete(access_control *access, const identity *doomed, error *err) {
    SCOPED(meta_end) meta_txn *txn = NULL;
    TRY(meta_begin_write(access->meta, &txn, err));
    status deleted =
        meta_run(txn, SQL("DELETE FROM iam_identities WHERE id = $1", doomed->id), err);
    if (deleted.code == ST_IN_USE)
        return fail(
            err, ST_IN_USE,
            "Cannot delete the %s %s: first delete its access keys and inline policies, and "
            "detach its managed policies.",
            kind_names[doomed->kind], doomed->name);
    TRY(deleted);
    TRY(resource_forget(txn, doomed->arn, err));
    return iam_commit(access, &txn, err);
}

status identities_list(access_control *access, identity_kind kind, iam_page page, arena *mem,
                       identity_vec *out, error *err) {
    meta_rows rows;
    TRY(meta_read(access->meta,
                  SQL(SELECT_IDENTITY " FROM iam_identities i WHERE kind = $1"
                                      " AND folded_name > lower($2)"
                                      " AND substr(path, 1, length($3)) = $3"
                                      " ORDER BY folded_name LIMIT $4",
                      kind_names[kind], page.after, page.path_prefix, page.limit),
                  mem, &rows, err));
    VEC_EACH (row, &rows)
        VEC_PUSH_IN(mem, out, identity_of_row(access, row, mem));
    return OK;
}

status identities_find(access_control *access, identity_kind kind, const char *name, arena *mem,
                       identity *out, error *err) {
    meta_rows rows;
    TRY(meta_read(access->meta,
                  SQL(SELECT_IDENTITY " FROM iam_identities i"
                                      " WHERE kind = $1 AND folded_name = lower($2)",
                      kind_names[kind], name),
                  mem, &rows, err));
    if (rows.len == 0)
        return no_such(kind_names[kind], name, err);
    *out = identity_of_row(access, rows.items, mem);
    return OK;
}

status identities_find_by_id(access_control *access, const char *id, arena *mem, identity *out,
                             error *err) {
    meta_rows rows;
    TRY(recent_read(&access->recent,
                    SQL(SELECT_IDENTITY " FROM iam_identities i WHERE id = $1", id), mem, &rows,
                    err));
    if (rows.len == 0)
        return no_such("identity", id, err);
    *out = identity_of_row(access, rows.items, mem);
    return OK;
}

// The ARN must be the role's own, to the letter: iam:PassRole was checked against that spelling.
status identities_find_role(access_control *access, const char *role_arn, arena *mem, identity *out,
                            error *err) {
    const char *slash = strrchr(role_arn, '/');
    TRY(identities_find(access, IDENTITY_ROLE, slash ? slash + 1 : "", mem, out, err));
    return text_equal(out->arn, role_arn) ? OK : no_such("role", role_arn, err);
}

status identities_find_by_key(access_control *access, const char *access_key_id, arena *mem,
                              identity *out, const char **secret, error *err) {
    meta_rows rows;
    TRY(recent_read(&access->recent,
                    SQL(SELECT_IDENTITY ", k.secret FROM iam_keys k"
                                        " JOIN iam_identities i ON i.id = k.user_id"
                                        " WHERE k.id = $1 AND k.is_active = 1",
                        access_key_id),
                    mem, &rows, err));
    if (rows.len == 0)
        return no_such("access key", access_key_id, err);
    *out = identity_of_row(access, rows.items, mem);
    *secret = row_text(rows.items, SECRET_COLUMN);
    return OK;
}

status user_keys_create(access_control *access, const identity *user, arena *mem, user_key *out,
                        error *err) {
    access_keys keys = iam_new_keys(mem);
    *out = (user_key){keys.access_key_id, keys.secret_access_key, true,
                      clock_now_ms(&access->rt->clock)};
    return iam_add_within_limit(
        access,
        SQL("INSERT INTO iam_keys (id, user_id, secret, is_active, created_ms)"
            " VALUES ($1, $2, $3, 1, $4)",
            out->id, user->id, out->secret, out->created_ms),
        SQL("SELECT count(*) FROM iam_keys WHERE user_id = $1", user->id), KEYS_PER_USER,
        "access keys per user", err);
}

status user_keys_list(access_control *access, const identity *user, arena *mem, user_key_vec *out,
                      error *err) {
    meta_rows rows;
    TRY(meta_read(
        access->meta,
        SQL("SELECT id, is_active, created_ms FROM iam_keys WHERE user_id = $1 ORDER BY id",
            user->id),
        mem, &rows, err));
    VEC_EACH (row, &rows)
        VEC_PUSH_IN(mem, out, (user_key){row_text(row, 0), NULL, row_int(row, 1), row_int(row, 2)});
    return OK;
}

status user_keys_set_active(access_control *access, const identity *user, const char *id,
                            bool is_active, error *err) {
    return iam_change_existing(
        access,
        SQL("UPDATE iam_keys SET is_active = $3 WHERE id = $1 AND user_id = $2", id, user->id,
            is_active),
        "access key", id, err);
}

status user_keys_delete(access_control *access, const identity *user, const char *id, error *err) {
    return iam_change_existing(
        access, SQL("DELETE FROM iam_keys WHERE id = $1 AND user_id = $2", id, user->id),
        "access key", id, err);
}

status inline_policies_put(access_control *access, const identity *owner, const char *name,
                           const char *document, error *err) {
    TRY(policy_check(document, POLICY_IDENTITY, NULL, err));
    return iam_add_within_limit(
        access,
        SQL("INSERT INTO iam_inline_policies (identity_id, name, document) VALUES ($1, $2, $3)"
            " ON CONFLICT (identity_id, name) DO UPDATE SET document = $3",
            owner->id, name, document),
        SQL("SELECT count(*) FROM iam_inline_policies WHERE identity_id = $1", owner->id),
        INLINE_POLICIES_PER_IDENTITY, "inline policies per user or role", err);
}

status inline_policies_get(access_control *access, const identity *owner, const char *name,
                           arena *mem, const char **document, error *err) {
    meta_rows rows;
    TRY(meta_read(
        access->meta,
        SQL("SELECT document FROM iam_inline_policies WHERE identity_id = $1 AND name = $2",
            owner->id, name),
        mem, &rows, err));
    if (rows.len == 0)
        return no_such("inline policy", name, err);
    *document = row_text(rows.items, 0);
    return OK;
}

status inline_policies_list(access_control *access, const identity *owner, iam_page page,
                            arena *mem, text_vec *names, error *err) {
    meta_rows rows;
    TRY(meta_read(access->meta,
                  SQL("SELECT name FROM iam_inline_policies WHERE identity_id = $1 AND name > $2"
                      " ORDER BY name LIMIT $3",
                      owner->id, page.after, page.limit),
                  mem, &rows, err));
    VEC_EACH (row, &rows)
        VEC_PUSH_IN(mem, names, row_text(row, 0));
    return OK;
}

status inline_policies_delete(access_control *access, const identity *owner, const char *name,
                              error *err) {
    return iam_change_existing(
        access,
        SQL("DELETE FROM iam_inline_policies WHERE identity_id = $1 AND name = $2", owner->id,
            name),
        "inline policy", name, err);
}

status iam_change_existing(access_control *access, meta_statement change, const char *what,
                           const char *name, error *err) {
    int64_t changed;
    SCOPED(meta_end) meta_txn *txn = NULL;
    TRY(meta_begin_write(access->meta, &txn, err));
    TRY(meta_change(txn, change, &changed, err));
    return changed ? iam_commit(access, &txn, err) : no_such(what, name, err);
}

status iam_add_within_limit(access_control *access, meta_statement add, meta_statement count,
                            int limit, const char *what, error *err) {
    SCOPED(meta_end) meta_txn *txn = NULL;
    int64_t total;
    TRY(meta_begin_write(access->meta, &txn, err));
    TRY(meta_run(txn, add, err));
    TRY(meta_query_int(txn, count, &total, err));
    if (total > limit)
        return fail(err, ST_LIMIT, "Cannot exceed the limit of %d %s.", limit, what);
    return iam_commit(access, &txn, err);
}
