#include "registry/definition.h"

enum { MAX_DEPTH = 128 };

typedef enum {
    FORM_TEXT,
    FORM_BOOLEAN,
    FORM_NUMBER,
    FORM_POSITIVE,
    FORM_COUNT,
    FORM_BOUND, // A number, or draft 4's boolean.
    FORM_VALUES,
    FORM_NAMES,
    FORM_TYPES,
    FORM_REFERENCE,
    FORM_SCHEMA,
    FORM_SCHEMA_LIST,
    FORM_SCHEMA_MAP,
    FORM_ITEMS, // A schema, or a list of them.
} value_form;

static const char *const form_descriptions[] = {
    [FORM_TEXT] = "a string",
    [FORM_BOOLEAN] = "true or false",
    [FORM_NUMBER] = "a number",
    [FORM_POSITIVE] = "a number above zero",
    [FORM_COUNT] = "a whole number, zero or more",
    [FORM_BOUND] = "a number or a boolean",
    [FORM_VALUES] = "an array of at least one value",
    [FORM_NAMES] = "an array of strings",
    [FORM_TYPES] = "null, boolean, integer, number, string, array or object, or an array of those",
    [FORM_REFERENCE] = "a reference to something that the schema defines",
    [FORM_SCHEMA] = "a schema: an object or a boolean",
    [FORM_SCHEMA_LIST] = "an array of at least one schema",
    [FORM_SCHEMA_MAP] = "an object of schemas",
    [FORM_ITEMS] = "a schema or an array of schemas",
};

static const struct {
    const char *name;
    value_form form;
} keywords[] = {
    {"$ref", FORM_REFERENCE},
    {"$schema", FORM_TEXT},
    {"$defs", FORM_SCHEMA_MAP},
    {"definitions", FORM_SCHEMA_MAP},
    {"title", FORM_TEXT},
    {"description", FORM_TEXT},
    {"type", FORM_TYPES},
    {"enum", FORM_VALUES},
    {"format", FORM_TEXT},
    {"pattern", FORM_TEXT},
    {"contentEncoding", FORM_TEXT},
    {"minLength", FORM_COUNT},
    {"maxLength", FORM_COUNT},
    {"minimum", FORM_NUMBER},
    {"maximum", FORM_NUMBER},
    {"exclusiveMinimum", FORM_BOUND},
    {"exclusiveMaximum", FORM_BOUND},
    {"multipleOf", FORM_POSITIVE},
    {"items", FORM_ITEMS},
    {"additionalItems", FORM_SCHEMA},
    {"contains", FORM_SCHEMA},
    {"minItems", FORM_COUNT},
    {"maxItems", FORM_COUNT},
    {"uniqueItems", FORM_BOOLEAN},
    {"properties", FORM_SCHEMA_MAP},
    {"patternProperties", FORM_SCHEMA_MAP},
    {"additionalProperties", FORM_SCHEMA},
    {"propertyNames", FORM_SCHEMA},
    {"required", FORM_NAMES},
    {"minProperties", FORM_COUNT},
    {"maxProperties", FORM_COUNT},
    {"allOf", FORM_SCHEMA_LIST},
    {"anyOf", FORM_SCHEMA_LIST},
    {"oneOf", FORM_SCHEMA_LIST},
    {"not", FORM_SCHEMA},
    {"if", FORM_SCHEMA},
    {"then", FORM_SCHEMA},
    {"else", FORM_SCHEMA},
};

// Appends one step to a JSON Pointer (RFC 6901).
static void pointer_append(buffer *pointer, const char *name) {
    buffer_append_byte(pointer, '/');
    for (const char *c = name; *c; c++) {
        if (*c == '~' || *c == '/')
            buffer_append_text(pointer, *c == '~' ? "~0" : "~1");
        else
            buffer_append_byte(pointer, (uint8_t)*c);
    }
}

static bool is_schema(const json_t *value) {
    return json_is_object(value) || json_is_boolean(value);
}

static bool is_text(const json_t *value) {
    return json_is_string(value);
}

static bool is_type_name(const json_t *value) {
    static const char *const names[] = {"null",   "boolean", "integer", "number",
                                        "string", "array",   "object",  NULL};
    return json_is_string(value) && text_index(names, json_string_value(value)) >= 0;
}

static bool is_array_of(const json_t *value, bool (*is_item)(const json_t *)) {
    for (size_t i = 0; i < json_array_size(value); i++) {
        if (!is_item(json_array_get(value, i)))
            return false;
    }
    return json_is_array(value);
}

// References to other documents cannot be followed, and are taken on trust.
static bool is_reference(const json_t *root, const json_t *value) {
    const char *reference = json_string_value(value);
    if (!text_starts_with(reference, "#/"))
        return reference != NULL;
    return is_schema(doc_resolve(root, reference));
}

