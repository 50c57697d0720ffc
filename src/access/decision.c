// Gathers the policies that bear on a request and weighs them, by AWS's rules for one account.
#include "access/access_private.h"

#include "access/policy.h"
#include "base/bytes.h"
#include "base/calendar.h"
#include "base/memory.h"
#include "store/meta/tags.h"

#include <inttypes.h>

#define PARSED_POLICIES_MAX_BYTES (256 * KIB) // Of text; the trees are some ten times that.

typedef struct {
    arena mem;
    access_control *access;
    const principal *who; // Null when a service is asking for a role.
    const access_resource *resource;
    policy_request request;
    meta_txn *txn;  // Null while recent.h serves, which it does for puts until a tag is needed.
    status lookups; // The first failure to read a fact, which fails the whole decision.
    error *err;
} inquiry;

void access_forget_policies(access_control *access) {
    MAP_EACH (entry, &access->parsed_policies)
        json_decref(entry->value);
    map_release(&access->parsed_policies);
    access->parsed_bytes = 0;
}

static status parse_policy(inquiry *q, slice text, json_t **out) {
    access_control *access = q->access;
    LOCK_SCOPE(&access->lock);
    *out = map_get(&access->parsed_policies, text);
    if (*out) {
        doc_keep(&q->mem, json_incref(*out));
        return OK;
    }
    if (failed(doc_parse(text, &q->mem, out, q->err)))
        return fail(q->err, ST_CORRUPT, "A stored policy is damaged: %s", q->err->text);
    if (access->parsed_bytes > PARSED_POLICIES_MAX_BYTES)
        access_forget_policies(access);
    map_put(&access->parsed_policies, text, json_incref(*out));
    access->parsed_bytes += text.len;
    return OK;
}

static const char *find_tag(inquiry *q, const char *resource_arn, const char *wanted) {
    json_t *tags = NULL;
    if (resource_arn && succeeded(q->lookups) && !q->txn)
        q->lookups = meta_begin_read(q->access->meta, &q->txn, q->err);
    if (resource_arn && succeeded(q->lookups))
        q->lookups = tags_get(q->txn, resource_arn, &q->mem, &tags, q->err);
    const char *key;
    json_t *value;
    json_object_foreach (tags, key, value) {
        if (slice_equal_folded(slice_text(key), slice_text(wanted)))
            return json_string_value(value);
    }
    return NULL;
}

static bool key_is(slice key, const char *name) {
    return slice_equal_folded(key, slice_text(name));
}

static const char *principal_type(const principal *who) {
    if (who->is_root)
        return "Account";
    return who->session_name ? "AssumedRole" : "User";
}

static const char *find_caller_fact(inquiry *q, slice key) {
    const principal *who = q->who;
    if (key_is(key, "aws:PrincipalAccount"))
        return q->access->account;
    if (key_is(key, "aws:PrincipalArn"))
        return who->identity_arn;
    if (key_is(key, "aws:PrincipalType"))
        return principal_type(who);
    if (key_is(key, "aws:username"))
        return who->user_name;
    if (key_is(key, "aws:userid"))
        return principal_id(who, &q->mem);
    if (key_is(key, "aws:SourceIp"))
        return who->source_ip;
    if (key_is(key, "aws:RequestedRegion"))
        return who->region;
    if (key_is(slice_cut(&key, '/'), "aws:PrincipalTag"))
        return find_tag(q, who->identity_arn, arena_text(&q->mem, key));
    return NULL;
}

static const char *find_general_fact(inquiry *q, slice key) {
    int64_t now_ms = clock_now_ms(&q->access->rt->clock);
    if (key_is(key, "aws:CurrentTime"))
        return arena_copy_text(&q->mem, time_to_text(now_ms, TIME_RFC3339).text);
    if (key_is(key, "aws:EpochTime"))
        return arena_format(&q->mem, "%" PRId64, now_ms / SECOND_MS);
    if (key_is(key, "aws:SecureTransport"))
        return !q->who || q->who->is_secure ? "true" : "false";
    if (key_is(key, "aws:PrincipalIsAWSService"))
        return q->who ? "false" : "true";
    if (key_is(key, "aws:PrincipalServiceName"))
        return q->request.caller_service;
    if (key_is(key, "aws:ResourceAccount") || key_is(key, "s3:ResourceAccount"))
        return q->access->account;

    const access_resource *resource = q->resource;
    slice family = slice_cut(&key, '/');
    if (key_is(family, "aws:ResourceTag"))
        return find_tag(q, resource->arn, arena_text(&q->mem, key));
    if (key_is(family, "s3tables:TableBucketTag"))
        return find_tag(q, resource->parent_arn ? resource->parent_arn : resource->arn,
                        arena_text(&q->mem, key));
    return NULL;
}

static const char *find_fact(void *context, const char *key) {
    inquiry *q = context;
    VEC_EACH (fact, &q->resource->facts) {
        if (key_is(slice_text(key), fact->key))
            return fact->value;
    }
    const char *value = q->who ? find_caller_fact(q, slice_text(key)) : NULL;
    return value ? value : find_general_fact(q, slice_text(key));
}

static status begin_inquiry(inquiry *q, const char *action, const char *service) {
    q->request = (policy_request){
        .action = action,
        .resource = q->resource->arn,
        .is_prefix = q->resource->is_prefix,
        .account = q->access->account,
        .caller_arns = {q->who ? q->who->arn : NULL, q->who ? q->who->identity_arn : NULL},
        .caller_service = service,
        .facts = {find_fact, q},
    };
    bool may_reuse = text_starts_with(action, "kinesis:PutRecord");
    return may_reuse ? OK : meta_begin_read(q->access->meta, &q->txn, q->err);
}

