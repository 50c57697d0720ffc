/* records.h: what Calve's own operations on a stream's records share. */
#pragma once
#include "api/admin/admin.h"
#include "stream/source.h"

#define ADMIN_STREAM_RULE                                                                          \
    {"stream", SHAPE_STRING, .required = true, .max = 128, .pattern = "[a-zA-Z0-9_.-]+"}

MUST_USE status admin_locate_stream(api_call *call, error *err); // A `locate` for that member.

// Sets all that is known of a record of the reader's last run, but for its payload.
void admin_label_record(api_call *call, source_reader *reader, const source_record *record,
                        json_t *into);
