/* members.h: the parts of requests and replies that the Schema Registry's operations share. */
#pragma once
#include "api/core/service.h"
#include "registry/registry.h"

extern const api_operation glue_registry_operations[];
extern const api_operation glue_schema_operations[];
extern const api_operation glue_version_operations[];
extern const api_operation glue_metadata_operations[];

extern const shape glue_registry_id[];
extern const shape glue_schema_id[];
extern const shape glue_version_number[];
extern const shape glue_tag_value;

// The rules of common members, to follow their names in a shape.
#define GLUE_NAME SHAPE_STRING, .min = 1, .max = 255, .pattern = "[a-zA-Z0-9_$#.-]+"
#define GLUE_ARN SHAPE_STRING, .min = 1, .max = 10240, .pattern = "arn:aws[a-z-]*:glue:.*"
#define GLUE_DESCRIPTION SHAPE_STRING, .max = 2048
#define GLUE_DEFINITION SHAPE_STRING, .min = 1, .max = 170000, .is_private = true
#define GLUE_DATA_FORMAT SHAPE_STRING, .choices = TEXTS("AVRO", "JSON", "PROTOBUF")
#define GLUE_TAGS SHAPE_MAP, .max = 50, .item = &glue_tag_value
#define GLUE_PAGE_SIZE SHAPE_INT, .min = 1, .max = 100
#define GLUE_REGISTRY_ID SHAPE_STRUCT, .members = glue_registry_id
#define GLUE_SCHEMA_ID SHAPE_STRUCT, .members = glue_schema_id
#define GLUE_VERSION_NUMBER SHAPE_STRUCT, .members = glue_version_number
#define GLUE_VERSION_ID                                                                            \
    SHAPE_STRING, .pattern = "[a-f0-9]{8}-[a-f0-9]{4}-[a-f0-9]{4}-[a-f0-9]{4}-[a-f0-9]{12}"

registry_ref glue_registry_ref(const api_call *call);
schema_ref glue_schema_ref(const api_call *call);
version_ref glue_version_ref(const api_call *call, const char *number_member);
MUST_USE status glue_check_format(const api_call *call, error *err); // Only JSON is supported.

MUST_USE status glue_locate_registry(api_call *call, error *err);
MUST_USE status glue_locate_schema(api_call *call, error *err);
MUST_USE status glue_locate_version(api_call *call, error *err);

// One page of a listing. Fetch `size + 1` items after `after`; one more than fits means a token.
typedef struct {
    const char *scope;
    const char *after;
    size_t size;
} glue_page;

MUST_USE status glue_page_open(api_call *call, glue_page *out, error *err);
void glue_page_continue(api_call *call, const glue_page *page, const char *last);

void glue_set_time(json_t *object, const char *key, int64_t epoch_ms); // These are strings.
void glue_set_schema_names(json_t *object, const registered_schema *from);
const char *glue_version_status(const schema_version *version);
