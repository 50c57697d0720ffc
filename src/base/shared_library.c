#include "base/shared_library.h"

#include <dlfcn.h>
#include <string.h>

static void close_library(void **library) {
    if (*library)
        dlclose(*library);
}

status shared_library_load(const char *file, const char *need, const library_function *functions,
                           error *err) {
    SCOPED(close_library) void *library = dlopen(file, RTLD_NOW | RTLD_LOCAL | RTLD_NODELETE);
    if (!library)
        return fail(err, ST_IO, "%s: %s", need, dlerror());
    for (const library_function *function = functions; function->name; function++) {
        void *address = dlsym(library, function->name);
        if (!address)
            return fail(err, ST_IO, "%s: this system's %s is too old to have %s", need, file,
                        function->name);
        memcpy(function->pointer, (const void *)&address, sizeof address);
    }
    return OK;
}
