/* gateway.h: the gateways of query/gateway.h, each a small HTTP server over the same APIs. */
#pragma once
#include "api/core/service.h"
#include "query/gateway.h"

// It must outlive every gateway.
typedef struct {
    const services *services;
    const api_service *const *apis;
    size_t api_count;
} gateway_backing;

gateway_opener gateways_backed_by(gateway_backing *backing);
