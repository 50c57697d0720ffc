// Short-lived credentials are not stored. A token is "CLAIMS.SEAL" in hex: a JSON object and its
// HMAC. The secret key that goes with it is another HMAC of the same claims, which are:
//
//   v        1
//   key      The access key id that goes with the token. Absent from a bearer token.
//   expires  Epoch milliseconds.
//   origin   The long-lived key at the start of the chain.
//   role, session, policy   For a role session: the role's id, the name, and any narrowing policy.
//   table    For vended keys: the one table.
#include "access/access_private.h"

#include "access/policy.h"
#include "base/arn.h"
#include "base/bytes.h"
#include "base/encoding.h"

#include <inttypes.h>

#define LIFETIME_MS HOUR_MS
enum { CLAIMS_VERSION = 1 };

static const char *derive(const access_control *access, const char *purpose, slice encoded_claims,
                          arena *mem) {
    digest key = hmac_sha256(digest_view(&access->sealing_key), slice_text(purpose));
    digest derived = hmac_sha256(digest_view(&key), encoded_claims);
    char *text = ARENA_ARRAY(mem, char, (2 * SHA256_BYTES) + 1);
    hex_write(text, digest_view(&derived));
    return text;
}

static access_keys seal(const access_control *access, const json_t *claims, arena *mem) {
    SCOPED(buffer_release) buffer encoded = {0};
    hex_encode(&encoded, slice_text(doc_dump(mem, claims)));
    return (access_keys){
        .access_key_id = doc_text(claims, "key"),
        .secret_access_key = derive(access, "secret", buffer_view(&encoded), mem),
        .session_token = arena_format(mem, "%s.%s", buffer_text(&encoded),
                                      derive(access, "seal", buffer_view(&encoded), mem)),
        .expires_ms = doc_int(claims, "expires", 0),
    };
}

static json_t *new_claims(const access_control *access, const principal *who, int64_t lifetime_ms,
                          arena *mem) {
    json_t *claims = doc_keep(mem, json_object());
    doc_set_int(claims, "v", CLAIMS_VERSION);
    doc_set_text(claims, "key", iam_new_id("ASIA", 16, mem));
    doc_set_int(claims, "expires", clock_now_ms(&access->rt->clock) + lifetime_ms);
    doc_set_text(claims, "origin", doc_text_or(who->grant, "origin", who->access_key_id));
    return claims;
}

// Claims that stand for the same principal, with all its limits.
static status delegate(const access_control *access, const principal *who, arena *mem, json_t **out,
                       error *err) {
    if (who->only_resource || !who->access_key_id)
        return fail(err, ST_DENIED, "These credentials of %s cannot be exchanged for others.",
                    who->arn);
    *out = new_claims(access, who, LIFETIME_MS, mem);
    if (who->session_name) {
        int64_t expires_ms = doc_int(*out, "expires", 0);
        int64_t session_end_ms = doc_int(who->grant, "expires", 0);
        doc_set_int(*out, "expires", MIN(expires_ms, session_end_ms));
        doc_set_text(*out, "role", who->identity_id);
        doc_set_text(*out, "session", who->session_name);
        doc_set_text(*out, "policy", doc_text(who->grant, "policy"));
    }
    return OK;
}

status access_vend(access_control *access, const principal *who, const char *table_arn, arena *mem,
                   access_keys *out, error *err) {
    json_t *claims;
    TRY(delegate(access, who, mem, &claims, err));
    doc_set_text(claims, "table", table_arn);
    *out = seal(access, claims, mem);
    return OK;
}

status access_issue_bearer(access_control *access, const principal *who, arena *mem,
                           access_keys *out, error *err) {
    json_t *claims;
    TRY(delegate(access, who, mem, &claims, err));
    json_object_del(claims, "key");
    *out = seal(access, claims, mem);
    return OK;
}

static status invalid_token(const char *why, error *err) {
    return fail_as(err, ST_UNAUTHENTICATED, "InvalidToken",
                   "The security token included in the request is invalid%s.", why);
}

static status principal_of_claims(access_control *access, const json_t *claims, arena *mem,
                                  principal *who, error *err) {
    const char *origin_secret;
    status found =
        access_find_key(access, doc_text(claims, "origin"), mem, who, &origin_secret, err);
    if (found.code == ST_UNAUTHENTICATED)
        return invalid_token(": the key that it came from is deleted or inactive", err);
    TRY(found);

    if (doc_text(claims, "role")) {
        identity role;
        found = identities_find_by_id(access, doc_text(claims, "role"), mem, &role, err);
        if (found.code == ST_NOT_FOUND)
            return invalid_token(": its role is deleted", err);
        TRY(found);
        *who = principal_of_session(access, &role, doc_text(claims, "session"), mem);
    }
    who->access_key_id = doc_text_or(claims, "key", doc_text(claims, "origin"));
    who->only_resource = doc_text(claims, "table");
    who->grant = claims;
    return OK;
}

