#include "api/admin/admin.h"
#include "cli/data_directory.h"
#include "cli/part.h"
#include "store/meta/origin.h"
#include "store/meta/postgres.h"
#include "store/meta/resources.h"
#include "store/meta/sqlite.h"

static status open_shared(server *s, const char *url, const char *own_path, error *err) {
    if (!flag_text(s->invocation, "store"))
        return fail(err, ST_INVALID,
                    "--meta needs --store: the other nodes could not reach records and objects on "
                    "this one's disk");
    file_info own;
    if (succeeded(fs_inspect(s->services.rt->fs, own_path, &own, err)))
        return fail(err, ST_INVALID,
                    "%s holds the data of a server that runs alone, which a node would not serve. "
                    "`calve migrate` copies it into a cluster; give the node another --data",
                    s->data_directory);
    TRY_IN(meta_open_postgres(url, &s->services.meta, err), err, "--meta");
    return origin_admit_node(s->services.meta, err);
}

static status open_metadata(server *s, error *err) {
    const char *url = flag_text(s->invocation, "meta");
    const char *path = data_directory_metadata(s->data_directory, &s->invocation->mem);
    TRY(url ? open_shared(s, url, path, err) : meta_open_sqlite(path, &s->services.meta, err));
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
