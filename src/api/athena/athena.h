/* athena.h: the Amazon Athena API. */
#pragma once
#include "api/core/service.h"

extern const api_service athena_api;
