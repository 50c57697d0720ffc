#include "access/managed_policies.h"

#include "access/access_private.h"
#include "access/policy.h"
#include "base/arn.h"
#include "store/meta/resources.h"
#include "store/meta/tags.h"

// The owner is 'aws' for a built-in policy and 'own' for the account's.
#define SELECT_POLICIES                                                                            \
    "SELECT name, path, description, id, owner, default_version, created_ms,"                      \
    " (SELECT count(*) FROM iam_attachments WHERE policy_id = p.id),"                              \
    " (SELECT max(created_ms) FROM iam_policy_versions WHERE policy_id = p.id)"                    \
    " FROM iam_policies p"

static const char *arn_of(const access_control *access, const managed_policy *policy, arena *mem) {
    return arn_format(mem, "iam", "", policy->is_builtin ? "aws" : access->account, "policy%s%s",
                      policy->path, policy->name);
}

static status read_policies(access_control *access, meta_statement select, arena *mem,
                            managed_policy_vec *out, error *err) {
    meta_rows rows;
    TRY(meta_read(access->meta, select, mem, &rows, err));
    VEC_EACH (row, &rows) {
        managed_policy policy = {
            .name = row_text(row, 0),
            .path = row_text(row, 1),
            .description = row_text(row, 2),
            .id = row_text(row, 3),
            .is_builtin = text_equal(row_text(row, 4), "aws"),
            .default_version = row_int(row, 5),
            .created_ms = row_int(row, 6),
            .attachment_count = row_int(row, 7),
            .updated_ms = row_int(row, 8),
        };
        policy.arn = arn_of(access, &policy, mem);
        VEC_PUSH_IN(mem, out, policy);
    }
    return OK;
}

static status insert_version(meta_txn *txn, const managed_policy *policy, policy_version version,
                             error *err) {
    return meta_run(txn,
                    SQL("INSERT INTO iam_policy_versions (policy_id, version, document, created_ms)"
                        " VALUES ($1, $2, $3, $4)",
                        policy->id, version.number, version.document, version.created_ms),
                    err);
}

status managed_policies_create(access_control *access, managed_policy *policy, const char *document,
                               const json_t *tags, arena *mem, error *err) {
    TRY(policy_check(document, POLICY_IDENTITY, NULL, err));
    policy->id = iam_new_id("ANPA", 17, mem);
    policy->arn = arn_of(access, policy, mem);
    policy->default_version = 1;
    policy->created_ms = policy->updated_ms = clock_now_ms(&access->rt->clock);

    SCOPED(meta_end) meta_txn *txn = NULL;
    TRY(meta_begin_write(access->meta, &txn, err));
    status inserted = meta_run(
        txn,
        SQL("INSERT INTO iam_policies (id, owner, folded_name, name, path, description,"
            " default_version, last_version, created_ms)"
            " VALUES ($1, 'own', lower($2), $2, $3, $4, 1, 1, $5)",
            policy->id, policy->name, policy->path, policy->description, policy->created_ms),
        err);
    if (inserted.code == ST_EXISTS)
        return fail(err, ST_EXISTS, "A policy called %s already exists.", policy->name);
    TRY(inserted);
    TRY(insert_version(txn, policy, (policy_version){1, document, policy->created_ms}, err));
    TRY(tags_put(txn, policy->arn, tags, err));
    return meta_commit(txn, err);
}

status managed_policies_find(access_control *access, const char *policy_arn, arena *mem,
                             managed_policy *out, error *err) {
    const char *slash = strrchr(policy_arn, '/');
    managed_policy_vec namesakes = {0};
    TRY(read_policies(access,
                      SQL(SELECT_POLICIES
                          " WHERE owner IN ('aws', 'own') AND folded_name = lower($1)",
                          slash ? slash + 1 : ""),
                      mem, &namesakes, err));
    VEC_EACH (policy, &namesakes) {
        if (text_equal(policy->arn, policy_arn)) {
            *out = *policy;
            return OK;
        }
    }
    return fail(err, ST_NOT_FOUND, "Policy %s was not found.", policy_arn);
}

status managed_policies_list(access_control *access, policy_filter filter, iam_page page,
                             arena *mem, managed_policy_vec *out, error *err) {
    return read_policies(access,
                         SQL(SELECT_POLICIES
                             " WHERE id > $1 AND substr(path, 1, length($2)) = $2"
                             " AND owner IN ($3, $4) AND ($5 = 0 OR EXISTS (SELECT 1"
                             " FROM iam_attachments WHERE policy_id = p.id"
                             " AND ($6 = '' OR identity_id = $6))) ORDER BY id LIMIT $7",
                             page.after, page.path_prefix, filter.builtin ? "aws" : "",
                             filter.own ? "own" : "", filter.only_attached || filter.attached_to,
                             filter.attached_to ? filter.attached_to->id : "", page.limit),
                         mem, out, err);
}

static status begin_change(access_control *access, const managed_policy *policy, meta_txn **txn,
                           error *err) {
    if (policy->is_builtin)
        return fail(err, ST_DENIED, "%s is built in, and cannot be changed.", policy->arn);
    return meta_begin_write(access->meta, txn, err);
}