// `access_key_id` is null for a bearer token. So a session token, which is no secret without its
// key, cannot pass for one.
static status unseal(access_control *access, const char *access_key_id, slice token, arena *mem,
                     principal *who, error *err) {
    slice encoded = slice_cut(&token, '.');
    SCOPED(buffer_release) buffer text = {0};
    json_t *claims;
    if (!secrets_equal(token, slice_text(derive(access, "seal", encoded, mem))) ||
        !hex_decode(&text, encoded) || failed(doc_parse(buffer_view(&text), mem, &claims, err)) ||
        doc_int(claims, "v", 0) != CLAIMS_VERSION ||
        !text_equal(doc_text(claims, "key"), access_key_id))
        return invalid_token("", err);
    if (clock_now_ms(&access->rt->clock) >= doc_int(claims, "expires", 0))
        return fail_as(err, ST_UNAUTHENTICATED, "ExpiredToken",
                       "The security token included in the request is expired.");
    return principal_of_claims(access, claims, mem, who, err);
}

status access_identify(access_control *access, const char *access_key_id, const char *session_token,
                       arena *mem, principal *who, const char **secret, error *err) {
    slice token = slice_text(session_token);
    if (token.len == 0)
        return access_find_key(access, access_key_id, mem, who, secret, err);
    TRY(unseal(access, access_key_id, token, mem, who, err));
    *secret = derive(access, "secret", slice_cut(&token, '.'), mem);
    return OK;
}

status access_identify_bearer(access_control *access, const char *token, arena *mem, principal *who,
                              error *err) {
    if (access->options.no_auth) {
        *who = access->root;
        return OK;
    }
    return unseal(access, NULL, slice_text(token), mem, who, err);
}

static status check_session_terms(const principal *who, const identity *role,
                                  const role_request *request, error *err) {
    // As on AWS, a session that comes from a session lasts an hour at most.
    int64_t longest_ms = who->session_name ? HOUR_MS : role->max_session_seconds * SECOND_MS;
    if (request->duration_ms > longest_ms)
        return fail(err, ST_INVALID,
                    "The requested DurationSeconds exceeds the %" PRId64 " allowed for this role.",
                    longest_ms / SECOND_MS);
    return request->policy ? policy_check(request->policy, POLICY_IDENTITY, NULL, err) : OK;
}

status access_assume_role(access_control *access, const principal *who, const role_request *request,
                          arena *mem, principal *session, access_keys *keys, error *err) {
    access_resource resource = {.arn = request->role_arn};
    VEC_PUSH_IN(mem, &resource.facts, (access_fact){"sts:RoleSessionName", request->session_name});
    VEC_PUSH_IN(mem, &resource.facts, (access_fact){"sts:ExternalId", request->external_id});

    // A missing role is denied like one that trusts nobody, so names cannot be probed.
    identity role;
    status found = identities_find_role(access, request->role_arn, mem, &role, err);
    if (found.code != ST_NOT_FOUND)
        TRY(found);
    TRY(access_check_trust(access, who, NULL, succeeded(found) ? &role : NULL, &resource, err));
    TRY(check_session_terms(who, &role, request, err));

    json_t *claims = new_claims(access, who, request->duration_ms, mem);
    doc_set_text(claims, "role", role.id);
    doc_set_text(claims, "session", request->session_name);
    doc_set_text(claims, "policy", request->policy);
    *keys = seal(access, claims, mem);
    *session = principal_of_session(access, &role, request->session_name, mem);
    return OK;
}

status access_act_as_role(access_control *access, const char *role_arn, const char *service,
                          const char *source_arn, arena *mem, principal *out, error *err) {
    if (access->options.no_auth) {
        *out = access->root;
        return OK;
    }
    identity role;
    status found = identities_find_role(access, role_arn, mem, &role, err);
    if (found.code == ST_NOT_FOUND)
        return fail(err, ST_DENIED, "%s cannot assume the role %s, which does not exist", service,
                    role_arn);
    TRY(found);

    access_resource resource = {.arn = role_arn};
    VEC_PUSH_IN(mem, &resource.facts, (access_fact){"aws:SourceAccount", access->account});
    VEC_PUSH_IN(mem, &resource.facts, (access_fact){"aws:SourceArn", source_arn});
    TRY(access_check_trust(access, NULL, service, &role, &resource, err));

    slice service_name = slice_text(service);
    *out = principal_of_session(access, &role, arena_text(mem, slice_cut(&service_name, '.')), mem);
    out->is_secure = true; // Its requests never leave the server.
    arn source;
    if (arn_parse(source_arn, mem, &source))
        out->region = source.region;
    return OK;
}
