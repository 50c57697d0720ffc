/* cloudwatch.h: the CloudWatch APIs, over what telemetry keeps. */
#pragma once
#include "api/core/service.h"

extern const api_service cloudwatch_api;
extern const api_service cloudwatch_logs_api;
