#include "format/avro/schema.h"

#include "base/map.h"
#include "base/stored_document.h"
#include "base/utf8.h"

enum { MAX_NESTING = 32, MAX_EXPANDED_TYPES = 1024 };

static const char *const kind_names[] = {"null",   "boolean", "int",    "long",  "float",
                                         "double", "bytes",   "string", "fixed", "enum",
                                         "record", "array",   "map",    NULL};

typedef struct {
    arena *mem;
    map named; // The finished named types, by their names without a namespace.
    int depth;
} parser;

static status parse_type(parser *p, const json_t *json, const avro_type **out, error *err);

static slice simple_name(const char *name) {
    const char *dot = strrchr(name, '.');
    return slice_text(dot ? dot + 1 : name);
}

static avro_type *new_type(parser *p, avro_kind kind) {
    avro_type *type = ARENA_NEW(p->mem, avro_type);
    *type = (avro_type){.kind = kind, .expanded_count = 1, .may_be_empty = kind == AVRO_NULL};
    return type;
}

static status parse_name(parser *p, const char *name, const avro_type **out, error *err) {
    int kind = text_index(kind_names, name);
    if (kind >= 0 && kind <= AVRO_STRING)
        *out = new_type(p, (avro_kind)kind);
    else
        *out = map_get(&p->named, simple_name(name));
    if (!*out)
        return fail(err, ST_CORRUPT, "the type '%s' is not defined before its use", name);
    return OK;
}

// Reads a record's fields or a union's branches.
static status parse_members(parser *p, const json_t *list, avro_type *type, error *err) {
    if (!json_is_array(list))
        return fail(err, ST_CORRUPT, "a record has no list of fields");
    bool is_record = type->kind == AVRO_RECORD;
    type->member_count = json_array_size(list);
    type->members = ARENA_ARRAY(p->mem, avro_member, type->member_count);
    type->may_be_empty = is_record;
    for (size_t i = 0; i < type->member_count; i++) {
        const json_t *json = json_array_get(list, i);
        avro_member *member = &type->members[i];
        int64_t id = doc_int(json, "field-id", AVRO_NO_FIELD_ID);
        member->field_id = id >= 0 && id <= INT32_MAX ? (int32_t)id : AVRO_NO_FIELD_ID;
        TRY(parse_type(p, is_record ? doc_get(json, "type") : json, &member->type, err));
        if (!is_record && member->type->kind == AVRO_UNION)
            return fail(err, ST_CORRUPT, "a union holds a union");
        type->expanded_count += member->type->expanded_count;
        type->may_be_empty = type->may_be_empty && member->type->may_be_empty;
    }
    return OK;
}

static status parse_items(parser *p, const json_t *json, avro_type *type, error *err) {
    TRY(parse_type(p, doc_get(json, type->kind == AVRO_MAP ? "values" : "items"), &type->items,
                   err));
    if (type->kind == AVRO_ARRAY && type->items->may_be_empty)
        return fail(err, ST_CORRUPT, "an array's items take no space");
    type->expanded_count += type->items->expanded_count;
    return OK;
}

static status parse_size(const json_t *json, avro_type *type, error *err) {
    int64_t size = doc_int(json, "size", -1);
    if (size < 0 || size > INT32_MAX)
        return fail(err, ST_CORRUPT, "a fixed type has no valid size");
    type->fixed_bytes = (size_t)size;
    type->may_be_empty = size == 0;
    return OK;
}

static status parse_object(parser *p, const json_t *json, const avro_type **out, error *err) {
    int kind = text_index(kind_names, doc_text_or(json, "type", ""));
    if (kind <= AVRO_STRING)
        return parse_type(p, doc_get(json, "type"), out, err);

    avro_type *type = new_type(p, (avro_kind)kind);
    if (kind == AVRO_RECORD)
        TRY(parse_members(p, doc_get(json, "fields"), type, err));
    else if (kind == AVRO_ARRAY || kind == AVRO_MAP)
        TRY(parse_items(p, json, type, err));
    else if (kind == AVRO_FIXED)
        TRY(parse_size(json, type, err));

    const char *name = doc_text(json, "name");
    if (name)
        map_put(&p->named, simple_name(name), type);
    *out = type;
    return OK;
}

static status parse_type(parser *p, const json_t *json, const avro_type **out, error *err) {
    if (json_is_string(json))
        return parse_name(p, json_string_value(json), out, err);
    if (++p->depth > MAX_NESTING)
        return fail(err, ST_CORRUPT, "types nest more than %d deep", MAX_NESTING);
    if (json_is_object(json)) {
        TRY(parse_object(p, json, out, err));
    } else if (json_is_array(json)) {
        avro_type *choice = new_type(p, AVRO_UNION);
        TRY(parse_members(p, json, choice, err));
        *out = choice;
    } else {
        return fail(err, ST_CORRUPT, "a type is missing");
    }
    p->depth--;
    if ((*out)->expanded_count > MAX_EXPANDED_TYPES)
        return fail(err, ST_CORRUPT, "it has more than %d types", MAX_EXPANDED_TYPES);
    return OK;
}

status avro_schema_parse(slice json, arena *mem, const avro_type **out, error *err) {
    SCOPED(arena_release) arena scratch = {0};
    json_t *document = NULL;
    parser p = {.mem = mem};
    status result = stored_parse(json, &scratch, &document, err);
    if (succeeded(result))
        result = parse_type(&p, document, out, err);
    map_release(&p.named);
    if (failed(result))
        return fail(err, ST_CORRUPT, "bad Avro schema: %s", err->text);
    return OK;
}

const char *avro_safe_name(const char *name, arena *mem) {
    SCOPED(buffer_release) buffer safe = {0};
    slice rest = slice_text(name);
    if (!rest.len || ascii_is_digit(rest.ptr[0]))
        buffer_append_byte(&safe, '_');
    while (rest.len) {
        uint32_t code_point = rest.ptr[0];
        size_t length = utf8_decode(rest, &code_point);
        if (ascii_is_alnum(rest.ptr[0]) || rest.ptr[0] == '_')
            buffer_append_byte(&safe, rest.ptr[0]);
        else
            buffer_format(&safe, "_x%X", code_point);
        rest = slice_drop(rest, length ? length : 1);
    }
    return arena_text(mem, buffer_view(&safe));
}
