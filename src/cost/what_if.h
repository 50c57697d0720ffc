/* what_if.h: the first month's usage of one pipeline that does not exist yet. */
#pragma once
#include "cost/items.h"

enum { WHAT_IF_RECORD_BYTES = 1024, WHAT_IF_MAX_RECORD_BYTES = 10 << 20 };

// Sets the report's "basis", "usage" and "notes". A volume that makes no sense is ST_INVALID.
MUST_USE status usage_what_if(double gb_per_day, int64_t record_bytes, json_t *report, error *err);
