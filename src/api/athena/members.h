/* members.h: the parts of requests that Athena's operations share. */
#pragma once
#include "api/core/service.h"
#include "query/definitions.h"
#include "query/queries.h"

extern const api_operation athena_execution_operations[];
extern const api_operation athena_work_group_operations[];
extern const api_operation athena_metadata_operations[];

extern const shape athena_result_configuration[];

#define ATHENA_WORK_GROUP SHAPE_STRING, .min = 1, .max = 128, .pattern = "[a-zA-Z0-9._-]+"
#define ATHENA_PAGING                                                                              \
    {"MaxResults", SHAPE_INT, .min = 1, .max = 50}, {                                              \
        "NextToken", SHAPE_STRING                                                                  \
    }
#define ATHENA_PAGE_SIZE 50

const char *athena_work_group_name(const api_call *call); // The input's, or the primary.
access_resource athena_work_group_resource(api_call *call, const char *name);
MUST_USE status athena_locate_work_group(api_call *call, error *err);
MUST_USE status athena_get_work_group(api_call *call, definition *out, error *err);
void athena_set_engine_version(json_t *object);
