// A form of the query protocol, decoded and checked against rules with every kind of member.
#include "fuzz.h"

#include "api/core/query_protocol.h"

static const shape point = {
    .type = SHAPE_STRUCT,
    .members =
        (const shape[]){
            {"Value", SHAPE_REAL},
            {"Time", SHAPE_TIMESTAMP},
            {"Names", SHAPE_LIST, .item = &(const shape){.type = SHAPE_STRING, .max = 8}},
            {0},
        },
};

static const shape rules[] = {
    {"Name", SHAPE_STRING, .min = 1, .max = 64},
    {"Unit", SHAPE_STRING, .choices = TEXTS("Seconds", "Bytes")},
    {"Count", SHAPE_INT, .min = -5, .max = 1000},
    {"Flag", SHAPE_BOOL},
    {"Data", SHAPE_BLOB, .max = 16},
    {"Points", SHAPE_LIST, .max = 5, .item = &point},
    {0},
};

// The protocol's other steps mention these, which would bring the whole server in.
status api_find_named(api_call *call, const char *name, error *err) {
    (void)call;
    return fail(err, ST_NOT_FOUND, "there is no %s", name);
}

void api_respond(api_call *call, const char *content_type, buffer *body) {
    (void)call;
    (void)content_type;
    buffer_release(body);
}

json_t *rfc3339_time(int64_t epoch_ms) {
    return json_integer(epoch_ms);
}

status fuzz_one(slice input, arena *mem, error *err) {
    api_operation operation = {.name = "Fuzz", .input = rules};
    api_call call = {.mem = mem, .operation = &operation, .input = doc_keep(mem, json_object())};
    TRY(http_parse_query(input, mem, &call.query, err));
    TRY(query_protocol.decode(&call, err));
    SCOPED(shape_checker_close) shape_checker *checker = shape_checker_open();
    return shape_check(checker, rules, call.input, true, err);
}
