#include "catalog/catalog.h"
#include "api/iceberg/iceberg.h"
#include "api/s3tables/s3tables.h"
#include "cli/part.h"

static status open_catalog(server *s, error *err) {
    services *parts = &s->services;
    return catalog_open(parts->rt, parts->profile, parts->meta, parts->objects, &parts->catalog,
                        err);
}

static void close_catalog(server *s) {
    catalog_close(&s->services.catalog);
}

const server_part catalog_part = {
    .stage = STAGE_CATALOG,
    .open = open_catalog,
    .close = close_catalog,
    .apis = APIS(&s3tables_api, &iceberg_api),
};
