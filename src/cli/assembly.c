#include "cli/assembly.h"

#define PART_ENTRY(name) extern const server_part name##_part;
#include "parts.inc"
#undef PART_ENTRY

static const server_part *const parts[] = {
#define PART_ENTRY(name) &name##_part,
#include "parts.inc"
#undef PART_ENTRY
};

status assembly_open(assembly *a, error *err) {
    for (server_stage stage = 0; stage < STAGE_COUNT; stage++) {
        for (size_t i = 0; i < COUNT_OF(parts); i++) {
            if (parts[i]->stage != stage)
                continue;
            VEC_PUSH(&a->opened, parts[i]);
            if (parts[i]->open)
                TRY(parts[i]->open(&a->server, err));
        }
    }
    return OK;
}

void assembly_drain(assembly *a) {
    for (size_t i = a->opened.len; i-- > 0;) {
        if (a->opened.items[i]->drain)
            a->opened.items[i]->drain(&a->server);
    }
}

void assembly_close(assembly *a) {
    for (size_t i = a->opened.len; i-- > 0;) {
        if (a->opened.items[i]->close)
            a->opened.items[i]->close(&a->server);
    }
    vec_release(&a->opened);
}

api_vec assembly_apis(arena *mem) {
    api_vec apis = {0};
    for (size_t i = 0; i < COUNT_OF(parts); i++) {
        for (const api_service *const *api = parts[i]->apis; api && *api; api++)
            VEC_PUSH_IN(mem, &apis, *api);
    }
    return apis;
}
