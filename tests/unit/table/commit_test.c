#include "table/commit.h"

#include "format/iceberg/name_mapping.h"
#include "support/check.h"
#include "support/memory_table.h"
#include "table/storage.h"

#include <inttypes.h>

#define ID_FIELD "{'id':1,'name':'id','type':'long','required':false}"
#define NOTE_FIELD "{'id':2,'name':'note','type':'string','required':false}"
#define DEFINITION(version)                                                                        \
    "{'schema':{'type':'struct','fields':[" ID_FIELD "]},"                                         \
    "'properties':{'format-version':'" #version "'}}"
#define TABLE(name, version)                                                                       \
    SCOPED(memory_table_close) memory_table *name = memory_table_open(DEFINITION(version))
#define ADD_NOTE_COLUMN                                                                            \
    "[{'action':'add-schema','schema':{'type':'struct','fields':[" ID_FIELD "," NOTE_FIELD "]}},"  \
    "{'action':'set-current-schema','schema-id':-1}]"

static const char *summary_of(memory_table *t, const char *key) {
    return doc_text_or(snapshot_summary(t->now.metadata->current_snapshot, &t->mem), key, "");
}

static void properties_and_rows_land_together(void **state) {
    (void)state;
    error err;
    TABLE(t, 2);
    memory_table_update(t, "[{'action':'set-properties','updates':{'old':'x'}}]");
    commit_request request = {
        .added = memory_table_write(t, "{'id':1}\n{'id':2}"),
        .properties = json_of("{'position':'7','old':null}", &t->mem),
        .summary = json_of("{'position':'7','total-records':'99'}", &t->mem),
    };
    assert_ok(memory_table_commit(t, &t->now, &request, &err));
    assert_int_equal(t->commit_count, 1);
    assert_string_equal(metadata_property(t->now.metadata, "position"), "7");
    assert_null(metadata_property(t->now.metadata, "old"));
    assert_string_equal(summary_of(t, "position"), "7");
    assert_string_equal(summary_of(t, "total-records"), "2");

    assert_ok(memory_table_commit(t, &t->now, &(commit_request){0}, &err));
    assert_int_equal(t->now.metadata->snapshots.len, 2);
    assert_string_equal(summary_of(t, "total-records"), "2");
    assert_string_equal(memory_table_rows(t), "{'id':1}\n{'id':2}\n");
}

static status require_no_snapshot(void *calls, const table_metadata *current, error *err) {
    ++*(int *)calls;
    return current->current_snapshot ? fail(err, ST_IN_USE, "the position has moved") : OK;
}

static void a_lost_race_is_retried_if_the_precondition_holds(void **state) {
    (void)state;
    error err;
    int calls = 0;
    TABLE(t, 2);
    loaded_table stale = t->now;
    commit_request request = {.added = memory_table_write(t, "{'id':2}"),
                              .precondition = require_no_snapshot,
                              .context = &calls};
    memory_table_append(t, "{'id':1}");
    assert_fails(memory_table_commit(t, &stale, &request, &err), ST_IN_USE, "has moved");
    assert_int_equal(calls, 2);

    request = (commit_request){.added = request.added, .max_attempts = 1};
    assert_fails(memory_table_commit(t, &stale, &request, &err), ST_CONFLICT, "1 attempts");
    assert_string_equal(memory_table_rows(t), "{'id':1}\n");
    request.max_attempts = 0;
    assert_ok(memory_table_commit(t, &stale, &request, &err));
    assert_string_equal(memory_table_rows(t), "{'id':1}\n{'id':2}\n");
}

static void a_base_whose_files_are_gone_is_only_stale(void **state) {
    (void)state;
    error err;
    TABLE(t, 2);
    memory_table_append(t, "{'id':1}");
    loaded_table stale = t->now;
    memory_table_append(t, "{'id':2}");
    object_name list;
    assert_ok(
        object_name_parse(stale.metadata->current_snapshot->manifest_list, &t->mem, &list, &err));
    assert_ok(object_delete(&t->store, list, &err));
    assert_ok(memory_table_commit(t, &stale, &(commit_request){0}, &err));
    assert_string_equal(memory_table_rows(t), "{'id':1}\n{'id':2}\n");

    assert_ok(
        object_name_parse(t->now.metadata->current_snapshot->manifest_list, &t->mem, &list, &err));
    assert_ok(object_delete(&t->store, list, &err));
    assert_fails(memory_table_commit(t, &stale, &(commit_request){0}, &err), ST_NOT_FOUND,
                 list.key);
}

