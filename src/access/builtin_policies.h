/* builtin_policies.h: the managed policies that every server has, under AWS's names. */
#pragma once
#include "store/meta/meta.h"

// Adds those that are missing, and brings the rest up to this version of Calve.
MUST_USE status builtin_policies_install(meta_txn *txn, int64_t now_ms, error *err);
