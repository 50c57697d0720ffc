// CreateTable's "metadata", which is close to Iceberg's own JSON but not the same.
#include "api/s3tables/operations.h"

static const shape flat_field_members[] = {
    {"id", SHAPE_INT},
    {"name", SHAPE_STRING, .required = true},
    {"type", SHAPE_STRING, .required = true},
    {"required", SHAPE_BOOL},
    {0},
};

static const shape flat_schema_members[] = {
    {"fields", SHAPE_LIST, .required = true,
     .item = &(const shape){.type = SHAPE_STRUCT, .members = flat_field_members}},
    {0},
};

static const shape iceberg_members[] = {
    {"schema", SHAPE_STRUCT, .members = flat_schema_members},
    {0},
};

const shape table_metadata_members[] = {
    {"iceberg", SHAPE_STRUCT, .members = iceberg_members},
    {0},
};

// What follows the parenthesis may be the name of a reference system, whose case is its own.
static const char *iceberg_type(const char *given, arena *mem) {
    size_t word_length = strcspn(given, "(");
    return arena_format(mem, "%s%s", arena_lower(mem, slice_of(given, word_length)),
                        given + word_length);
}

static json_t *schema_from_flat(const json_t *flat, arena *mem) {
    json_t *out = json_pack("{ss}", "type", "struct");
    json_t *fields = doc_set_array(out, "fields");
    const json_t *given_fields = doc_get(flat, "fields");
    for (size_t i = 0; i < json_array_size(given_fields); i++) {
        const json_t *given = json_array_get(given_fields, i);
        json_t *item = doc_append_object(fields);
        doc_set_int(item, "id", doc_int(given, "id", (int64_t)i + 1));
        doc_set_text(item, "name", doc_text(given, "name"));
        doc_set_bool(item, "required", doc_bool(given, "required", false));
        doc_set_text(item, "type", iceberg_type(doc_text_or(given, "type", ""), mem));
    }
    return out;
}

status table_definition_from_input(const json_t *metadata, arena *mem, const json_t **out,
                                   error *err) {
    const json_t *iceberg = doc_get(metadata, "iceberg");
    const json_t *flat = doc_get(iceberg, "schema");
    json_t *nested = doc_get(iceberg, "schemaV2");
    if (!flat == !nested)
        return fail(err, ST_INVALID,
                    "The specified metadata is not valid: give either schema or schemaV2.");
    json_t *request = doc_keep(mem, json_object());
    doc_set(request, "schema", flat ? schema_from_flat(flat, mem) : json_incref(nested));
    doc_set(request, "partition-spec", json_incref(doc_get(iceberg, "partitionSpec")));
    doc_set(request, "write-order", json_incref(doc_get(iceberg, "writeOrder")));
    doc_set(request, "properties", json_incref(doc_get(iceberg, "properties")));
    *out = request;
    return OK;
}
