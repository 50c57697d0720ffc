#include "cli/assembly.h"

#include <stdio.h>

static const char *const type_names[] = {
    [SHAPE_STRING] = "string", [SHAPE_INT] = "integer",         [SHAPE_REAL] = "real",
    [SHAPE_BOOL] = "boolean",  [SHAPE_TIMESTAMP] = "timestamp", [SHAPE_BLOB] = "blob",
    [SHAPE_STRUCT] = "struct", [SHAPE_LIST] = "list",           [SHAPE_MAP] = "map",
    [SHAPE_ANY] = "any",
};

static void describe_rule(json_t *out, const shape *rule) {
    doc_set_text(out, "type", type_names[rule->type]);
    doc_set_bool(out, "required", rule->required);
    doc_set_int(out, "min", rule->min);
    json_t *choices = rule->choices ? doc_set_array(out, "choices") : NULL;
    for (size_t i = 0; choices && rule->choices[i]; i++)
        doc_append(choices, json_string(rule->choices[i]));
    if (rule->item)
        describe_rule(doc_set_object(out, "item"), rule->item);
    json_t *members = rule->members ? doc_set_object(out, "members") : NULL;
    for (const shape *member = rule->members; member && member->name; member++)
        describe_rule(doc_set_object(members, member->name), member);
}

static void describe_operation(json_t *out, const api_operation *row) {
    doc_set_text(out, "name", row->name);
    doc_set_text(out, "action", row->action);
    doc_set_text(out, "method", row->method);
    doc_set_text(out, "path", row->path);
    doc_set_text(out, "header", row->header);
    doc_set_bool(out, "public", row->is_public);
    doc_set_bool(out, "streams_body", row->streams_body);
    doc_set_text(out, "unsupported", row->unsupported);
    doc_set_text(out, "note", row->note);
    describe_rule(doc_set_object(out, "input"),
                  &(shape){.type = SHAPE_STRUCT, .members = row->input});
    json_t *refused = doc_set_object(out, "unsupported_members");
    for (const shape *member = row->input; member && member->name; member++)
        doc_set_text(refused, member->name, member->unsupported);
}

static void describe_api(json_t *out, const api_service *api) {
    doc_set_text(out, "title", api->title);
    doc_set_text(out, "signing_name", api->signing_names[0]);
    doc_set_text(out, "target_prefix", api->target_prefix);
    doc_set_text(out, "path_prefix", api->path_prefix);
    doc_set_text(out, "xml_namespace", api->xml_namespace);
    json_t *operations = doc_set_array(out, "operations");
    for (const api_operation *const *table = api->operations; *table; table++) {
        for (const api_operation *row = *table; row->name; row++)
            describe_operation(doc_append_object(operations), row);
    }
}

static status run_operations(invocation *in, error *err) {
    (void)err;
    json_t *listing = doc_keep(&in->mem, json_array());
    api_vec apis = assembly_apis(&in->mem);
    VEC_EACH (api, &apis)
        describe_api(doc_append_object(listing), *api);
    puts(doc_dump(&in->mem, listing));
    return OK;
}

const command operations_command = {
    .name = "operations",
    .summary = "Print every API operation that the server knows, as JSON",
    .examples = "calve operations | jq -r '.[].operations[] | select(.unsupported) | .name'",
    .run = run_operations,
};
