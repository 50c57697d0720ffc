/* sts.h: the Security Token Service's API: who am I, and role sessions. */
#pragma once
#include "api/core/service.h"

extern const api_service sts_api;