static void another_schema_or_table_stops_it(void **state) {
    (void)state;
    error err;
    TABLE(t, 2);
    TABLE(other, 2);
    loaded_table stale = t->now;
    memory_table_update(t, ADD_NOTE_COLUMN);
    assert_fails(memory_table_commit(t, &stale, &(commit_request){0}, &err), ST_CONFLICT, "schema");
    assert_true(error_is(&err, "SchemaChanged"));
    assert_fails(memory_table_commit(other, &stale, &(commit_request){0}, &err), ST_CONFLICT, "");
    assert_true(error_is(&err, "TableReplaced"));
    assert_int_equal(t->now.metadata->snapshots.len + other->now.metadata->snapshots.len, 0);
}

static void append_another(memory_table *t) {
    memory_table_append(t, "{'id':9}");
}

static void an_unanswered_commit_lands_once(void **state) {
    (void)state;
    const struct {
        commit_fault fault;
        void (*meanwhile)(memory_table *t);
        const char *rows;
    } cases[] = {
        {FAULT_LOSE_REPLY, NULL, "{'id':1}\n"},
        {FAULT_LOSE_REQUEST, NULL, "{'id':1}\n"},
        {FAULT_DELAY, NULL, "{'id':1}\n"},
        {FAULT_LOSE_REPLY, append_another, "{'id':1}\n{'id':9}\n"},
        {FAULT_LOSE_REQUEST, append_another, "{'id':9}\n{'id':1}\n"},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        TABLE(t, 2);
        t->next_fault = cases[i].fault;
        t->after_fault = cases[i].meanwhile;
        memory_table_append(t, "{'id':1}");
        assert_string_equal(memory_table_rows(t), cases[i].rows);
    }
}

static void take_catalog_down(memory_table *t) {
    t->loads_fail = true;
}

static void append_and_expire(memory_table *t) {
    int64_t id = t->now.metadata->current_snapshot->id;
    append_another(t);
    memory_table_update(
        t,
        arena_format(&t->mem, "[{'action':'remove-snapshots','snapshot-ids':[%" PRId64 "]}]", id));
}

static void change_schema_meanwhile(memory_table *t) {
    memory_table_update(t, ADD_NOTE_COLUMN);
}

// It takes the attempt's sequence number, which does not stop a snapshot that has no parent.
static void commit_to_a_branch(memory_table *t) {
    memory_table_update(t, "[{'action':'add-snapshot','snapshot':{'snapshot-id':7,"
                           "'sequence-number':1,'timestamp-ms':4000000000000,"
                           "'manifest-list':'s3://b/list','summary':{'operation':'append'}}},"
                           "{'action':'set-snapshot-ref','ref-name':'audit','type':'branch',"
                           "'snapshot-id':7}]");
}

static void an_unanswered_commit_is_unknown_until_main_moves(void **state) {
    (void)state;
    error err;
    TABLE(t, 2);
    commit_request request = {.added = memory_table_write(t, "{'id':1}"), .max_attempts = 1};
    t->next_fault = FAULT_DELAY;
    t->after_fault = commit_to_a_branch;
    assert_fails(memory_table_commit(t, &t->now, &request, &err), ST_UNKNOWN_OUTCOME, "");

    memory_table_append(t, "{'id':2}"); // The delayed commit arrives first, and is accepted.
    assert_string_equal(memory_table_rows(t), "{'id':1}\n{'id':2}\n");
}

static void what_cannot_be_known_stays_unknown(void **state) {
    (void)state;
    error err;
    const struct {
        commit_fault fault;
        void (*meanwhile)(memory_table *t);
        const char *cause;
    } cases[] = {
        {FAULT_LOSE_REPLY, take_catalog_down, "catalog is down"},
        {FAULT_LOSE_REPLY, append_and_expire, "has expired"},
        {FAULT_DELAY, change_schema_meanwhile, "schema"},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        TABLE(t, 2);
        t->next_fault = cases[i].fault;
        t->after_fault = cases[i].meanwhile;
        assert_fails(memory_table_commit(t, &t->now, &(commit_request){0}, &err),
                     ST_UNKNOWN_OUTCOME, cases[i].cause);
    }
}

