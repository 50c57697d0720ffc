/* identities.h: users and roles, with their access keys and inline policies.
 *
 * Names are unique ignoring case. An identity that is deleted and made again is a new one: sessions
 * of the old role do not carry over.
 *
 * Failure   ST_NOT_FOUND and ST_EXISTS name the thing. ST_IN_USE: it still has keys or policies.
 * Memory    Results live in `mem`.
 */
#pragma once
#include "access/access.h"

enum { KEYS_PER_USER = 2, INLINE_POLICIES_PER_IDENTITY = 20 };

typedef enum { IDENTITY_USER, IDENTITY_ROLE } identity_kind;

typedef struct {
    identity_kind kind;
    const char *name;
    const char *path;
    const char *description;     // A role's; may be null.
    const char *trust_policy;    // A role's.
    int64_t max_session_seconds; // A role's.

    const char *id;
    const char *arn;
    int64_t created_ms;
} identity;

typedef VEC(identity) identity_vec;

// One page of a listing by name: the first `limit` under `path_prefix` that sort after `after`.
typedef struct {
    const char *path_prefix;
    const char *after;
    int64_t limit;
} iam_page;

const char *iam_new_id(const char *prefix, size_t random_length, arena *mem);
const char *identity_arn(const access_control *access, identity_kind kind, const char *path,
                         const char *name, arena *mem);

// Fills in the id, the ARN and the time. `tags` may be null.
MUST_USE status identities_create(access_control *access, identity *fresh, const json_t *tags,
                                  arena *mem, error *err);
// Stores the description and the longest session.
MUST_USE status identities_update_role(access_control *access, const identity *role, error *err);
MUST_USE status identities_set_trust(access_control *access, const identity *role,
                                     const char *document, error *err);
MUST_USE status identities_delete(access_control *access, const identity *doomed, error *err);
MUST_USE status identities_list(access_control *access, identity_kind kind, iam_page page,
                                arena *mem, identity_vec *out, error *err);

MUST_USE status identities_find(access_control *access, identity_kind kind, const char *name,
                                arena *mem, identity *out, error *err);
MUST_USE status identities_find_by_id(access_control *access, const char *id, arena *mem,
                                      identity *out, error *err);
MUST_USE status identities_find_role(access_control *access, const char *role_arn, arena *mem,
                                     identity *out, error *err);
// Finds only active keys.
MUST_USE status identities_find_by_key(access_control *access, const char *access_key_id,
                                       arena *mem, identity *out, const char **secret, error *err);

typedef struct {
    const char *id;
    const char *secret; // Given once, when the key is made.
    bool is_active;
    int64_t created_ms;
} user_key;

typedef VEC(user_key) user_key_vec;

access_keys iam_new_keys(arena *mem);
MUST_USE status user_keys_create(access_control *access, const identity *user, arena *mem,
                                 user_key *out, error *err);
MUST_USE status user_keys_list(access_control *access, const identity *user, arena *mem,
                               user_key_vec *out, error *err);
MUST_USE status user_keys_set_active(access_control *access, const identity *user, const char *id,
                                     bool is_active, error *err);
MUST_USE status user_keys_delete(access_control *access, const identity *user, const char *id,
                                 error *err);

MUST_USE status inline_policies_put(access_control *access, const identity *owner, const char *name,
                                    const char *document, error *err);
MUST_USE status inline_policies_get(access_control *access, const identity *owner, const char *name,
                                    arena *mem, const char **document, error *err);
MUST_USE status inline_policies_list(access_control *access, const identity *owner, iam_page page,
                                     arena *mem, text_vec *names, error *err);
MUST_USE status inline_policies_delete(access_control *access, const identity *owner,
                                       const char *name, error *err);
