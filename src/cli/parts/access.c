#include "access/cluster_account.h"
#include "api/iam/iam.h"
#include "api/sts/sts.h"
#include "cli/data_directory.h"
#include "cli/part.h"

static status find_root_keys(server *s, access_keys *out, error *err) {
    services *parts = &s->services;
    arena *mem = &s->invocation->mem;
    if (!meta_is_shared(parts->meta))
        return data_directory_root_keys(parts->rt->fs, s->data_directory, true, mem, out, err);
    TRY(root_keys_from_environment(out, err));
    bool were_given = out->access_key_id != NULL;
    TRY(cluster_account_agree(parts->meta, parts->profile->account, mem, out, err));
    // A copy, for `calve env`.
    return were_given ? OK
                      : data_directory_set_root_keys(parts->rt->fs, s->data_directory, out, err);
}

static status open_access(server *s, error *err) {
    services *parts = &s->services;
    access_options options = {
        .audit_path = arena_format(&s->invocation->mem, "%s/audit.jsonl", s->data_directory),
        .no_auth = flag_is_set(s->invocation, "no-auth"),
    };
    TRY(find_root_keys(s, &options.root, err));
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