static void the_same_snapshot_id_commits_once(void **state) {
    (void)state;
    error err;
    TABLE(t, 2);
    loaded_table base = t->now;
    commit_request request = {.added = memory_table_write(t, "{'id':1}"),
                              .snapshot_id = snapshot_id_new()};
    t->next_fault = FAULT_LOSE_REPLY;
    t->after_fault = take_catalog_down;
    assert_fails(memory_table_commit(t, &base, &request, &err), ST_UNKNOWN_OUTCOME, "");
    t->loads_fail = false;
    assert_ok(memory_table_commit(t, &base, &request, &err));
    assert_string_equal(memory_table_rows(t), "{'id':1}\n");
}

static void a_new_schema_comes_with_the_snapshot(void **state) {
    (void)state;
    error err;
    TABLE(t, 2);
    memory_table_append(t, "{'id':1}");
    const schema *original = t->now.metadata->schema;
    commit_request request = {0};
    assert_ok(schema_from_json(
        json_of("{'type':'struct','fields':[" ID_FIELD "," NOTE_FIELD "]}", &t->mem), &t->mem,
        &request.new_schema, &err));
    assert_ok(memory_table_commit(t, &t->now, &request, &err));
    assert_int_equal(t->now.metadata->schema->id, 1);
    assert_int_equal(t->now.metadata->current_snapshot->schema_id, 1);
    assert_string_equal(memory_table_rows(t), "{'id':1,'note':null}\n");

    assert_ok(memory_table_commit(t, &t->now, &(commit_request){.new_schema = original}, &err));
    assert_int_equal(t->now.metadata->schema->id, 0);
    assert_int_equal(t->now.metadata->current_snapshot->schema_id, 0);
}

static void a_new_schema_extends_the_name_mapping(void **state) {
    (void)state;
    error err;
    TABLE(t, 2);
    const json_t *before =
        json_of("[{'field-id':1,'names':['old','id']},{'field-id':9,'names':['note']}]", &t->mem);
    json_t *properties = json_of("{}", &t->mem);
    doc_set_text(properties, NAME_MAPPING_PROPERTY, doc_dump(&t->mem, before));
    assert_ok(memory_table_commit(t, &t->now, &(commit_request){.properties = properties}, &err));

    commit_request request = {0};
    const json_t *wider = json_of("{'type':'struct','fields':[" ID_FIELD "," NOTE_FIELD ","
                                  "{'id':3,'name':'tags','required':false,'type':{'type':'list',"
                                  "'element-id':4,'element':'int','element-required':false}}]}",
                                  &t->mem);
    assert_ok(schema_from_json(wider, &t->mem, &request.new_schema, &err));
    assert_ok(memory_table_commit(t, &t->now, &request, &err));
    const json_t *after =
        json_of("[{'field-id':1,'names':['old','id']},{'field-id':9,'names':[]},"
                "{'field-id':2,'names':['note']},"
                "{'field-id':3,'names':['tags'],'fields':[{'field-id':4,'names':['element']}]}]",
                &t->mem);
    assert_string_equal(metadata_property(t->now.metadata, NAME_MAPPING_PROPERTY),
                        doc_dump(&t->mem, after));
}

static void a_replace_leaves_only_its_own_rows(void **state) {
    (void)state;
    error err;
    TABLE(t, 2);
    memory_table_append(t, "{'id':1}\n{'id':2}");
    loaded_table stale = t->now;
    commit_request request = {COMMIT_REPLACE, memory_table_write(t, "{'id':4}")};
    memory_table_append(t, "{'id':3}");
    assert_ok(memory_table_commit(t, &stale, &request, &err));
    assert_string_equal(memory_table_rows(t), "{'id':4}\n");
    assert_string_equal(summary_of(t, "deleted-records"), "3");
    assert_string_equal(summary_of(t, "total-records"), "1");
}

static size_t manifest_count(memory_table *t) {
    error err;
    SCOPED(arena_release) arena mem = {0};
    manifest_file_vec manifests = {0};
    assert_ok(
        storage_list_manifests(&t->now, t->now.metadata->current_snapshot, &mem, &manifests, &err));
    return manifests.len;
}

