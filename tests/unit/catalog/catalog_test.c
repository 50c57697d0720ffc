/* The catalog through its local client: races between servers, faults, confinement and the cache.
 */
#include "base/memory.h"
#include "catalog/containers.h"
#include "catalog/local_client.h"
#include "catalog/version_cache.h"
#include "format/iceberg/metadata_update.h"
#include "store/meta/sqlite.h"
#include "store/object/local.h"
#include "support/check.h"

#define ONE_COLUMN                                                                                 \
    "{\"type\":\"struct\",\"fields\":[{\"id\":1,\"name\":\"id\",\"required\":true,\"type\":"       \
    "\"long\"}]}"

static const table_name events = {"app", "events"};

// Two catalogs over the same stores, as two servers would be. The first reaches its objects through
// `hooked`, which runs `before_write` once, between a commit's checks and its swap.
typedef struct rig {
    object_store hooked;
    object_backend hooked_backend;
    status (*before_write)(struct rig *r, error *err);
    arena lasting;
    arena mem;
    runtime rt;
    profile account;
    meta_store *meta;
    object_store *objects;
    catalog_service *catalogs[2];
    catalog_client *clients[2];
    loaded_table created;
} rig;

static status hooked_create(object_store *store, object_name name, const object_options *options,
                            object_writer **out, error *err) {
    rig *r = (rig *)store;
    status (*hook)(rig *, error *) = r->before_write;
    r->before_write = NULL;
    if (hook)
        TRY(hook(r, err));
    return object_create(r->objects, name, options, out, err);
}

static status hooked_open(object_store *store, object_name name, object_reader **out, error *err) {
    return object_open(((rig *)store)->objects, name, out, err);
}

static status hooked_head(object_store *store, object_name name, arena *mem, object_info *out,
                          error *err) {
    return object_head(((rig *)store)->objects, name, mem, out, err);
}

static status hooked_list(object_store *store, const object_query *query, arena *mem,
                          object_page *out, error *err) {
    return objects_list(((rig *)store)->objects, query, mem, out, err);
}

static status hooked_remove(object_store *store, const char *bucket, const char *const *keys,
                            size_t count, error *err) {
    return objects_delete(((rig *)store)->objects, bucket, keys, count, err);
}

static json_t *parsed(arena *mem, const char *text) {
    error err;
    json_t *document;
    assert_ok(doc_parse(slice_text(text), mem, &document, &err));
    return document;
}

static status create_table(rig *r, table_name name, loaded_table *out, error *err) {
    table_definition definition = {0};
    TRY(schema_from_json(parsed(&r->mem, ONE_COLUMN), &r->mem, &definition.schema, err));
    return client_create_table(r->clients[0], name, &definition, &r->mem, out, err);
}

static int rig_open(void **state) {
    error err;
    rig *r = *state = NEW(rig);
    const char *folder = temporary_folder(&r->lasting);
    runtime_init(&r->rt, DEFAULT_MEMORY_BYTES);
    r->account = profile_default("123456789012", false);
    assert_ok(meta_open_sqlite(arena_format(&r->lasting, "%s/meta.db", folder), &r->meta, &err));
    assert_ok(objects_open_local(&r->rt, r->meta, arena_format(&r->lasting, "%s/objects", folder),
                                 &r->objects, &err));
    r->hooked_backend = (object_backend){.create = hooked_create,
                                         .open = hooked_open,
                                         .head = hooked_head,
                                         .list = hooked_list,
                                         .remove = hooked_remove};
    r->hooked.backend = &r->hooked_backend;
    assert_ok(catalog_open(&r->rt, &r->account, r->meta, &r->hooked, &r->catalogs[0], &err));
    assert_ok(catalog_open(&r->rt, &r->account, r->meta, r->objects, &r->catalogs[1], &err));

    table_bucket bucket = {.region = "us-east-1", .name = "lake"};
    assert_ok(catalog_create_bucket(r->catalogs[0], &bucket, NULL, &r->mem, &err));
    for (size_t i = 0; i < COUNT_OF(r->clients); i++)
        r->clients[i] = local_client_open(r->catalogs[i], &bucket, (table_writer_identity){0});
    assert_ok(client_create_namespace(r->clients[0], "app", &err));
    assert_ok(create_table(r, events, &r->created, &err));
    return 0;
}

