#include "maintenance/maintenance.h"

#include "cli/part.h"

static status open_maintenance(server *s, error *err) {
    services *all = &s->services;
    maintenance_dependencies uses = {
        .rt = all->rt,
        .profile = all->profile,
        .meta = all->meta,
        .peers = all->peers,
        .objects = all->objects,
        .telemetry = all->telemetry,
        .catalog = all->catalog,
        .delivery = all->delivery,
    };
    return maintenance_open(&uses, &all->maintenance, err);
}

static void drain_maintenance(server *s) {
    maintenance_stop(s->services.maintenance);
}

static void close_maintenance(server *s) {
    maintenance_close(&s->services.maintenance);
}

const server_part maintenance_part = {
    .stage = STAGE_UPKEEP,
    .open = open_maintenance,
    .drain = drain_maintenance,
    .close = close_maintenance,
};
