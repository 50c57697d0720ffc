/* s3.h: the S3 API, over general purpose buckets and tables' warehouses. */
#pragma once
#include "api/core/service.h"

extern const api_service s3_api;
