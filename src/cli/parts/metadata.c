#include "api/admin/admin.h"
#include "cli/data_directory.h"
#include "cli/part.h"
#include "store/meta/resources.h"
#include "store/meta/sqlite.h"

static status open_metadata(server *s, error *err) {
    const char *path = data_directory_metadata(s->data_directory, &s->invocation->mem);
    TRY(meta_open_sqlite(path, &s->services.meta, err));
    return resources_migrate(s->services.meta, err);
}

static void close_metadata(server *s) {
    meta_close(&s->services.meta);
}

const server_part metadata_part = {
    .stage = STAGE_METADATA,
    .open = open_metadata,
    .close = close_metadata,
    .apis = APIS(&admin_api),
};
