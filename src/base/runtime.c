#include "base/runtime.h"

#include "base/random.h"

#include <stdlib.h>

void runtime_init(runtime *rt, size_t memory_bytes) {
    const char *temporary = getenv("TMPDIR");
    *rt = (runtime){
        .fs = &system_filesystem,
        .log = {LEVEL_INFO},
        .scratch_directory = temporary && *temporary ? temporary : "/tmp",
        .request_memory = {.limit_bytes = memory_bytes / 4},
        .delivery_memory = {.limit_bytes = memory_bytes / 3},
        .maintenance_memory = {.limit_bytes = memory_bytes / 5},
    };
}

status runtime_scratch_file(const runtime *rt, file **out, error *err) {
    SCOPED(arena_release) arena mem = {0};
    const char *path = arena_format(&mem, "%s/calve-%s", rt->scratch_directory, uuid_random().text);
    status opened = file_open(rt->fs, path, FILE_CREATE, out, err);
    if (opened.code == ST_NOT_FOUND) // Callers would take that for a missing table or file.
        return (status){ST_IO};
    TRY(opened);
    status removed = fs_remove(rt->fs, path, err);
    if (failed(removed))
        file_close(out);
    return removed;
}
