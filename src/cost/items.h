/* items.h: the lines of an AWS bill, and a month's usage of each. */
#pragma once
#include "base/document.h"

enum { DAYS_IN_MONTH = 30 };

typedef enum {
    ITEM_STREAM_IN,
    ITEM_STREAM_OUT,
    ITEM_STREAM_HOURS,
    ITEM_TABLE_DELIVERY,
    ITEM_BUCKET_DELIVERY,
    ITEM_TABLE_STORAGE,
    ITEM_BUCKET_STORAGE,
    ITEM_PUT_REQUESTS,
    ITEM_GET_REQUESTS,
    ITEM_MONITORED_OBJECTS,
    ITEM_COMPACTED_OBJECTS,
    ITEM_COMPACTED_DATA,
    ITEM_ATHENA,
    ITEM_COUNT,
} cost_item;

typedef struct {
    const char *id; // In price files and reports.
    const char *group;
    const char *label;
    const char *unit;
    double per_unit; // How many bytes, hours, requests or objects make one.
    bool has_firehose_price;
} item_kind;

extern const item_kind item_kinds[ITEM_COUNT];

typedef struct {
    double amounts[ITEM_COUNT]; // In bytes, hours, requests or objects.
} monthly_usage;

// Sets the report's "usage": each item's quantity, in its unit.
void estimate_set_usage(json_t *report, const monthly_usage *usage);
void estimate_add_note(json_t *report, const char *format, ...) PRINTF_LIKE(2);
