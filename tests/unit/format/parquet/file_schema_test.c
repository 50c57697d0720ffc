// The older spellings of lists and maps, which today's libraries read but will not write.
#include "format/parquet/file_schema.h"

#include <setjmp.h>

#include <cmocka.h>

#define ROOT {.name = "root", .child_count = 1}
#define GROUP(how, called, count, note)                                                            \
    {.name = (called), .repetition = REPETITION_##how, .child_count = (count), .logical = (note)}
#define LIST GROUP(OPTIONAL, "a", 1, LOGICAL_LIST)
#define INT(how, called)                                                                           \
    {.name = (called), .repetition = REPETITION_##how, .is_leaf = true, .physical = PHYSICAL_INT32}

// Each leaf is described by its path, and its definition and repetition levels.
static const struct {
    const char *leaves;
    schema_element elements[6];
} cases[] = {
    {"a.element 3 1;", {ROOT, LIST, GROUP(REPEATED, "bag", 1, 0), INT(OPTIONAL, "item")}},
    {"a.element 2 1;", {ROOT, LIST, INT(REPEATED, "item")}},
    {"a.element 1 1;", {ROOT, INT(REPEATED, "a")}},
    {"a.element.x 2 1;", {ROOT, GROUP(REPEATED, "a", 1, 0), INT(OPTIONAL, "x")}},
    {"a.element.x 2 1;", {ROOT, LIST, GROUP(REPEATED, "array", 1, 0), INT(REQUIRED, "x")}},
    {"a.element.x 2 1;", {ROOT, LIST, GROUP(REPEATED, "a_tuple", 1, 0), INT(REQUIRED, "x")}},
    {"a.element.x 2 1;a.element.y 3 1;",
     {ROOT, LIST, GROUP(REPEATED, "list", 2, 0), INT(REQUIRED, "x"), INT(OPTIONAL, "y")}},
    {"a.element.element 3 2;",
     {ROOT, LIST, GROUP(REPEATED, "array", 1, LOGICAL_LIST), INT(REPEATED, "array")}},
    {"a.key 2 1;a.value 3 1;",
     {ROOT, GROUP(OPTIONAL, "a", 1, LOGICAL_MAP), GROUP(REPEATED, "map", 2, LOGICAL_MAP),
      INT(REQUIRED, "k"), INT(OPTIONAL, "v")}},
    {"a.element 2 1;",
     {ROOT, GROUP(OPTIONAL, "a", 1, LOGICAL_MAP), GROUP(REPEATED, "map", 1, 0),
      INT(REQUIRED, "k")}},
    {"the list or map \"a\" is malformed", {ROOT, LIST, INT(OPTIONAL, "item")}},
    {"its schema is malformed at \"a\"", {ROOT, GROUP(OPTIONAL, "a", 2, 0), INT(OPTIONAL, "x")}},
};

static const char *describe(const schema_element *elements, arena *mem) {
    parquet_footer footer = {.elements = elements};
    while (elements[footer.element_count].name)
        footer.element_count++;
    error err;
    file_schema stored;
    const schema *s = NULL;
    if (failed(file_schema_build(&footer, mem, &stored, &err)) ||
        failed(file_schema_to_iceberg(&stored, mem, &s, &err)))
        return arena_copy_text(mem, err.text);
    assert_int_equal(file_field_first_leaf(&stored.root)->def_level, s->leaves[0]->def_level);
    const char *text = "";
    for (size_t i = 0; i < s->leaf_count; i++)
        text = arena_format(mem, "%s%s %d %d;", text, s->leaves[i]->path, s->leaves[i]->def_level,
                            s->leaves[i]->rep_level);
    return text;
}

static void reads_every_spelling(void **state) {
    (void)state;
    SCOPED(arena_release) arena mem = {0};
    for (size_t i = 0; i < COUNT_OF(cases); i++)
        assert_string_equal(describe(cases[i].elements, &mem), cases[i].leaves);
}

int main(void) {
    const struct CMUnitTest tests[] = {cmocka_unit_test(reads_every_spelling)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
