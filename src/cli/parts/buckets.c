#include "bucket/buckets.h"

#include "api/s3/s3.h"
#include "cli/part.h"

static status open_buckets(server *s, error *err) {
    services *parts = &s->services;
    return buckets_open(parts->rt, parts->profile, parts->meta, parts->objects, &parts->buckets,
                        err);
}

static void close_buckets(server *s) {
    buckets_close(&s->services.buckets);
}

const server_part buckets_part = {
    .stage = STAGE_RESOURCES,
    .open = open_buckets,
    .close = close_buckets,
    .apis = APIS(&s3_api),
};
