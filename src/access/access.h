/* access.h: who is calling, and whether they may.
 *
 * Threads   Any.
 */
#pragma once
#include "base/profile.h"
#include "base/runtime.h"
#include "store/meta/meta.h"

typedef struct access_control access_control;

typedef struct {
    const char *access_key_id;
    const char *secret_access_key;
    const char *session_token; // Null for long-lived keys.
    int64_t expires_ms;        // 0 for long-lived keys.
} access_keys;

typedef struct {
    const char *arn;
    const char *access_key_id;
    const char *only_resource; // Not null: vended keys, good for this table's files alone.
    bool is_root;
} principal;

typedef struct {
    const char *key; // "s3tables:namespace"
    const char *value;
} access_fact;

// What an action is done to.
typedef struct {
    const char *arn;
    const char *parent_arn; // A bucket or stream whose policy also applies, or null.
    VEC(access_fact) facts; // For policy conditions.
} access_resource;

typedef struct {
    access_keys root;
    bool no_auth; // Any keys, or none, are the root's, and any role may be used.
} access_options;

MUST_USE status access_open(runtime *rt, const profile *account, meta_store *meta,
                            const access_options *options, access_control **out, error *err);
void access_close(access_control **access);
bool access_is_open_to_all(const access_control *access);

// Finds the owner of a key and its secret, in `mem`. `session_token` may be null. Fails with
// ST_UNAUTHENTICATED, of kind "UnknownKey", "InvalidToken" or "ExpiredToken".
MUST_USE status access_identify(access_control *access, const char *access_key_id,
                                const char *session_token, arena *mem, principal *who,
                                const char **secret, error *err);
principal access_root(const access_control *access);

// ST_DENIED names the principal, the action and the resource.
MUST_USE status access_check(access_control *access, const principal *who, const char *action,
                             const access_resource *resource, error *err);

// Short-lived keys, in `mem`, that can read and write the files of one table as far as `who` can.
MUST_USE status access_vend(access_control *access, const principal *who, const char *table_arn,
                            arena *mem, access_keys *out, error *err);
