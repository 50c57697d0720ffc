#include "api/glue/glue.h"

#include "api/glue/data_catalog.h"
#include "api/glue/members.h"

static const api_error_name glue_errors[] = {
    {ST_NOT_FOUND, "UnknownOperation", 400, "UnknownOperationException"},
    {ST_INVALID, NULL, 400, "InvalidInputException"},
    {ST_UNSUPPORTED, NULL, 400, "InvalidInputException"},
    {ST_NOT_FOUND, NULL, 400, "EntityNotFoundException"},
    {ST_EXISTS, NULL, 400, "AlreadyExistsException"},
    {ST_LIMIT, NULL, 400, "ResourceNumberLimitExceededException"},
    {ST_CONFLICT, NULL, 400, "ConcurrentModificationException"},
    {ST_DENIED, NULL, 400, "AccessDeniedException"},
    {0},
};

static const api_protocol *glue_protocol(const http_exchange *x) {
    (void)x;
    return &aws_json_protocol;
}

const api_service glue_api = {
    .title = "Glue",
    .signing_names = TEXTS("glue"),
    .target_prefix = "AWSGlue",
    .protocol = glue_protocol,
    .operations =
        (const api_operation *const[]){glue_registry_operations, glue_schema_operations,
                                       glue_version_operations, glue_metadata_operations,
                                       glue_catalog_operations, glue_table_operations, NULL},
    .errors = glue_errors,
};
