#include "api/iam/iam.h"
#include "api/sts/sts.h"
#include "cli/data_directory.h"
#include "cli/part.h"

static status open_access(server *s, error *err) {
    services *parts = &s->services;
    access_options options = {
        .audit_path = arena_format(&s->invocation->mem, "%s/audit.jsonl", s->data_directory),
        .no_auth = flag_is_set(s->invocation, "no-auth"),
    };
    TRY(data_directory_root_keys(parts->rt->fs, s->data_directory, true, &s->invocation->mem,
                                 &options.root, err));
    return access_open(parts->rt, parts->profile, parts->meta, &options, &parts->access, err);
}

static void close_access(server *s) {
    access_close(&s->services.access);
}

const server_part access_part = {
    .stage = STAGE_FOUNDATION,
    .open = open_access,
    .close = close_access,
    .apis = APIS(&iam_api, &sts_api),
};
