#include "delivery/delivery.h"

#include "cli/part.h"

static status open_delivery(server *s, error *err) {
    services *all = &s->services;
    delivery_dependencies uses = {
        .rt = all->rt,
        .profile = all->profile,
        .meta = all->meta,
        .peers = all->peers,
        .objects = all->objects,
        .access = all->access,
        .telemetry = all->telemetry,
        .streams = all->streams,
        .buckets = all->buckets,
        .registry = all->registry,
        .catalog = all->catalog,
        .destinations = all->destinations,
    };
    return delivery_open(&uses, &all->delivery, err);
}

static void drain_delivery(server *s) {
    delivery_stop(s->services.delivery);
}

static void close_delivery(server *s) {
    delivery_close(&s->services.delivery);
}

const server_part delivery_part = {
    .stage = STAGE_DELIVERY,
    .open = open_delivery,
    .drain = drain_delivery,
    .close = close_delivery,
};
