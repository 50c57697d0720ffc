// A byte of switches, then a record or a file, for a table with every kind of column.
#include "fuzz.h"

#include "format/iceberg/schema_json.h"
#include "format/json/infer.h"

enum { AS_FILE = 1, STRICT = 2, EVOLVING = 4, INFERRED = 8 };

#define COLUMN(id, name, type)                                                                     \
    "{\"id\":" #id ",\"name\":\"" name "\",\"required\":false,\"type\":" type "}"
#define SCALAR(id, name, type) COLUMN(id, name, "\"" type "\"") ","
#define STRUCT_OF(columns) "{\"type\":\"struct\",\"fields\":[" columns "]}"
#define LIST_OF(id, type)                                                                          \
    "{\"type\":\"list\",\"element-id\":" #id ",\"element-required\":false,\"element\":" type "}"

// clang-format off
static const char every_type[] = STRUCT_OF(
    SCALAR(1, "b", "boolean") SCALAR(2, "i", "int") SCALAR(3, "l", "long")
    SCALAR(4, "f", "float") SCALAR(5, "d", "double") SCALAR(6, "dec", "decimal(20,4)")
    SCALAR(7, "day", "date") SCALAR(8, "t", "time") SCALAR(9, "ts", "timestamp")
    SCALAR(10, "tz", "timestamptz") SCALAR(11, "ns", "timestamptz_ns") SCALAR(12, "s", "string")
    SCALAR(13, "u", "uuid") SCALAR(14, "fix", "fixed[3]") SCALAR(15, "bin", "binary")
    SCALAR(16, "v", "variant")
    COLUMN(17, "items", LIST_OF(18, STRUCT_OF(
        "{\"id\":19,\"name\":\"id\",\"required\":true,\"type\":\"long\"},"
        COLUMN(20, "tags", LIST_OF(21, "\"string\""))))) ","
    COLUMN(22, "m", "{\"type\":\"map\",\"key-id\":23,\"key\":\"string\",\"value-id\":24,"
                    "\"value-required\":false,\"value\":\"double\"}"));
// clang-format on

static status shred_inferred(slice record, arena *mem, error *err) {
    SCOPED(inferrer_close) inferrer *observer = inferrer_open(NULL, NULL);
    inferrer_add_record(observer, record);
    inferred_growth growth;
    TRY(inferrer_finish(observer, 0, mem, &growth, err));
    shred_options options = {&growth.rules, .evolving = true};
    return growth.schema ? fuzz_shred(growth.schema, &options, record, false, err) : OK;
}

// Parsed once, since parsing would take most of each run.
static const schema *table_schema(void) {
    static arena mem;
    static const schema *parsed;
    if (!parsed) {
        error err;
        json_t *document;
        INVARIANT(succeeded(doc_parse(slice_text(every_type), &mem, &document, &err)));
        INVARIANT(succeeded(schema_from_json(document, &mem, &parsed, &err)));
    }
    return parsed;
}

status fuzz_one(slice input, arena *mem, error *err) {
    uint8_t switches = fuzz_take_byte(&input);
    if (switches & INFERRED)
        return shred_inferred(input, mem, err);
    shred_options options = {.strict_aws = switches & STRICT, .evolving = switches & EVOLVING};
    return fuzz_shred(table_schema(), &options, input, switches & AS_FILE, err);
}
