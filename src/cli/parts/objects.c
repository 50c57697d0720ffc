#include "cli/data_directory.h"
#include "cli/part.h"
#include "cli/store_flags.h"
#include "store/object/backed.h"
#include "store/object/backing_claim.h"
#include "store/object/index.h"
#include "store/object/local.h"

static status open_local(server *s, error *err) {
    services *parts = &s->services;
    const char *directory = data_directory_objects(s->data_directory, &s->invocation->mem);
    TRY(backing_check_unclaimed(parts->meta, err));
    return objects_open_local(parts->rt, parts->meta, directory, &parts->objects, err);
}

// The index is read first: a store is claimed before any object goes to it.
static status check_has_no_local_objects(server *s, error *err) {
    SCOPED(meta_end) meta_txn *txn = NULL;
    bool has_objects;
    const char *location;
    TRY(meta_begin_read(s->services.meta, &txn, err));
    TRY(index_has_objects(txn, NULL, &has_objects, err));
    meta_end(&txn);
    TRY(backing_claimed_location(s->services.meta, &s->invocation->mem, &location, err));
    if (has_objects && !location)
        return fail(err, ST_INVALID,
                    "%s keeps its objects on its own disk. Start it without --store, or move it "
                    "with `calve migrate`",
                    s->data_directory);
    return OK;
}

static status open_backed(server *s, const backing_options *options, error *err) {
    services *parts = &s->services;
    TRY(backing_open(parts->rt, parts->meta, options, &parts->backing, err));
    TRY(index_migrate(parts->meta, err));
    TRY(check_has_no_local_objects(s, err));
    TRY(backing_claim(parts->backing, err));
    backing_start_sweeping(parts->backing);
    parts->objects = objects_open_backed(parts->rt, parts->meta, parts->backing);
    return OK;
}

static status open_objects(server *s, error *err) {
    backing_options options;
    TRY(store_flags_read(s->invocation, &options, err));
    return options.location ? open_backed(s, &options, err) : open_local(s, err);
}

static void close_objects(server *s) {
    objects_close(&s->services.objects);
    backing_close(&s->services.backing);
}

const server_part objects_part = {
    .stage = STAGE_FOUNDATION,
    .open = open_objects,
    .close = close_objects,
};
