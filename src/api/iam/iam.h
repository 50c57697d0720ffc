/* iam.h: IAM's API: users, roles, keys and policies. */
#pragma once
#include "api/core/service.h"

extern const api_service iam_api;
