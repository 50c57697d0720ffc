/* glue.h: the AWS Glue API, of which Calve serves the Schema Registry and the Data Catalog. */
#pragma once
#include "api/core/service.h"

extern const api_service glue_api;
