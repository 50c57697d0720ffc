// These run on SQLite, or on the empty database that CALVE_TEST_META names, as tests/cluster does.
#include "store/meta/postgres.h"
#include "store/meta/sqlite.h"
#include "support/check.h"

#include <stdlib.h>

#define FIRST_STEP "CREATE TABLE things (id BIGINT PRIMARY KEY, name TEXT, data BYTEA)"

static void close_store(void *store) {
    meta_close(store);
}

static meta_store *open_store(arena *mem) {
    error err;
    const char *path = arena_format(mem, "%s/meta.db", temporary_folder(mem));
    meta_store **store = ARENA_NEW(mem, meta_store *);
    const char *url = getenv("CALVE_TEST_META");
    assert_ok(url ? meta_open_postgres(url, store, &err) : meta_open_sqlite(path, store, &err));
    arena_defer(mem, close_store, store);
    assert_ok(meta_write(*store, SQL("DROP TABLE IF EXISTS things"), NULL, &err));
    assert_ok(meta_write(*store, SQL("DELETE FROM components"), NULL, &err));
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

static void text_sorts_by_bytes(void **state) {
    (void)state;
    error err;
    SCOPED(arena_release) arena mem = {0};
    meta_store *store = open_store(&mem);
    static const char *const names[] = {"B", "Z", "a", "a-c", "a/b", "aa", "é", "\xf4\x8f\xbf\xbf"};
    for (size_t i = COUNT_OF(names); i-- > 0;)
        assert_ok(meta_write(
            store, SQL("INSERT INTO things (id, name) VALUES ($1, $2)", i, names[i]), NULL, &err));
    meta_rows rows;
    assert_ok(meta_read(store, SQL("SELECT id FROM things WHERE $1 < $2 ORDER BY name", "Z", "a"),
                        &mem, &rows, &err));
    assert_int_equal(rows.len, COUNT_OF(names));
    for (size_t i = 0; i < rows.len; i++)
        assert_int_equal(row_int(&rows.items[i], 0), i);
    // A message that was cut in the middle of a character must not fail its transaction.
    assert_ok(meta_write(store, SQL("UPDATE things SET name = $1", "caf\xc3"), NULL, &err));
}

static void sums_and_tests_are_numbers(void **state) {
    (void)state;
    error err;
    SCOPED(arena_release) arena mem = {0};
    meta_store *store = open_store(&mem);
    int64_t changed;
    assert_ok(meta_write(
        store,
        SQL("INSERT INTO things (id) VALUES ($1), ($2)", -INT64_C(9007199254740993), 100000000),
        &changed, &err));
    assert_int_equal(changed, 2);
    meta_rows rows;
    assert_ok(
        meta_read(store,
                  SQL("SELECT SUM(id), (SELECT SUM(id) FROM things WHERE id > 0), count(*) > 1,"
                      " -7, $1, 1.25, SUM(id - id) FROM things",
                      0.1),
                  &mem, &rows, &err));
    assert_true(row_int(rows.items, 0) == -INT64_C(9007199154740993));
    assert_int_equal(row_int(rows.items, 1), 100000000);
    assert_int_equal(row_int(rows.items, 2), 1);
    assert_true(row_int(rows.items, 3) == -7);
    assert_true(row_real(rows.items, 4) == 0.1);
    assert_true(row_real(rows.items, 5) == 1.25);
    assert_false(row_is_null(rows.items, 6) || row_int(rows.items, 6));
}

static void a_read_sees_one_moment(void **state) {
    (void)state;
    error err;
    SCOPED(arena_release) arena mem = {0};
    meta_store *store = open_store(&mem);
    SCOPED(meta_end) meta_txn *reading = NULL;
    assert_ok(meta_begin_read(store, &reading, &err));
    for (int id = 0; id < 2; id++) {
        int64_t count;
        assert_ok(meta_query_int(reading, SQL("SELECT count(*) FROM things"), &count, &err));
        assert_int_equal(count, 0);
        SCOPED(meta_end) meta_txn *txn = NULL;
        assert_ok(meta_begin_rows(store, &txn, &err));
        assert_ok(meta_run(txn, SQL("INSERT INTO things (id) VALUES ($1)", id), &err));
        assert_ok(meta_commit(txn, &err));
    }
}

static void a_value_may_be_larger_than_any_buffer(void **state) {
    (void)state;
    error err;
    SCOPED(arena_release) arena mem = {0};
    meta_store *store = open_store(&mem);
    size_t size_bytes = (size_t)16 << 20;
    uint8_t *bytes = ARENA_ARRAY(&mem, uint8_t, size_bytes);
    bytes[size_bytes - 1] = 1;
    slice large = slice_of(bytes, size_bytes);
    assert_ok(
        meta_write(store, SQL("INSERT INTO things (id, data) VALUES (1, $1)", large), NULL, &err));
    meta_rows rows;
    assert_ok(meta_read(store, SQL("SELECT data FROM things"), &mem, &rows, &err));
    assert_true(slice_equal(row_bytes(rows.items, 0), large));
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
        cmocka_unit_test(text_sorts_by_bytes),
        cmocka_unit_test(sums_and_tests_are_numbers),
        cmocka_unit_test(a_read_sees_one_moment),
        cmocka_unit_test(a_value_may_be_larger_than_any_buffer),
        cmocka_unit_test(migrations_are_atomic_and_refuse_the_future),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
