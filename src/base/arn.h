/* arn.h: Amazon Resource Names, arn:PARTITION:SERVICE:REGION:ACCOUNT:RESOURCE. */
#pragma once
#include "base/arena.h"

typedef struct {
    const char *partition;
    const char *service;
    const char *region;  // May be empty.
    const char *account; // May be empty.
    const char *resource;
} arn;

MUST_USE bool arn_parse(const char *text, arena *mem, arn *out);

// The partition follows from the region. The format gives the resource part.
const char *arn_format(arena *mem, const char *service, const char *region, const char *account,
                       const char *format, ...) PRINTF_LIKE(5);
