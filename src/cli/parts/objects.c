#include "cli/data_directory.h"
#include "cli/part.h"
#include "store/object/local.h"

static status open_objects(server *s, error *err) {
    const char *directory = data_directory_objects(s->data_directory, &s->invocation->mem);
    return objects_open_local(s->services.rt, s->services.meta, directory, &s->services.objects,
                              err);
}

static void close_objects(server *s) {
    objects_close(&s->services.objects);
}

const server_part objects_part = {
    .stage = STAGE_FOUNDATION,
    .open = open_objects,
    .close = close_objects,
};
