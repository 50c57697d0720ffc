/* store_flags.h: --meta, --store and its companions, for each command that reaches a cluster. */
#pragma once
#include "cli/command.h"
#include "store/object/backing.h"

extern const flag meta_flags[]; // --meta
extern const flag store_flags[];

// out->location is null without --store.
MUST_USE status store_flags_read(const invocation *in, backing_options *out, error *err);
