/* pipeline_role.h: a pipeline's role, which may do what its channel needs and no more. */
#pragma once
#include "delivery/delivery.h"

// Makes the role that s->role_arn names.
MUST_USE status pipeline_role_create(const delivery_dependencies *uses, const channel_settings *s,
                                     const char *remote_name, error *err);
MUST_USE status pipeline_role_delete(const delivery_dependencies *uses, const char *role_arn,
                                     error *err);
