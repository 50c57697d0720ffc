/* admin.h: Calve's own routes, under /_calve. Sign for the service "calve", or use Basic auth. */
#pragma once
#include "api/core/service.h"

extern const api_service admin_api;

// Basic auth names no region, so an operation on a regional resource takes one in its input.
#define ADMIN_REGION_RULE {"region", SHAPE_STRING, .max = 32, .pattern = "[a-z0-9-]+"}

const char *admin_region(const api_call *call); // The input's, else the signature's.

// A new string, with U+FFFD for each NUL, which many JSON parsers refuse.
json_t *admin_string(slice text);

// Sets "data" if the payload is text, and otherwise "rawData", in base64.
void admin_set_payload(json_t *into, slice payload);

extern const api_operation health_operations[];
extern const api_operation metrics_operations[];
extern const api_operation admin_channel_operations[];
extern const api_operation admin_dead_letter_operations[];
extern const api_operation admin_pipeline_operations[];
extern const api_operation admin_record_operations[];
extern const api_operation admin_table_operations[];
extern const api_operation cost_operations[];
extern const api_operation status_operations[];
extern const api_operation destination_operations[];
extern const api_operation widen_operations[];