static int rig_close(void **state) {
    rig *r = *state;
    arena_release(&r->mem);
    for (size_t i = 0; i < COUNT_OF(r->clients); i++) {
        catalog_client_close(&r->clients[i]);
        catalog_close(&r->catalogs[i]);
    }
    objects_close(&r->objects);
    meta_close(&r->meta);
    arena_release(&r->lasting);
    memory_free(r);
    return 0;
}

static status commit(rig *r, size_t server, const char *requirements, const char *updates,
                     loaded_table *out, error *err) {
    table_change change = {parsed(&r->mem, requirements), parsed(&r->mem, updates)};
    return client_commit(r->clients[server], events, change, &r->mem, out, err);
}

static const char *warehouse_of(const loaded_table *table) {
    return table->metadata->location + strlen("s3://");
}

static size_t file_count(rig *r) {
    error err;
    object_page page;
    assert_ok(
        objects_list(r->objects, &(object_query){warehouse_of(&r->created)}, &r->mem, &page, &err));
    return page.objects.len;
}

static status other_server_changes_the_schema(rig *r, error *err) {
    loaded_table table;
    return commit(r, 1, "[]",
                  "[{\"action\":\"add-schema\",\"schema\":{\"type\":\"struct\",\"fields\":[]}},"
                  "{\"action\":\"set-current-schema\",\"schema-id\":-1}]",
                  &table, err);
}

#define SET_A_PROPERTY "[{\"action\":\"set-properties\",\"updates\":{\"a\":\"b\"}}]"

static void a_commit_that_loses_the_swap_is_applied_to_the_winner(void **state) {
    error err;
    rig *r = *state;
    loaded_table table;
    r->before_write = other_server_changes_the_schema;
    assert_ok(commit(r, 0, "[]", SET_A_PROPERTY, &table, &err));
    assert_ok(client_load_table(r->clients[1], events, &r->mem, &table, &err));
    assert_int_equal(table.metadata->schema->id, 1);
    assert_string_equal(metadata_property(table.metadata, "a"), "b");
    assert_int_equal(file_count(r), 3);
}

static void a_commit_that_loses_the_swap_checks_its_requirements_again(void **state) {
    error err;
    rig *r = *state;
    loaded_table table;
    r->before_write = other_server_changes_the_schema;
    assert_fails(commit(r, 0, "[{\"type\":\"assert-current-schema-id\",\"current-schema-id\":0}]",
                        SET_A_PROPERTY, &table, &err),
                 ST_CONFLICT, "current schema changed");
    assert_int_equal(file_count(r), 2);
}

static status other_server_purges(rig *r, error *err) {
    return client_drop_table(r->clients[1], events, true, err);
}

static void a_commit_that_races_a_purge_leaves_no_file(void **state) {
    error err;
    rig *r = *state;
    loaded_table table;
    r->before_write = other_server_purges;
    assert_fails(commit(r, 0, "[]", SET_A_PROPERTY, &table, &err), ST_NOT_FOUND, "app.events");
    assert_int_equal(file_count(r), 0);
}

static status lose_the_reply(rig *r, error *err) {
    (void)r;
    return fail(err, ST_UNKNOWN_OUTCOME, "no reply");
}

