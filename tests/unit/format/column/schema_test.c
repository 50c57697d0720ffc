#include "format/column/batch.h"
#include "format/column/row_json.h"

#include <math.h>
#include <setjmp.h>

#include <cmocka.h>

// id: long, tags: list<string>, place: struct<city: string, zip: int>
static schema *sample_schema(arena *mem) {
    field element = {.name = "element", .type.kind = TYPE_STRING};
    field place[] = {{.name = "city", .type.kind = TYPE_STRING},
                     {.name = "zip", .type.kind = TYPE_INT, .required = true}};
    field top[] = {
        {.name = "id", .type.kind = TYPE_LONG, .required = true},
        {.name = "tags", .type.kind = TYPE_LIST, .children = &element, .child_count = 1},
        {.name = "place", .type.kind = TYPE_STRUCT, .children = place, .child_count = 2},
    };
    schema *s = schema_copy(&(schema){.root = {.children = top, .child_count = 3}}, mem);
    schema_assign_ids(s);
    error err;
    assert_int_equal(schema_finish(s, mem, &err).code, ST_OK);
    return s;
}

static void numbers_fields_and_levels(void **state) {
    (void)state;
    SCOPED(arena_release) arena mem = {0};
    const schema *s = sample_schema(&mem);
    const field *element = schema_find_path(s, "tags.element");
    assert_int_equal(element->id, 4);
    assert_int_equal(element->def_level, 3);
    assert_int_equal(element->rep_level, 1);
    assert_string_equal(schema_find_id(s, 6)->path, "place.zip");
    assert_int_equal(schema_find_id(s, 6)->def_level, 1);
    assert_int_equal(s->leaf_count, 4);
    assert_int_equal(s->highest_field_id, 6);
}

static void refuses_repeated_ids_and_names(void **state) {
    (void)state;
    SCOPED(arena_release) arena mem = {0};
    error err;
    schema *s = sample_schema(&mem);
    s->root.children[2].children[0].id = 1;
    assert_int_equal(schema_finish(s, &mem, &err).code, ST_INVALID);
    assert_string_equal(err.text, "id and place.city have the same id, 1");
    s = sample_schema(&mem);
    s->root.children[1].name = "id";
    assert_int_equal(schema_finish(s, &mem, &err).code, ST_INVALID);
}

static status_code finish_nested(size_t depth) {
    SCOPED(arena_release) arena mem = {0};
    field *chain = ARENA_ARRAY(&mem, field, depth + 1);
    for (size_t i = 0; i < depth; i++)
        chain[i] = (field){
            .name = "a", .type.kind = TYPE_STRUCT, .children = &chain[i + 1], .child_count = 1};
    chain[depth] = (field){.name = "a", .type.kind = TYPE_INT};
    schema s = {.root = {.children = chain, .child_count = 1}};
    schema_assign_ids(&s);
    error err;
    return schema_finish(&s, &mem, &err).code;
}

static void limits_nesting(void **state) {
    (void)state;
    assert_int_equal(finish_nested(SCHEMA_MAX_DEPTH), ST_OK);
    assert_int_equal(finish_nested(SCHEMA_MAX_DEPTH + 1), ST_LIMIT);
}

static void selects_fields_with_their_parents(void **state) {
    (void)state;
    SCOPED(arena_release) arena mem = {0};
    error err;
    const schema *all = sample_schema(&mem);
    const schema *some = NULL;
    assert_int_equal(schema_select(all, (int32_t[]){6, 2}, 2, &mem, &some, &err).code, ST_OK);
    assert_int_equal(some->leaf_count, 2);
    assert_string_equal(some->leaves[0]->path, "tags.element");
    assert_string_equal(some->leaves[1]->path, "place.zip");
    assert_int_equal(schema_select(all, (int32_t[]){9}, 1, &mem, &some, &err).code, ST_NOT_FOUND);
}

