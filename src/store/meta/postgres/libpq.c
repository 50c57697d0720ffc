#include "store/meta/postgres/libpq.h"

status libpq_load(libpq *out, error *err) {
    const library_function functions[] = {LIBPQ_FUNCTIONS(LIBRARY_FUNCTION_IN_OUT){0}};
    return shared_library_load(
        "libpq.so.5", "PostgreSQL needs libpq 14 or later (the package libpq5)", functions, err);
}
