/* access.h: who is calling, and whether they may. docs/security.md gives the model.
 *
 * Promise   A change to keys or policies holds, on every node, when its call returns.
 * Threads   Any.
 * Memory    A principal lives in the arena of the call that made it.
 */
#pragma once
#include "base/document.h"
#include "base/profile.h"
#include "base/runtime.h"
#include "store/meta/meta.h"

typedef struct access_control access_control;

// How long a node of a cluster may go on using a key, or the policies for a put, that it has read.
enum { ACCESS_REUSE_MS = 100 };

typedef struct {
    const char *access_key_id;
    const char *secret_access_key;
    const char *session_token; // Null for long-lived keys.
    int64_t expires_ms;        // 0 for long-lived keys.
} access_keys;

typedef struct {
    const char *arn;           // The root's, a user's, or a role session's.
    const char *access_key_id; // Null for a service that has assumed a role.
    const char *only_resource; // Not null: vended keys, good for this table's files alone.
    bool is_root;

    const char *identity_id;  // The user's or the role's; for the root, the account.
    const char *identity_arn; // The same as `arn`, but for a session its role's.
    const char *user_name;    // Null unless it is a user.
    const char *session_name; // Null unless it is a role session.
    const json_t *grant;      // The claims of short-lived credentials; null for long-lived keys.

    // How the request came, for policy conditions. Whoever received it fills these in.
    const char *source_ip;
    const char *region;
    bool is_secure;
} principal;

typedef struct {
    const char *key; // "s3tables:namespace"
    const char *value;
} access_fact;

// What an action is done to.
typedef struct {
    const char *arn;
    const char *parent_arn; // A bucket or stream whose policy also applies, or null.
    VEC(access_fact) facts; // For policy conditions; conditions.c lists the keys.
    bool is_prefix;         // It stands for everything whose ARN starts with `arn`.
} access_resource;

typedef struct {
    access_keys root;
    const char *audit_path;
    bool no_auth; // Any keys, or none, are the root's, and any role may be used.
} access_options;

MUST_USE status access_open(runtime *rt, const profile *account, meta_store *meta,
                            const access_options *options, access_control **out, error *err);
void access_close(access_control **access);
bool access_is_open_to_all(const access_control *access);
principal access_root(const access_control *access);
const char *principal_id(const principal *who, arena *mem); // As in aws:userid.

// After a change to a stream's own policy has committed, and outside any transaction: returns when
// no node can be using the old one. The changes made through this folder do so themselves.
void access_await_change(const access_control *access);

// Adds a line to the audit log (audit.h): the members of `event`, after the version and the time.
void access_audit(access_control *access, const json_t *event);

// These fail with ST_UNAUTHENTICATED, of kind "UnknownKey", "InvalidToken", "ExpiredToken" or, for
// a wrong password, "SignatureMismatch". access_identify proves nothing: the caller checks a
// signature against the secret. Its `session_token` may be null.
MUST_USE status access_identify(access_control *access, const char *access_key_id,
                                const char *session_token, arena *mem, principal *who,
                                const char **secret, error *err);
MUST_USE status access_sign_in(access_control *access, const char *access_key_id, slice password,
                               arena *mem, principal *who, error *err);
MUST_USE status access_identify_bearer(access_control *access, const char *token, arena *mem,
                                       principal *who, error *err);

// The one evaluator. ST_DENIED names the principal, the action and the resource.
MUST_USE status access_check(access_control *access, const principal *who, const char *action,
                             const access_resource *resource, error *err);

// Short-lived credentials are never stronger than `who`, never outlast a session that they came
// from, and stop working when the long-lived key at the start of the chain does.

// Keys that can read and write the files of one table. With a null `table_arn`, keys that can do
// all that `who` can, for a child process to act with.
MUST_USE status access_vend(access_control *access, const principal *who, const char *table_arn,
                            arena *mem, access_keys *out, error *err);
// An OAuth2 access token, in `session_token`.
MUST_USE status access_issue_bearer(access_control *access, const principal *who, arena *mem,
                                    access_keys *out, error *err);

typedef struct {
    const char *role_arn;
    const char *session_name;
    const char *external_id; // May be null.
    const char *policy;      // Narrows the session; may be null.
    int64_t duration_ms;
} role_request;

MUST_USE status access_assume_role(access_control *access, const principal *who,
                                   const role_request *request, arena *mem, principal *session,
                                   access_keys *keys, error *err);

// The role as `service` ("kinesis.amazonaws.com") has it when working for the resource
// `source_arn`. ST_DENIED if the role is missing or does not trust the service. It takes only one
// read, so call it for each piece of work rather than keep the principal.
MUST_USE status access_act_as_role(access_control *access, const char *role_arn,
                                   const char *service, const char *source_arn, arena *mem,
                                   principal *out, error *err);
