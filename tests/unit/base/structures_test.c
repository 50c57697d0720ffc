#include "base/budget.h"
#include "base/filesystem.h"
#include "base/map.h"
#include "base/pool.h"
#include "support/check.h"

static void a_map_agrees_with_an_array(void **state) {
    (void)state;
    enum { KEYS = 500 };
    bool present[KEYS] = {0};
    SCOPED(map_release) map m = {0};
    uint32_t seed = 1;
    for (int step = 0; step < 50000; step++) {
        seed = (seed * 1664525) + 1013904223;
        uint32_t key = (seed >> 8) % KEYS;
        slice bytes = slice_of(&key, sizeof key);
        assert_ptr_equal(map_get(&m, bytes), present[key] ? &present[key] : NULL);
        bool adds = seed >> 31;
        void *before = adds ? map_put(&m, bytes, &present[key]) : map_remove(&m, bytes);
        assert_int_equal(before != NULL, present[key]);
        present[key] = adds;
    }
    size_t visited = 0;
    MAP_EACH (entry, &m)
        visited += *(bool *)entry->value;
    assert_int_equal(visited, m.len);
}

typedef struct {
    pool *workers;
    task self;
    int runs_left;
} relay;

static void run_relay(void *argument) {
    relay *r = argument;
    if (--r->runs_left > 0)
        pool_submit(r->workers, &r->self);
}

static void closing_a_pool_runs_what_tasks_submit(void **state) {
    (void)state;
    pool *workers = pool_open("test", 3);
    relay relays[8];
    for (size_t i = 0; i < COUNT_OF(relays); i++) {
        relays[i] = (relay){workers, {run_relay, &relays[i]}, 1000};
        pool_submit(workers, &relays[i].self);
    }
    pool_close(&workers);
    for (size_t i = 0; i < COUNT_OF(relays); i++)
        assert_int_equal(relays[i].runs_left, 0);
}

static void a_budget_lets_an_oversized_need_run_alone(void **state) {
    (void)state;
    budget b = {.limit_bytes = 100};
    reservation first;
    reservation second;
    assert_true(budget_reserve(&b, 60, 0, &first));
    assert_false(budget_reserve(&b, 41, 5, &second));
    reservation_shrink(&first, 10);
    assert_false(budget_reserve(&b, 500, 0, &second));
    reservation_release(&first);
    assert_true(budget_reserve(&b, 500, 0, &second));
    assert_false(budget_reserve(&b, 1, 0, &first));
    reservation_release(&second);
    assert_int_equal(budget_used(&b), 0);
}

static int refuse_sync(const filesystem *fs, int fd) {
    (void)fs;
    (void)fd;
    return -28; // ENOSPC
}

static void a_failed_replacement_leaves_the_old_file(void **state) {
    (void)state;
    error err;
    SCOPED(arena_release) arena mem = {0};
    const char *folder = arena_format(&mem, "%s/a/b", temporary_folder(&mem));
    const char *path = arena_format(&mem, "%s/name", folder);
    filesystem fs = system_filesystem;
    assert_ok(fs_make_directories(&fs, folder, &err));
    assert_ok(fs_write_file(&fs, path, SLICE("old"), &err));
    fs.sync = refuse_sync;
    assert_fails(fs_write_file(&fs, path, SLICE("new"), &err), ST_NO_SPACE, path);

    SCOPED(buffer_release) buffer contents = {0};
    text_vec names;
    assert_ok(fs_read_file(&fs, path, 3, &contents, &err));
    assert_slice_is(buffer_view(&contents), "old");
    assert_ok(fs_list(&fs, folder, &mem, &names, &err));
    assert_int_equal(names.len, 1);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_map_agrees_with_an_array),
        cmocka_unit_test(closing_a_pool_runs_what_tasks_submit),
        cmocka_unit_test(a_budget_lets_an_oversized_need_run_alone),
        cmocka_unit_test(a_failed_replacement_leaves_the_old_file),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
