#include "store/meta/sqlite.h"
#include "support/check.h"

#define FIRST_STEP "CREATE TABLE things (id BIGINT PRIMARY KEY, name TEXT, data BYTEA)"

static void close_store(void *store) {
    meta_close(store);
}

static meta_store *open_store(arena *mem) {
    error err;
    const char *path = arena_format(mem, "%s/meta.db", temporary_folder(mem));
    meta_store **store = ARENA_NEW(mem, meta_store *);
    assert_ok(meta_open_sqlite(path, store, &err));
    arena_defer(mem, close_store, store);
    assert_ok(meta_migrate(*store, "things", (const char *const[]){FIRST_STEP, NULL}, &err));
    return *store;
}

static void parameters_bind_by_number_and_type(void **state) {
    (void)state;
    error err;
    SCOPED(arena_release) arena mem = {0};
    meta_store *store = open_store(&mem);
    meta_statement insert = SQL("INSERT INTO things (data, name, id) VALUES ($3, $2, $1)",
                                INT64_MIN, "'; --", SLICE("a\0b"));
    assert_ok(meta_write(store, insert, NULL, &err));
    assert_fails(meta_write(store, insert, NULL, &err), ST_EXISTS, "");

    meta_rows rows;
    assert_ok(meta_read(store, SQL("SELECT id, name, data, $1, $2 FROM things", (char *)NULL, ""),
                        &mem, &rows, &err));
    assert_int_equal(rows.len, 1);
    assert_true(row_int(rows.items, 0) == INT64_MIN);
    assert_string_equal(row_text(rows.items, 1), "'; --");
    assert_slice_equal(row_bytes(rows.items, 2), SLICE("a\0b"));
    assert_null(row_text(rows.items, 3));
    assert_string_equal(row_text(rows.items, 4), "");
}

static void only_committed_changes_are_seen(void **state) {
    (void)state;
    error err;
    SCOPED(arena_release) arena mem = {0};
    meta_store *store = open_store(&mem);
    meta_rows rows;
    for (int commits = 0; commits < 2; commits++) {
        SCOPED(meta_end) meta_txn *txn = NULL;
        assert_ok(meta_begin_write(store, &txn, &err));
        assert_ok(meta_run(txn, SQL("INSERT INTO things (id) VALUES (1)"), &err));
        if (commits)
            assert_ok(meta_commit(txn, &err));
        assert_ok(meta_read(store, SQL("SELECT id FROM things"), &mem, &rows, &err));
        assert_int_equal(rows.len, commits);
    }
}

static void migrations_are_atomic_and_refuse_the_future(void **state) {
    (void)state;
    error err;
    SCOPED(arena_release) arena mem = {0};
    meta_store *store = open_store(&mem);
    const char *steps[] = {FIRST_STEP, "ALTER TABLE things ADD extra TEXT", "nonsense", NULL};
    assert_fails(meta_migrate(store, "things", steps, &err), ST_IO, "version 3");
    steps[2] = NULL;
    assert_ok(meta_migrate(store, "things", steps, &err));
    assert_ok(meta_migrate(store, "things", steps, &err));
    steps[1] = NULL;
    assert_fails(meta_migrate(store, "things", steps, &err), ST_UNSUPPORTED, "newer Calve");
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(parameters_bind_by_number_and_type),
        cmocka_unit_test(only_committed_changes_are_seen),
        cmocka_unit_test(migrations_are_atomic_and_refuse_the_future),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
