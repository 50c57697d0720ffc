#include "format/iceberg/schema_json.h"

#include "format/iceberg/members.h"

// Where a list or a map keeps the parts of one of its children.
typedef struct {
    const char *name; // Of the child, and of the member that holds its type.
    const char *id_key;
    const char *required_key; // Null if the child is always required.
} child_keys;

static const child_keys list_keys[] = {{"element", "element-id", "element-required"}};
static const child_keys map_keys[] = {{"key", "key-id"}, {"value", "value-id", "value-required"}};

typedef struct {
    int depth;
    size_t path_bytes;
} place;

static place inside(place at, const field *f) {
    return (place){at.depth + 1, at.path_bytes + (at.depth > 0) + strlen(f->name)};
}

static status read_type(const json_t *from, place at, arena *mem, field *into, error *err);

static status read_required(const json_t *from, const char *key, bool *out, error *err) {
    const json_t *value = doc_get(from, key);
    if (!json_is_boolean(value))
        return fail(err, ST_INVALID, "\"%s\" must be true or false", key);
    *out = json_is_true(value);
    return OK;
}

static status read_default(const json_t *from, const char *key, const field *f, arena *mem,
                           const datum **out, error *err) {
    const json_t *given = doc_get(from, key);
    if (!given)
        return OK;
    if (f->type.kind == TYPE_LIST || f->type.kind == TYPE_MAP)
        return fail(err, ST_UNSUPPORTED, "defaults for lists and maps are not supported");
    datum *value = ARENA_NEW(mem, datum);
    *out = value;
    if (f->type.kind != TYPE_STRUCT)
        return value_from_json(given, f->type, mem, value, err);
    if (!json_is_object(given) || json_object_size(given) > 0)
        return fail(err, ST_INVALID, "a struct's \"%s\" must be {} or null", key);
    return OK;
}

static status read_field_details(const json_t *from, place at, arena *mem, field *f, error *err) {
    TRY(member_id(from, "id", &f->id, err));
    TRY(read_required(from, "required", &f->required, err));
    TRY(optional_text(from, "doc", &f->doc, err));
    f->doc = arena_copy_text(mem, f->doc);
    TRY(read_type(doc_get(from, "type"), inside(at, f), mem, f, err));
    TRY(read_default(from, "initial-default", f, mem, &f->initial_default, err));
    return read_default(from, "write-default", f, mem, &f->write_default, err);
}

static status read_struct(const json_t *from, place at, arena *mem, field *into, error *err) {
    json_t *fields;
    TRY(doc_need_array(from, "fields", &fields, err));
    if (json_array_size(fields) > SCHEMA_MAX_LEAVES)
        return fail(err, ST_LIMIT, "the schema has more than %d columns", SCHEMA_MAX_LEAVES);
    into->type.kind = TYPE_STRUCT;
    into->child_count = json_array_size(fields);
    into->children = ARENA_ARRAY(mem, field, into->child_count);
    for (size_t i = 0; i < into->child_count; i++) {
        const json_t *given = json_array_get(fields, i);
        field *child = &into->children[i];
        TRY_IN(doc_need_text(given, "name", &child->name, err), err, "field %zu", i + 1);
        child->name = arena_copy_text(mem, child->name);
        TRY_IN(read_field_details(given, at, mem, child, err), err, "field %.40s", child->name);
    }
    return OK;
}

static status read_collection(const json_t *from, type_kind kind, place at, arena *mem, field *into,
                              error *err) {
    const child_keys *keys = kind == TYPE_LIST ? list_keys : map_keys;
    into->type.kind = kind;
    into->child_count = kind == TYPE_LIST ? COUNT_OF(list_keys) : COUNT_OF(map_keys);
    into->children = ARENA_ARRAY(mem, field, into->child_count);
    for (size_t i = 0; i < into->child_count; i++) {
        field *child = &into->children[i];
        *child = (field){.name = keys[i].name, .required = true};
        TRY(member_id(from, keys[i].id_key, &child->id, err));
        if (keys[i].required_key)
            TRY(read_required(from, keys[i].required_key, &child->required, err));
        TRY(read_type(doc_get(from, keys[i].name), inside(at, child), mem, child, err));
    }
    return OK;
}

