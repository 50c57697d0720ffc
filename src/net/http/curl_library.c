#include "net/http/curl_library.h"

#include <dlfcn.h>

status curl_library_load(curl_library *out, error *err) {
    void *library = dlopen("libcurl.so.4", RTLD_NOW | RTLD_LOCAL | RTLD_NODELETE);
    if (!library)
        return fail(err, ST_IO, "reaching a server needs libcurl (the package libcurl4): %s",
                    dlerror());
    bool is_complete = true;
#define FIND_FUNCTION(name)                                                                        \
    out->name = (__typeof__(out->name))dlsym(library, "curl_" #name);                              \
    is_complete = is_complete && out->name;
    CURL_FUNCTIONS(FIND_FUNCTION)
#undef FIND_FUNCTION
    dlclose(library);
    if (!is_complete || out->global_init(CURL_GLOBAL_DEFAULT) != CURLE_OK)
        return fail(err, ST_IO, "this system's libcurl cannot be started");
    return OK;
}
