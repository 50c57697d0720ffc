/* store_flags.h: --store and its companions, for each command that reaches the object store. */
#pragma once
#include "cli/command.h"
#include "store/object/backing.h"

extern const flag store_flags[];

// out->location is null without --store.
MUST_USE status store_flags_read(const invocation *in, backing_options *out, error *err);
