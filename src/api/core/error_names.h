/* error_names.h: what a failure is called on the wire. */
#pragma once
#include "api/core/service.h"

// Never null: what the service does not name gets the name that AWS's services have in common.
const api_error_name *api_name_error(const api_service *service, status result, const error *err);