static void merging_keeps_lists_short_and_row_ids_still(void **state) {
    (void)state;
    enum { COMMITS = 200, MOST_IN_THREE_TIERS = 3 * 8 };
    error err;
    TABLE(t, 3);
    const char *before = "";
    for (int i = 0; i < COMMITS; i++) {
        memory_table_append(t, arena_format(&t->mem, "{'id':%d}", i));
        assert_in_range(manifest_count(t), 1, MOST_IN_THREE_TIERS);
        if (i % 33 != 1)
            continue;
        const char *after = NULL;
        assert_ok(memory_table_scan(t, &(scan_options){.with_lineage = true}, &after, &err));
        assert_true(text_starts_with(after, before));
        assert_null(strstr(after, "null"));
        before = after;
    }
    assert_string_equal(summary_of(t, "total-data-files"), "200");
}

static void an_upgrade_gives_old_rows_ids(void **state) {
    (void)state;
    error err;
    const char *rows = NULL;
    TABLE(t, 2);
    memory_table_append(t, "{'id':1}\n{'id':2}");
    memory_table_update(t, "[{'action':'upgrade-format-version','format-version':3}]");
    memory_table_append(t, "{'id':3}");
    assert_ok(memory_table_scan(t, &(scan_options){.with_lineage = true}, &rows, &err));
    assert_string_equal(rows, "{'id':1,'_row_id':1,'_last_updated_sequence_number':1}\n"
                              "{'id':2,'_row_id':2,'_last_updated_sequence_number':1}\n"
                              "{'id':3,'_row_id':0,'_last_updated_sequence_number':2}\n");
    assert_int_equal(t->now.metadata->next_row_id, 3);
}

static void a_rewrite_needs_its_inputs(void **state) {
    (void)state;
    error err;
    TABLE(t, 2);
    memory_table_append(t, "{'id':1}");
    memory_table_append(t, "{'id':2}");
    loaded_table planned = t->now;
    SCOPED(scan_plan_close) scan_plan *plan = NULL;
    assert_ok(scan_plan_open(&planned, planned.metadata->current_snapshot, &plan, &err));
    commit_request request = {COMMIT_REWRITE, memory_table_write(t, "{'id':1}\n{'id':2}"),
                              .planned_sequence_number = 2};
    for (int i = 0; i < 2; i++) {
        scan_task task;
        bool found = false;
        assert_ok(scan_plan_next(plan, &t->mem, &task, &found, &err));
        VEC_PUSH_IN(&t->mem, &request.inputs, task);
    }
    memory_table_append(t, "{'id':3}");
    assert_ok(memory_table_commit(t, &planned, &request, &err));
    assert_string_equal(memory_table_rows(t), "{'id':3}\n{'id':1}\n{'id':2}\n");
    assert_string_equal(summary_of(t, "total-data-files"), "2");

    assert_fails(memory_table_commit(t, &planned, &request, &err), ST_CONFLICT, "left the table");
    assert_true(error_is(&err, "InputsChanged"));
}

static void version_1_is_not_written(void **state) {
    (void)state;
    error err;
    TABLE(t, 1);
    assert_fails(memory_table_commit(t, &t->now, &(commit_request){0}, &err), ST_UNSUPPORTED,
                 "format-version");
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(properties_and_rows_land_together),
        cmocka_unit_test(a_lost_race_is_retried_if_the_precondition_holds),
        cmocka_unit_test(a_base_whose_files_are_gone_is_only_stale),
        cmocka_unit_test(another_schema_or_table_stops_it),
        cmocka_unit_test(an_unanswered_commit_lands_once),
        cmocka_unit_test(an_unanswered_commit_is_unknown_until_main_moves),
        cmocka_unit_test(what_cannot_be_known_stays_unknown),
        cmocka_unit_test(the_same_snapshot_id_commits_once),
        cmocka_unit_test(a_new_schema_comes_with_the_snapshot),
        cmocka_unit_test(a_new_schema_extends_the_name_mapping),
        cmocka_unit_test(a_replace_leaves_only_its_own_rows),
        cmocka_unit_test(merging_keeps_lists_short_and_row_ids_still),
        cmocka_unit_test(an_upgrade_gives_old_rows_ids),
        cmocka_unit_test(a_rewrite_needs_its_inputs),
        cmocka_unit_test(version_1_is_not_written),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
