/* check.h: cmocka, with assertions for Calve's own types and a temporary folder. */
#pragma once
#include "base/arena.h"

#include <setjmp.h>

// cmocka's fail() would clash with Calve's, so its macros that use it are given another way.
#pragma push_macro("fail")
#undef fail
#include <cmocka.h>
#undef fail
#undef fail_msg
#pragma pop_macro("fail")

#define fail_msg(...) (print_error(__VA_ARGS__), print_error("\n"), _fail(__FILE__, __LINE__))

// These expect an `error err` in scope, which the call is given.
#define assert_ok(call) check_status(call, ST_OK, "", &err, __FILE__, __LINE__)
#define assert_fails(call, code, part_of_text)                                                     \
    check_status(call, code, part_of_text, &err, __FILE__, __LINE__)

#define assert_slice_is(actual, text) check_slice(actual, slice_text(text), __FILE__, __LINE__)
#define assert_slice_equal(actual, expected) check_slice(actual, expected, __FILE__, __LINE__)

void check_status(status actual, status_code expected, const char *part_of_text, const error *err,
                  const char *source, int line);
void check_slice(slice actual, slice expected, const char *source, int line);

// A new, empty folder that is removed when the arena is released.
const char *temporary_folder(arena *mem);