static bool has_form(const json_t *root, const json_t *value, value_form form) {
    switch (form) {
    case FORM_TEXT:
        return json_is_string(value);
    case FORM_BOOLEAN:
        return json_is_boolean(value);
    case FORM_NUMBER:
        return json_is_number(value);
    case FORM_POSITIVE:
        return json_number_value(value) > 0;
    case FORM_COUNT:
        return json_is_integer(value) && json_integer_value(value) >= 0;
    case FORM_BOUND:
        return json_is_number(value) || json_is_boolean(value);
    case FORM_VALUES:
    case FORM_SCHEMA_LIST:
        return json_array_size(value) > 0;
    case FORM_NAMES:
        return is_array_of(value, is_text);
    case FORM_TYPES:
        return is_type_name(value) || is_array_of(value, is_type_name);
    case FORM_REFERENCE:
        return is_reference(root, value);
    case FORM_SCHEMA:
        return is_schema(value);
    case FORM_SCHEMA_MAP:
        return json_is_object(value);
    case FORM_ITEMS:
        return is_schema(value) || json_is_array(value);
    }
    return false;
}

static status check_schema(const json_t *root, json_t *node, buffer *place, int depth, error *err);

static status check_subschemas(const json_t *root, json_t *value, value_form form, buffer *place,
                               int depth, error *err) {
    size_t place_len = place->len;
    json_t *child;
    if (form == FORM_SCHEMA_MAP) {
        const char *name;
        json_object_foreach (value, name, child) {
            place->len = place_len;
            pointer_append(place, name);
            TRY(check_schema(root, child, place, depth, err));
        }
        return OK;
    }
    if (!json_is_array(value))
        return check_schema(root, value, place, depth, err);
    size_t index;
    json_array_foreach (value, index, child) {
        place->len = place_len;
        buffer_format(place, "/%zu", index);
        TRY(check_schema(root, child, place, depth, err));
    }
    return OK;
}

static status check_schema(const json_t *root, json_t *node, buffer *place, int depth, error *err) {
    if (depth > MAX_DEPTH)
        return fail(err, ST_INVALID, "it nests more than %d deep", MAX_DEPTH);
    if (!is_schema(node))
        return fail(err, ST_INVALID, "%s must be %s", buffer_text(place),
                    form_descriptions[FORM_SCHEMA]);

    size_t place_len = place->len;
    for (size_t i = 0; i < COUNT_OF(keywords); i++) {
        json_t *value = json_object_get(node, keywords[i].name);
        if (!value)
            continue;
        value_form form = keywords[i].form;
        place->len = place_len;
        pointer_append(place, keywords[i].name);
        if (!has_form(root, value, form))
            return fail(err, ST_INVALID, "%s must be %s", buffer_text(place),
                        form_descriptions[form]);
        if (form >= FORM_SCHEMA)
            TRY(check_subschemas(root, value, form, place, depth + 1, err));
    }
    return OK;
}

status definition_parse(const char *text, arena *mem, json_t **out, error *err) {
    TRY_IN(doc_parse(slice_text(text), mem, out, err), err, "The schema definition is not JSON");
    SCOPED(buffer_release) buffer place = {0};
    buffer_append_byte(&place, '#');
    TRY_IN(check_schema(*out, *out, &place, 0, err), err,
           "The schema definition is not a valid JSON Schema");
    return OK;
}

digest definition_fingerprint(const json_t *definition) {
    SCOPED(buffer_release) buffer compact = {0};
    doc_write(&compact, definition);
    return digest_of(DIGEST_SHA256, buffer_view(&compact));
}

static void add_patch_step(json_t *patch, const char *operation, buffer *place, json_t *value) {
    json_t *step = doc_append_object(patch);
    doc_set_text(step, "op", operation);
    doc_set_text(step, "path", buffer_text(place));
    doc_set(step, "value", json_incref(value));
}

// Either value may be null, for a member that is absent.
static void diff_values(json_t *from, json_t *to, buffer *place, json_t *patch) {
    if (!json_is_object(from) || !json_is_object(to)) {
        if (!from || !to)
            add_patch_step(patch, to ? "add" : "remove", place, to);
        else if (!json_equal(from, to))
            add_patch_step(patch, "replace", place, to);
        return;
    }
    size_t place_len = place->len;
    const char *name;
    json_t *member;
    json_object_foreach (from, name, member) {
        pointer_append(place, name);
        diff_values(member, json_object_get(to, name), place, patch);
        place->len = place_len;
    }
    json_object_foreach (to, name, member) {
        pointer_append(place, name);
        if (!json_object_get(from, name))
            diff_values(NULL, member, place, patch);
        place->len = place_len;
    }
}

json_t *definition_diff(const json_t *from, const json_t *to, arena *mem) {
    json_t *patch = doc_keep(mem, json_array());
    SCOPED(buffer_release) buffer place = {0};
    diff_values((json_t *)from, (json_t *)to, &place, patch);
    return patch;
}
