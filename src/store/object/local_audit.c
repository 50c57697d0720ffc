#include "store/object/local_audit.h"

#include "store/object/local_private.h"

enum { MAX_PINS = 256 };

typedef struct {
    local_store *store;
    const char *destination;
    file_pins *pins;
} copying;

static status pin_version(void *context, const index_entry *version, error *err) {
    const copying *c = context;
    const filesystem *fs = c->store->index.rt->fs;
    SCOPED(arena_release) arena mem = {0};
    const char *copy = arena_format(&mem, "%s/" STAGING_NAME "/%s", c->destination, version->id);
    file_info copied;
    if (succeeded(fs_inspect(fs, copy, &copied, err)))
        return OK;
    status staged =
        pins_add(c->pins, fs, local_staged_path(c->store, version->id, &mem), copy, err);
    if (staged.code != ST_NOT_FOUND)
        return staged;
    TRY_IN(pins_add(c->pins, fs, local_full_path(c->store, version->path, &mem), copy, err), err,
           "s3://%s/%s", version->bucket, version->info.key);
    return OK;
}

// The file may be that of a later version, but then no index will name this one again, and the
// copy is removed when its directory is opened.
static status copy_version(void *context, const index_entry *version, error *err) {
    const copying *c = context;
    status pinned = pin_version(context, version, err);
    if (pinned.code != ST_NOT_FOUND)
        TRY(pinned);
    return c->pins->len < MAX_PINS ? OK : pins_copy(c->pins, c->store->index.rt->fs, err);
}

status local_objects_copy(object_store *view, const char *destination, error *err) {
    local_store *store = (local_store *)view;
    SCOPED(pins_release) file_pins pins = {0};
    TRY(index_visit(store->index.meta, copy_version, &(copying){store, destination, &pins}, err));
    return pins_copy(&pins, store->index.rt->fs, err);
}

status local_objects_pin(object_store *view, const char *destination, file_pins *pins, error *err) {
    local_store *store = (local_store *)view;
    return index_visit(store->index.meta, pin_version, &(copying){store, destination, pins}, err);
}
