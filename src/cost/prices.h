/* prices.h: a price file, and what it makes of a month's usage. docs/costs.md gives the format. */
#pragma once
#include "base/filesystem.h"
#include "cost/items.h"

typedef struct price_list {
    const char *date;
    const char *currency;
    const char *region;
    double aws[ITEM_COUNT];
    double firehose[ITEM_COUNT]; // Only of the items that have one.
} price_list;

slice builtin_prices(void); // The text of prices.json.

// A null path means the built-in file. A price that is missing, unknown or negative is ST_INVALID.
MUST_USE status prices_load(const filesystem *fs, const char *path, arena *mem, price_list *out,
                            error *err);

// Prices the report's "usage": sets or replaces "prices", "items", "total" and "firehose".
void prices_apply(const price_list *prices, json_t *report);
