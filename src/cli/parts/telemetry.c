#include "telemetry/telemetry.h"
#include "api/cloudwatch/cloudwatch.h"
#include "cli/part.h"

static status open_telemetry(server *s, error *err) {
    services *all = &s->services;
    return telemetry_open(all->rt, all->meta, all->peers, &all->telemetry, err);
}

static void close_telemetry(server *s) {
    telemetry_close(&s->services.telemetry);
}

const server_part telemetry_part = {
    .stage = STAGE_FOUNDATION,
    .open = open_telemetry,
    .close = close_telemetry,
    .apis = APIS(&cloudwatch_api, &cloudwatch_logs_api),
};
