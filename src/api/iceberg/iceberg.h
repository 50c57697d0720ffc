/* iceberg.h: the Iceberg REST catalog, at /iceberg. A warehouse is a table bucket. */
#pragma once
#include "api/core/service.h"

extern const api_service iceberg_api;
