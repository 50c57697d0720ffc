#include "registry/registry.h"

#include "api/glue/glue.h"
#include "cli/part.h"

static status open_registry(server *s, error *err) {
    services *all = &s->services;
    return registry_open(all->rt, all->profile, all->meta, &all->registry, err);
}

static void close_registry(server *s) {
    registry_close(&s->services.registry);
}

const server_part registry_part = {
    .stage = STAGE_RESOURCES,
    .open = open_registry,
    .close = close_registry,
    .apis = APIS(&glue_api),
};