status managed_policies_delete(access_control *access, const managed_policy *policy, error *err) {
    SCOPED(meta_end) meta_txn *txn = NULL;
    TRY(begin_change(access, policy, &txn, err));
    status deleted = meta_run(txn, SQL("DELETE FROM iam_policies WHERE id = $1", policy->id), err);
    if (deleted.code == ST_IN_USE)
        return fail(err, ST_IN_USE, "Cannot delete %s while it is attached to a user or a role.",
                    policy->arn);
    TRY(deleted);
    TRY(resource_forget(txn, policy->arn, err));
    return meta_commit(txn, err);
}

status managed_policies_attach(access_control *access, const managed_policy *policy,
                               const identity *to, error *err) {
    return iam_add_within_limit(
        access,
        SQL("INSERT INTO iam_attachments (identity_id, policy_id) VALUES ($1, $2)"
            " ON CONFLICT (identity_id, policy_id) DO NOTHING",
            to->id, policy->id),
        SQL("SELECT count(*) FROM iam_attachments WHERE identity_id = $1", to->id),
        ATTACHMENTS_PER_IDENTITY, "managed policies per user or role", err);
}

status managed_policies_detach(access_control *access, const managed_policy *policy,
                               const identity *from, error *err) {
    return iam_change_existing(
        access,
        SQL("DELETE FROM iam_attachments WHERE identity_id = $1 AND policy_id = $2", from->id,
            policy->id),
        "attached policy", policy->name, err);
}

// Changes nothing if the policy has no such version.
static status make_default(meta_txn *txn, const managed_policy *policy, int64_t number,
                           int64_t *changed, error *err) {
    return meta_change(
        txn,
        SQL("UPDATE iam_policies SET default_version = $2 WHERE id = $1 AND EXISTS"
            " (SELECT 1 FROM iam_policy_versions WHERE policy_id = $1 AND version = $2)",
            policy->id, number),
        changed, err);
}

status policy_versions_create(access_control *access, const managed_policy *policy,
                              policy_version *version, bool as_default, error *err) {
    TRY(policy_check(version->document, POLICY_IDENTITY, NULL, err));
    SCOPED(meta_end) meta_txn *txn = NULL;
    int64_t count;
    TRY(begin_change(access, policy, &txn, err));
    TRY(meta_query_int(
        txn, SQL("SELECT count(*) FROM iam_policy_versions WHERE policy_id = $1", policy->id),
        &count, err));
    if (count >= VERSIONS_PER_POLICY)
        return fail(err, ST_LIMIT, "A policy can have %d versions; delete one first.",
                    VERSIONS_PER_POLICY);

    version->created_ms = clock_now_ms(&access->rt->clock);
    TRY(meta_query_int(txn,
                       SQL("UPDATE iam_policies SET last_version = last_version + 1 WHERE id = $1"
                           " RETURNING last_version",
                           policy->id),
                       &version->number, err));
    TRY(insert_version(txn, policy, *version, err));
    if (as_default)
        TRY(make_default(txn, policy, version->number, NULL, err));
    return iam_commit(access, &txn, err);
}

status policy_versions_list(access_control *access, const managed_policy *policy, arena *mem,
                            policy_version_vec *out, error *err) {
    meta_rows rows;
    TRY(meta_read(access->meta,
                  SQL("SELECT version, document, created_ms FROM iam_policy_versions"
                      " WHERE policy_id = $1 ORDER BY version DESC",
                      policy->id),
                  mem, &rows, err));
    VEC_EACH (row, &rows)
        VEC_PUSH_IN(mem, out, (policy_version){row_int(row, 0), row_text(row, 1), row_int(row, 2)});
    return OK;
}

static status no_such_version(const managed_policy *policy, error *err) {
    return fail(err, ST_NOT_FOUND, "Policy %s has no such version.", policy->arn);
}

status policy_versions_set_default(access_control *access, const managed_policy *policy,
                                   int64_t number, error *err) {
    SCOPED(meta_end) meta_txn *txn = NULL;
    int64_t changed;
    TRY(begin_change(access, policy, &txn, err));
    TRY(make_default(txn, policy, number, &changed, err));
    return changed ? iam_commit(access, &txn, err) : no_such_version(policy, err);
}

status policy_versions_delete(access_control *access, const managed_policy *policy, int64_t number,
                              error *err) {
    SCOPED(meta_end) meta_txn *txn = NULL;
    int64_t is_default;
    int64_t changed;
    TRY(begin_change(access, policy, &txn, err));
    TRY(meta_query_int(
        txn,
        SQL("SELECT count(*) FROM iam_policies WHERE id = $1 AND default_version = $2", policy->id,
            number),
        &is_default, err));
    if (is_default)
        return fail(err, ST_IN_USE, "Cannot delete the default version of %s.", policy->arn);
    TRY(meta_change(txn,
                    SQL("DELETE FROM iam_policy_versions WHERE policy_id = $1 AND version = $2",
                        policy->id, number),
                    &changed, err));
    return changed ? meta_commit(txn, err) : no_such_version(policy, err);
}
