#include "support/check.h"

#include "base/random.h"
#include "base/runtime.h"

void check_status(status actual, status_code expected, const char *part_of_text, const error *err,
                  const char *source, int line) {
    if (actual.code == expected && (expected == ST_OK || strstr(err->text, part_of_text)))
        return;
    print_error("expected status %d with \"%s\", got %d: %s\n", expected, part_of_text, actual.code,
                succeeded(actual) ? "OK" : err->text);
    _fail(source, line);
}

void check_slice(slice actual, slice expected, const char *source, int line) {
    if (slice_equal(actual, expected))
        return;
    print_error("expected \"%.*s\", got \"%.*s\"\n", SLICE_ARG(expected), SLICE_ARG(actual));
    _fail(source, line);
}

static void remove_folder(void *path) {
    error err;
    assert_ok(fs_remove_tree(&system_filesystem, path, &err));
}

const char *temporary_folder(arena *mem) {
    runtime rt;
    runtime_init(&rt, DEFAULT_MEMORY_BYTES);
    char *path = arena_format(mem, "%s/calve-test-%s", rt.scratch_directory, uuid_random().text);
    error err;
    assert_ok(fs_make_directories(rt.fs, path, &err));
    arena_defer(mem, remove_folder, path);
    return path;
}