static void reads_back_type_names(void **state) {
    (void)state;
    SCOPED(arena_release) arena mem = {0};
    const char *good[] = {"timestamptz_ns", "decimal(38, 38)",     "fixed[3]",
                          "geometry",       "geometry(srid:3857)", "geography(OGC:CRS84, karney)"};
    const char *bad[] = {"",         "integer", "decimal(39, 0)", "decimal(2, 3)",     "decimal(2)",
                         "fixed[0]", "list",    "int(3)",         "geography(a, flat)"};
    error err;
    data_type type;
    for (size_t i = 0; i < COUNT_OF(good); i++) {
        assert_int_equal(type_parse(good[i], &mem, &type, &err).code, ST_OK);
        assert_string_equal(type_name(type, &mem), good[i]);
    }
    for (size_t i = 0; i < COUNT_OF(bad); i++)
        assert_int_equal(type_parse(bad[i], &mem, &type, &err).code, ST_INVALID);
}

static void orders_reals_as_iceberg_does(void **state) {
    (void)state;
    datum rising[] = {{.is_null = true}, {.real = -INFINITY}, {.real = -0.0},
                      {.real = 0.0},     {.real = INFINITY},  {.real = NAN}};
    for (size_t i = 0; i < COUNT_OF(rising); i++)
        for (size_t k = 0; k < COUNT_OF(rising); k++)
            assert_int_equal(datum_compare(TYPE_DOUBLE, rising[i], rising[k]), (i > k) - (i < k));
}

// Row n has n % 4 tags, and a place if n is odd.
static void append_row(batch *b, uint32_t n) {
    static const char *const words[] = {"a", "bb", "ccc"};
    column_append(&b->columns[0], 0, 0, (datum){.integer = n});
    if (n % 4 == 0)
        column_append(&b->columns[1], 0, 1, (datum){.is_null = true});
    for (uint32_t i = 0; i < n % 4; i++)
        column_append(&b->columns[1], i > 0, 3, (datum){.bytes = slice_text(words[(n + i) % 3])});
    column_append(&b->columns[2], 0, n % 2 * 2, (datum){.bytes = slice_text(words[n % 3])});
    column_append(&b->columns[3], 0, n % 2, (datum){.integer = -(int64_t)n});
    b->row_count++;
}

static void assert_holds_rows(batch *actual, const uint32_t *rows, size_t count) {
    SCOPED(batch_release) batch expected = {0};
    batch_init(&expected, actual->schema);
    for (size_t i = 0; i < count; i++)
        append_row(&expected, rows[i]);
    SCOPED(buffer_release) buffer left = {0};
    SCOPED(buffer_release) buffer right = {0};
    error err;
    assert_int_equal(rows_to_json_lines(actual, SIZE_MAX, &left, &err).code, ST_OK);
    assert_int_equal(rows_to_json_lines(&expected, SIZE_MAX, &right, &err).code, ST_OK);
    assert_string_equal(buffer_text(&left), buffer_text(&right));
    batch_clear(actual);
}

static void copies_rows_in_any_order(void **state) {
    (void)state;
    SCOPED(arena_release) arena mem = {0};
    SCOPED(batch_release) batch from = {0};
    SCOPED(batch_release) batch to = {0};
    batch_init(&from, sample_schema(&mem));
    batch_init(&to, from.schema);
    for (uint32_t n = 0; n < 1000; n++)
        append_row(&from, n);
    const uint32_t ascending[] = {0, 3, 4, 5, 700, 999};
    const uint32_t scattered[] = {999, 3, 3, 0, 514};
    batch_append_rows(&to, &from, ascending, COUNT_OF(ascending));
    assert_holds_rows(&to, ascending, COUNT_OF(ascending));
    batch_append_rows(&to, &from, scattered, COUNT_OF(scattered));
    assert_holds_rows(&to, scattered, COUNT_OF(scattered));
    batch_append_range(&to, &from, 997, 3);
    batch_append_range(&to, &from, 255, 2);
    assert_holds_rows(&to, (uint32_t[]){997, 998, 999, 255, 256}, 5);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(numbers_fields_and_levels),
        cmocka_unit_test(refuses_repeated_ids_and_names),
        cmocka_unit_test(limits_nesting),
        cmocka_unit_test(selects_fields_with_their_parents),
        cmocka_unit_test(reads_back_type_names),
        cmocka_unit_test(orders_reals_as_iceberg_does),
        cmocka_unit_test(copies_rows_in_any_order),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
