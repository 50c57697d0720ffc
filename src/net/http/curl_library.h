/* curl_library.h: libcurl, loaded when it is first needed.
 *
 * Linked in the usual way, it would bring some thirty libraries into every start of the program,
 * and most servers never make a request.
 */
#pragma once
#include "base/status.h"

#define CURL_DISABLE_TYPECHECK // Its checks are macros with the functions' own names.
#include <curl/curl.h>

#define CURL_FUNCTIONS(X)                                                                          \
    X(global_init)                                                                                 \
    X(easy_init)                                                                                   \
    X(easy_reset)                                                                                  \
    X(easy_cleanup)                                                                                \
    X(easy_setopt)                                                                                 \
    X(easy_getinfo)                                                                                \
    X(easy_perform)                                                                                \
    X(easy_strerror)                                                                               \
    X(slist_append)                                                                                \
    X(slist_free_all)

typedef struct {
#define DECLARE_FUNCTION(name) __typeof__(curl_##name) *name; // NOLINT(bugprone-macro-parentheses)
    CURL_FUNCTIONS(DECLARE_FUNCTION)
#undef DECLARE_FUNCTION
} curl_library;

// The library stays loaded for the life of the process.
MUST_USE status curl_library_load(curl_library *out, error *err);