static void end_inquiry(inquiry *q) {
    meta_end(&q->txn);
    arena_release(&q->mem);
}

// Raises *strongest to what this policy says.
static status consult(inquiry *q, slice text, verdict *strongest) {
    json_t *policy;
    TRY(parse_policy(q, text, &policy));
    verdict said = policy_evaluate(policy, &q->request);
    *strongest = MAX(*strongest, said);
    return q->lookups;
}

static status consult_stored(inquiry *q, meta_statement documents, verdict *strongest) {
    meta_rows rows;
    if (!q->txn)
        TRY(recent_read(&q->access->recent, documents, &q->mem, &rows, q->err));
    else
        TRY(meta_query(q->txn, documents, &q->mem, &rows, q->err));
    VEC_EACH (row, &rows)
        TRY(consult(q, row_bytes(row, 0), strongest));
    return OK;
}

static status consult_identity(inquiry *q, verdict *strongest) {
    if (q->who->is_root) {
        *strongest = VERDICT_ALLOWED;
        return OK;
    }
    return consult_stored(
        q,
        SQL("SELECT document FROM iam_inline_policies WHERE identity_id = $1 UNION ALL"
            " SELECT v.document FROM iam_attachments a JOIN iam_policies p ON p.id = a.policy_id"
            " JOIN iam_policy_versions v ON v.policy_id = p.id AND v.version = p.default_version"
            " WHERE a.identity_id = $1",
            q->who->identity_id),
        strongest);
}

static status deny(const inquiry *q, const char *why) {
    return fail(q->err, ST_DENIED, "User: %s is not authorized to perform: %s on resource: %s %s",
                q->who ? q->who->arn : q->request.caller_service, q->request.action,
                q->request.resource, why);
}

static status deny_for_lack(inquiry *q, const char *kind_of_policy) {
    return deny(q, arena_format(&q->mem, "because no %s policy allows the %s action",
                                kind_of_policy, q->request.action));
}

// Given what the resource's own policies say, lets the caller's policies have their say.
static status decide(inquiry *q, verdict of_resource) {
    verdict of_identity = VERDICT_SILENT;
    TRY(consult_identity(q, &of_identity));
    const char *session_policy = doc_text(q->who->grant, "policy");
    verdict of_session = session_policy ? VERDICT_SILENT : VERDICT_ALLOWED;
    if (session_policy)
        TRY(consult(q, slice_text(session_policy), &of_session));

    if (of_resource == VERDICT_DENIED)
        return deny(q, "with an explicit deny in a resource-based policy");
    if (of_identity == VERDICT_DENIED)
        return deny(q, "with an explicit deny in an identity-based policy");
    if (of_session == VERDICT_DENIED)
        return deny(q, "with an explicit deny in a session policy");
    if (of_identity != VERDICT_ALLOWED && of_resource != VERDICT_ALLOWED)
        return deny_for_lack(q, "identity-based");
    return of_session == VERDICT_ALLOWED ? OK : deny_for_lack(q, "session");
}

static status check_vended_scope(inquiry *q) {
    const char *table_arn = q->who->only_resource;
    bool is_table_data = text_equal(q->request.action, "s3tables:GetTableData") ||
                         text_equal(q->request.action, "s3tables:PutTableData");
    if (!table_arn || (is_table_data && text_equal(q->request.resource, table_arn)))
        return OK;
    return deny(q,
                arena_format(&q->mem, "because these credentials are good only for the files of %s",
                             table_arn));
}

status access_check(access_control *access, const principal *who, const char *action,
                    const access_resource *resource, error *err) {
    // The root can always mend a policy that locks everyone out.
    bool is_root_at_a_policy =
        who->is_root && !who->only_resource && text_ends_with(action, "Policy");
    if (access->options.no_auth || is_root_at_a_policy)
        return OK;

    SCOPED(end_inquiry)
    inquiry q = {.access = access, .who = who, .resource = resource, .err = err};
    TRY(begin_inquiry(&q, action, NULL));
    TRY(check_vended_scope(&q));
    verdict of_resource = VERDICT_SILENT;
    TRY(consult_stored(&q,
                       SQL("SELECT document FROM resource_policies WHERE resource = $1 UNION ALL"
                           " SELECT document FROM resource_policies WHERE resource = $2",
                           resource->arn, resource->parent_arn),
                       &of_resource));
    return decide(&q, of_resource);
}

status access_check_trust(access_control *access, const principal *who, const char *service,
                          const identity *role, const access_resource *resource, error *err) {
    if (role && access->options.no_auth)
        return OK;
    SCOPED(end_inquiry)
    inquiry q = {.access = access, .who = who, .resource = resource, .err = err};
    TRY(begin_inquiry(&q, "sts:AssumeRole", service));
    verdict of_trust = VERDICT_SILENT;
    if (role)
        TRY(consult(&q, slice_text(role->trust_policy), &of_trust));
    if (of_trust == VERDICT_SILENT || of_trust == VERDICT_DENIED)
        return deny(&q, "because the role's trust policy does not allow it");
    if (!who)
        return OK;
    TRY(check_vended_scope(&q));
    return decide(&q, of_trust);
}
