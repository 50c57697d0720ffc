/* shared_library.h: system libraries that are loaded when they are first needed.
 *
 * Linked in the usual way, a library such as libcurl brings some thirty others into every start of
 * the program, and most servers never call it. Its user lists the functions once, and calls them
 * through a struct whose members have the functions' own types:
 *
 *     #define ZOO_FUNCTIONS(X) X(zoo_, open) X(zoo_, close)
 *     typedef struct { ZOO_FUNCTIONS(LIBRARY_MEMBER) } zoo_library;
 *
 *     zoo_library *out = ...;
 *     const library_function functions[] = {ZOO_FUNCTIONS(LIBRARY_FUNCTION_IN_OUT){0}};
 *     TRY(shared_library_load("libzoo.so.1", "feeding needs libzoo", functions, err));
 */
#pragma once
#include "base/status.h"

typedef struct {
    const char *name;
    void *pointer; // To the function pointer that is to be set.
} library_function;

// NOLINTBEGIN(bugprone-macro-parentheses)
#define LIBRARY_MEMBER(prefix, name) __typeof__(prefix##name) *name;
#define LIBRARY_FUNCTION_IN_OUT(prefix, name) {#prefix #name, (void *)&out->name},
// NOLINTEND(bugprone-macro-parentheses)

// `functions` ends with a null name. `need` opens the text of a failure, which is ST_IO. The
// library stays loaded for the life of the process, and loading it again is cheap.
MUST_USE status shared_library_load(const char *file, const char *need,
                                    const library_function *functions, error *err);
