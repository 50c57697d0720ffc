/* curl_library.h: libcurl, loaded when it is first needed. */
#pragma once
#include "base/shared_library.h"

#define CURL_DISABLE_TYPECHECK // Its checks are macros with the functions' own names.
#include <curl/curl.h>

#define CURL_FUNCTIONS(X)                                                                          \
    X(curl_, global_init)                                                                          \
    X(curl_, easy_init)                                                                            \
    X(curl_, easy_reset)                                                                           \
    X(curl_, easy_cleanup)                                                                         \
    X(curl_, easy_setopt)                                                                          \
    X(curl_, easy_getinfo)                                                                         \
    X(curl_, easy_perform)                                                                         \
    X(curl_, easy_strerror)                                                                        \
    X(curl_, slist_append)                                                                         \
    X(curl_, slist_free_all)

typedef struct {
    CURL_FUNCTIONS(LIBRARY_MEMBER)
} curl_library;

MUST_USE status curl_library_load(curl_library *out, error *err);
