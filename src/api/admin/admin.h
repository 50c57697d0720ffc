/* admin.h: Calve's own routes, under /_calve. Sign for the service "calve", or use Basic auth. */
#pragma once
#include "api/core/service.h"

extern const api_service admin_api;

extern const api_operation health_operations[];
extern const api_operation metrics_operations[];
extern const api_operation admin_channel_operations[];
