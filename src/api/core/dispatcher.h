/* dispatcher.h: the one road from an HTTP request to a handler.
 *
 * Promise   In this order, each request is routed to a service, authenticated, decoded, checked
 *           against its operation's input rules and authorised. Only then does the handler run.
 * Memory    The services and the APIs must outlive the dispatcher.
 */
#pragma once
#include "api/core/service.h"
#include "net/http/server.h"

typedef struct dispatcher dispatcher;

dispatcher *dispatcher_open(const services *parts, const api_service *const *apis,
                            size_t api_count);
http_handler dispatcher_handler(dispatcher *d);
void dispatcher_close(dispatcher **d);