static status read_type(const json_t *from, place at, arena *mem, field *into, error *err) {
    if (at.path_bytes > SCHEMA_MAX_PATH_BYTES)
        return fail(err, ST_LIMIT, "its full name is longer than %d bytes", SCHEMA_MAX_PATH_BYTES);
    const char *name = json_string_value(from);
    if (text_equal(name, "variant")) {
        into->type.kind = TYPE_VARIANT;
        return OK;
    }
    if (name)
        return type_parse(name, mem, &into->type, err);
    if (at.depth > SCHEMA_MAX_DEPTH)
        return fail(err, ST_LIMIT, "the schema nests more than %d deep", SCHEMA_MAX_DEPTH);
    name = doc_text(from, "type");
    if (text_equal(name, "struct"))
        return read_struct(from, at, mem, into, err);
    if (text_equal(name, "list"))
        return read_collection(from, TYPE_LIST, at, mem, into, err);
    if (text_equal(name, "map"))
        return read_collection(from, TYPE_MAP, at, mem, into, err);
    return fail(err, ST_INVALID, "a type must be a primitive's name, a struct, a list or a map");
}

static bool can_identify_rows(const field *f) {
    if (type_is_nested(f->type.kind) || f->type.kind == TYPE_FLOAT || f->type.kind == TYPE_DOUBLE)
        return false;
    return f->def_level == 0;
}

static status read_identifiers(const json_t *from, arena *mem, schema *s, error *err) {
    json_t *given = NULL;
    TRY(optional_array(from, "identifier-field-ids", &given, err));
    int32_t *ids = ARENA_ARRAY(mem, int32_t, json_array_size(given));
    for (size_t i = 0; i < json_array_size(given); i++) {
        const json_t *id = json_array_get(given, i);
        ids[i] = (int32_t)json_integer_value(id);
        bool is_id = json_is_integer(id) && ids[i] == json_integer_value(id);
        const field *f = is_id ? schema_find_id(s, ids[i]) : NULL;
        if (!f || !can_identify_rows(f))
            return fail(err, ST_INVALID,
                        "identifier field %.50s must be a required primitive, and not a float",
                        doc_dump(mem, id));
    }
    s->identifier_ids = ids;
    s->identifier_count = json_array_size(given);
    return OK;
}

status schema_from_json(const json_t *from, arena *mem, const schema **out, error *err) {
    if (!text_equal(doc_text(from, "type"), "struct"))
        return fail(err, ST_INVALID, "a schema must be an object whose \"type\" is \"struct\"");
    schema *s = ARENA_NEW(mem, schema);
    TRY(optional_id(from, "schema-id", &s->id, err));
    TRY(read_struct(from, (place){0}, mem, &s->root, err));
    TRY(schema_finish(s, mem, err));
    TRY(read_identifiers(from, mem, s, err));
    *out = s;
    return OK;
}

static json_t *type_to_json(const field *f, arena *mem);

static json_t *default_to_json(const field *f, const datum *value) {
    if (!value || value->is_null)
        return NULL;
    return f->type.kind == TYPE_STRUCT ? json_object() : value_to_json(*value, f->type);
}

static void write_fields(json_t *into, const field *parent, arena *mem) {
    json_t *fields = doc_set_array(into, "fields");
    for (size_t i = 0; i < parent->child_count; i++) {
        const field *f = &parent->children[i];
        json_t *item = doc_append_object(fields);
        doc_set_int(item, "id", f->id);
        doc_set_text(item, "name", f->name);
        doc_set_bool(item, "required", f->required);
        doc_set(item, "type", type_to_json(f, mem));
        doc_set_text(item, "doc", f->doc);
        doc_set(item, "initial-default", default_to_json(f, f->initial_default));
        doc_set(item, "write-default", default_to_json(f, f->write_default));
    }
}

static void write_children(json_t *into, const field *parent, const child_keys *keys, arena *mem) {
    for (size_t i = 0; i < parent->child_count; i++) {
        const field *child = &parent->children[i];
        doc_set_int(into, keys[i].id_key, child->id);
        doc_set(into, keys[i].name, type_to_json(child, mem));
        if (keys[i].required_key)
            doc_set_bool(into, keys[i].required_key, child->required);
    }
}

static json_t *type_to_json(const field *f, arena *mem) {
    json_t *type;
    switch (f->type.kind) {
    case TYPE_STRUCT:
        type = json_pack("{ss}", "type", "struct");
        write_fields(type, f, mem);
        return type;
    case TYPE_LIST:
        type = json_pack("{ss}", "type", "list");
        write_children(type, f, list_keys, mem);
        return type;
    case TYPE_MAP:
        type = json_pack("{ss}", "type", "map");
        write_children(type, f, map_keys, mem);
        return type;
    default:
        return json_string(type_name(f->type, mem));
    }
}

json_t *schema_to_json(const schema *s) {
    SCOPED(arena_release) arena mem = {0};
    json_t *out = json_pack("{ss si}", "type", "struct", "schema-id", s->id);
    if (s->identifier_count > 0) {
        json_t *ids = doc_set_array(out, "identifier-field-ids");
        for (size_t i = 0; i < s->identifier_count; i++)
            doc_append(ids, json_integer(s->identifier_ids[i]));
    }
    write_fields(out, &s->root, &mem);
    return out;
}
