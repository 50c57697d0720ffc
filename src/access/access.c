// Vended keys are not stored. Their session token carries its claims and a seal made from the root
// secret, and their secret is derived from those claims.
#include "access/access.h"

#include "base/arn.h"
#include "base/digest.h"
#include "base/document.h"
#include "base/encoding.h"
#include "base/memory.h"
#include "base/random.h"

#define VENDED_LIFETIME_MS HOUR_MS

struct access_control {
    arena mem;
    runtime *rt;
    access_options options;
    principal root;
};

status access_open(runtime *rt, const profile *account, meta_store *meta,
                   const access_options *options, access_control **out, error *err) {
    (void)meta;
    (void)err;
    access_control *access = NEW(access_control);
    access->rt = rt;
    access->options = *options;
    access->root = (principal){
        .arn = arn_format(&access->mem, "iam", "", account->account, "root"),
        .access_key_id = options->root.access_key_id,
        .is_root = true,
    };
    *out = access;
    return OK;
}

void access_close(access_control **access) {
    if (*access)
        arena_release(&(*access)->mem);
    memory_release(access);
}

bool access_is_open_to_all(const access_control *access) {
    return access->options.no_auth;
}

principal access_root(const access_control *access) {
    return access->root;
}

static const char *derive(const access_control *access, const char *purpose, slice claims,
                          arena *mem) {
    digest key =
        hmac_sha256(slice_text(access->options.root.secret_access_key), slice_text(purpose));
    digest derived = hmac_sha256(digest_view(&key), claims);
    char *text = ARENA_ARRAY(mem, char, (2 * SHA256_BYTES) + 1);
    hex_write(text, digest_view(&derived));
    return text;
}

status access_vend(access_control *access, const principal *who, const char *table_arn, arena *mem,
                   access_keys *out, error *err) {
    if (who->only_resource)
        return fail(err, ST_DENIED, "Vended credentials cannot ask for more credentials.");
    char key_id[21] = "ASIA";
    random_text(key_id + 4, 16, "ABCDEFGHIJKLMNOPQRSTUVWXYZ234567");
    int64_t expires_ms = clock_now_ms(&access->rt->clock) + VENDED_LIFETIME_MS;

    json_t *claims = doc_keep(mem, json_object());
    doc_set_text(claims, "key", key_id);
    doc_set_text(claims, "table", table_arn);
    doc_set_int(claims, "expires", expires_ms);
    SCOPED(buffer_release) buffer encoded = {0};
    hex_encode(&encoded, slice_text(doc_dump(mem, claims)));
    *out = (access_keys){
        .access_key_id = arena_copy_text(mem, key_id),
        .secret_access_key = derive(access, "secret", buffer_view(&encoded), mem),
        .session_token = arena_format(mem, "%s.%s", buffer_text(&encoded),
                                      derive(access, "seal", buffer_view(&encoded), mem)),
        .expires_ms = expires_ms,
    };
    return OK;
}

static status identify_vended(access_control *access, const char *access_key_id, slice token,
                              arena *mem, principal *who, const char **secret, error *err) {
    slice encoded = slice_cut(&token, '.');
    SCOPED(buffer_release) buffer text = {0};
    json_t *claims;
    if (!secrets_equal(token, slice_text(derive(access, "seal", encoded, mem))) ||
        !hex_decode(&text, encoded) || failed(doc_parse(buffer_view(&text), mem, &claims, err)) ||
        !text_equal(doc_text(claims, "key"), access_key_id))
        return fail_as(err, ST_UNAUTHENTICATED, "InvalidToken",
                       "The security token included in the request is invalid.");
    if (clock_now_ms(&access->rt->clock) >= doc_int(claims, "expires", 0))
        return fail_as(err, ST_UNAUTHENTICATED, "ExpiredToken",
                       "The security token included in the request is expired.");
    *who = (principal){
        .arn = access->root.arn,
        .access_key_id = doc_text(claims, "key"),
        .only_resource = doc_text(claims, "table"),
    };
    *secret = derive(access, "secret", encoded, mem);
    return OK;
}

status access_identify(access_control *access, const char *access_key_id, const char *session_token,
                       arena *mem, principal *who, const char **secret, error *err) {
    if (session_token && *session_token)
        return identify_vended(access, access_key_id, slice_text(session_token), mem, who, secret,
                               err);
    if (!text_equal(access_key_id, access->root.access_key_id))
        return fail_as(err, ST_UNAUTHENTICATED, "UnknownKey",
                       "The access key %s is not known here. `calve env` prints the root keys.",
                       access_key_id);
    *who = access->root;
    *secret = access->options.root.secret_access_key;
    return OK;
}

status access_check(access_control *access, const principal *who, const char *action,
                    const access_resource *resource, error *err) {
    (void)access;
    bool is_table_data =
        text_equal(action, "s3tables:GetTableData") || text_equal(action, "s3tables:PutTableData");
    if (who->is_root || (is_table_data && text_equal(resource->arn, who->only_resource)))
        return OK;
    return fail(err, ST_DENIED,
                "User: %s is not authorized to perform: %s on resource: %s because its credentials "
                "are good only for the files of %s",
                who->arn, action, resource->arn, who->only_resource);
}
