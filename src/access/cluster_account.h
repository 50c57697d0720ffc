/* cluster_account.h: the account and the root keys, on which the nodes of a cluster must agree. */
#pragma once
#include "access/access.h"

// Holds a node that has joined its peers to the cluster's account and root keys; the first node
// chooses them. If `keys` is empty it gets the cluster's, which are made if there are none. Other
// keys replace the cluster's only while no other node runs. A disagreement is ST_INVALID.
MUST_USE status cluster_account_agree(meta_store *meta, const char *account, arena *mem,
                                      access_keys *keys, error *err);

// Gives a cluster that has yet to start the root keys of the server that it succeeds.
MUST_USE status cluster_account_inherit(meta_store *meta, const access_keys *keys, error *err);
