#include "net/http/curl_library.h"

status curl_library_load(curl_library *out, error *err) {
    const library_function functions[] = {CURL_FUNCTIONS(LIBRARY_FUNCTION_IN_OUT){0}};
    TRY(shared_library_load(
        "libcurl.so.4", "reaching a server needs libcurl (the package libcurl4)", functions, err));
    if (out->global_init(CURL_GLOBAL_DEFAULT) != CURLE_OK)
        return fail(err, ST_IO, "this system's libcurl cannot be started");
    return OK;
}
