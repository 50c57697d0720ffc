/* s3tables.h: the S3 Tables control API. */
#pragma once
#include "api/core/service.h"

extern const api_service s3tables_api;