static void nothing_points_at_a_file_that_may_not_exist(void **state) {
    error err;
    rig *r = *state;
    loaded_table table;
    r->before_write = lose_the_reply;
    assert_fails(commit(r, 0, "[]", SET_A_PROPERTY, &table, &err), ST_IO, "no reply");
    assert_ok(client_load_table(r->clients[0], events, &r->mem, &table, &err));
    assert_string_equal(table.metadata_location, r->created.metadata_location);

    r->before_write = lose_the_reply;
    assert_fails(create_table(r, (table_name){"app", "other"}, &table, &err), ST_IO, "no reply");
    text_vec names = {0};
    assert_ok(client_list_tables(r->clients[0], "app", &r->mem, &names, &err));
    assert_int_equal(names.len, 1);
}

static void a_tables_store_reaches_only_its_own_files(void **state) {
    error err;
    rig *r = *state;
    loaded_table other;
    object_name foreign;
    object_page page;
    SCOPED(buffer_release) buffer text = {0};
    assert_ok(create_table(r, (table_name){"app", "other"}, &other, &err));
    assert_ok(object_name_parse(other.metadata_location, &r->mem, &foreign, &err));
    assert_ok(object_get(other.objects, foreign, MIB, &text, &err));

    object_store *store = r->created.objects;
    const char *own = warehouse_of(&r->created);
    object_name escapes[] = {
        foreign,
        {own, arena_format(&r->mem, "../%s/%s", foreign.bucket, foreign.key)},
        {arena_format(&r->mem, "%sx", own), "data"},
    };
    for (size_t i = 0; i < COUNT_OF(escapes); i++) {
        assert_fails(object_get(store, escapes[i], MIB, &text, &err), ST_DENIED, "outside");
        assert_fails(object_put(store, escapes[i], NULL, SLICE("x"), &err), ST_DENIED, "outside");
        assert_fails(object_delete(store, escapes[i], &err), ST_DENIED, "outside");
    }
    assert_fails(objects_list(store, &(object_query){foreign.bucket}, &r->mem, &page, &err),
                 ST_DENIED, "outside");
    assert_ok(objects_list(store, &(object_query){own}, &r->mem, &page, &err));
}

static const table_metadata *cache_a_table(version_cache *cache, const char *id, arena *user) {
    error err;
    cached_version *version = cached_version_new(user);
    assert_ok(metadata_create(parsed(user, "{\"schema\":" ONE_COLUMN "}"), id, 0, &version->mem,
                              &version->table, &err));
    version_cache_put(cache, id, "file", "etag", version);
    return version->table;
}

static void the_cache_lets_go_of_the_oldest_but_not_under_a_reader(void **state) {
    (void)state;
    SCOPED(arena_release) arena user = {0};
    version_cache cache = {.limit_bytes = MIB};
    cache_a_table(&cache, "a", &user);
    cache.limit_bytes = cache.used_bytes * 5 / 2;
    const table_metadata *held = cache_a_table(&cache, "b", &user);
    assert_non_null(version_cache_get(&cache, "a", "file", "etag", &user));
    cache_a_table(&cache, "c", &user);

    assert_true(cache.used_bytes <= cache.limit_bytes);
    assert_null(version_cache_get(&cache, "b", "file", "etag", &user));
    assert_non_null(version_cache_get(&cache, "a", "file", "etag", &user));
    assert_null(version_cache_get(&cache, "a", "another file", "etag", &user));
    assert_null(version_cache_get(&cache, "a", "file", "another etag", &user));
    version_cache_release(&cache);
    assert_string_equal(held->location, "b");
}

#define RIGGED(test) cmocka_unit_test_setup_teardown(test, rig_open, rig_close)

int main(void) {
    const struct CMUnitTest tests[] = {
        RIGGED(a_commit_that_loses_the_swap_is_applied_to_the_winner),
        RIGGED(a_commit_that_loses_the_swap_checks_its_requirements_again),
        RIGGED(a_commit_that_races_a_purge_leaves_no_file),
        RIGGED(nothing_points_at_a_file_that_may_not_exist),
        RIGGED(a_tables_store_reaches_only_its_own_files),
        cmocka_unit_test(the_cache_lets_go_of_the_oldest_but_not_under_a_reader),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
