#include "cli/part.h"
#include "cost/prices.h"
#include "cost/request_counter.h"

// From here on the parts reach the objects through the counter.
static status open_cost(server *s, error *err) {
    services *all = &s->services;
    all->objects = request_counter_open(all->objects, all->telemetry);
    invocation *in = s->invocation;
    price_list *prices = ARENA_NEW(&in->mem, price_list);
    all->prices = prices;
    return prices_load(all->rt->fs, flag_text(in, "prices"), &in->mem, prices, err);
}

static void close_cost(server *s) {
    object_store *counter = s->services.objects;
    s->services.objects = request_counter_inner(counter);
    objects_close(&counter);
}

const server_part cost_part = {.stage = STAGE_METERING, .open = open_cost, .close = close_cost};
