#include "catalog/destinations.h"

#include "cli/part.h"

static status open_destinations(server *s, error *err) {
    return destinations_open(s->services.meta, &s->services.destinations, err);
}

static void drain_destinations(server *s) {
    destinations_cancel(s->services.destinations);
}

static void close_destinations(server *s) {
    destinations_close(&s->services.destinations);
}

const server_part destinations_part = {
    .stage = STAGE_RESOURCES,
    .open = open_destinations,
    .drain = drain_destinations,
    .close = close_destinations,
};
