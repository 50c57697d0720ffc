/* access_private.h: what the files behind access.h share. */
#pragma once
#include "access/access.h"
#include "access/audit.h"
#include "access/identities.h"
#include "access/recent.h"
#include "base/digest.h"
#include "base/map.h"

struct access_control {
    arena mem;
    runtime *rt;
    meta_store *meta;
    const char *account;
    access_options options;
    principal root;
    digest sealing_key; // For short-lived credentials.
    audit_log *audit;
    recent_reads recent;

    mutex lock;
    map parsed_policies; // By their text, so an entry is never stale.
    size_t parsed_bytes;
};

principal principal_of_user(const identity *user);
principal principal_of_session(const access_control *access, const identity *role,
                               const char *session_name, arena *mem);

// The owner of an active long-lived key.
MUST_USE status access_find_key(access_control *access, const char *access_key_id, arena *mem,
                                principal *who, const char **secret, error *err);

// Whether `who`, or with a null `who` the service, may assume the role.
MUST_USE status access_check_trust(access_control *access, const principal *who,
                                   const char *service, const identity *role,
                                   const access_resource *resource, error *err);

void access_forget_policies(access_control *access);

// Commits a change to what recent.h may hold, ends its transaction, and awaits it.
MUST_USE status iam_commit(access_control *access, meta_txn **txn, error *err);

// Each runs in a transaction of its own. ST_NOT_FOUND names `what` if no row changed; ST_LIMIT
// names it if `count` is over the limit once `add` has run.
MUST_USE status iam_change_existing(access_control *access, meta_statement change, const char *what,
                                    const char *name, error *err);
MUST_USE status iam_add_within_limit(access_control *access, meta_statement add,
                                     meta_statement count, int limit, const char *what, error *err);
