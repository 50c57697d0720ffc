#include "format/json/json_schema.h"

#include "base/document.h"
#include "base/map.h"
#include "format/json/number.h"
#include "format/json/scan.h"

#include <float.h>
#include <math.h>
#include <stdlib.h>

enum { MAX_REFERENCE_HOPS = 32, MAX_FIELDS = SCHEMA_MAX_LEAVES * SCHEMA_MAX_DEPTH };

typedef struct {
    const json_schema_options *options;
    json_t *document;
    arena *mem;
    field_rules rules;
    size_t field_count; // References can multiply a short schema.
    error *err;
} converter;

// A field while it is being made.
typedef struct {
    field *field;
    field_rule rule;
    unsigned depth;
    bool takes_null;
} draft;

static status refuse(const converter *c, const draft *d, const char *problem) {
    if (d->depth == 0)
        return fail(c->err, ST_INVALID, "the schema %s", problem);
    return fail(c->err, ST_INVALID, "the property \"%s\" %s", d->rule.path, problem);
}

static status follow_reference(const converter *c, const draft *d, const char *reference,
                               json_t **out) {
    *out = doc_resolve(c->document, reference);
    if (!*out)
        return refuse(
            c, d,
            arena_format(c->mem, "has the $ref \"%s\", which is not in this schema", reference));
    return OK;
}

static bool names_null(const json_t *type) {
    return text_equal(json_string_value(type), "null");
}

static bool is_null_schema(const json_t *definition) {
    return names_null(json_object_get(definition, "type"));
}

// The one item that is not null, or null if there are none or several.
static json_t *only_choice(json_t *choices, bool (*is_null)(const json_t *), draft *d) {
    json_t *chosen = NULL;
    size_t count = 0;
    size_t i;
    json_t *choice;
    json_array_foreach (choices, i, choice) {
        if (is_null(choice)) {
            d->takes_null = true;
        } else {
            chosen = choice;
            count++;
        }
    }
    return count == 1 ? chosen : NULL;
}

static bool has_own_shape(const json_t *definition) {
    return doc_get(definition, "type") || doc_get(definition, "properties");
}

// What the definition stands for, or null if it stands for itself.
static status unwrap(const converter *c, draft *d, json_t *definition, json_t **inner) {
    const char *reference = doc_text(definition, "$ref");
    if (reference)
        return follow_reference(c, d, reference, inner);
    *inner = NULL;
    static const char *const combiners[] = {"anyOf", "oneOf", "allOf"};
    for (size_t i = 0; i < COUNT_OF(combiners) && !*inner && !has_own_shape(definition); i++)
        *inner = only_choice(json_object_get(definition, combiners[i]), is_null_schema, d);
    return OK;
}

static status read_annotations(const converter *c, draft *d, const json_t *definition) {
    static const char *const units[] = {"s", "ms", "us", "ns", NULL};
    if (!d->field->doc)
        d->field->doc = doc_text(definition, "description");
    if (!doc_get(definition, "x-calve-unit") || d->rule.unit != EPOCH_ANY)
        return OK;
    int index = text_index(units, doc_text_or(definition, "x-calve-unit", ""));
    if (index < 0)
        return refuse(c, d, "has an x-calve-unit that is not s, ms, us or ns");
    d->rule.unit = (epoch_unit)(EPOCH_SECONDS + index);
    return OK;
}

// Follows references and unions with null to the definition that gives the type.
static status resolve(const converter *c, draft *d, json_t **definition) {
    for (int hops = 0; hops < MAX_REFERENCE_HOPS; hops++) {
        if (!json_is_object(*definition) && !json_is_boolean(*definition))
            return refuse(c, d, "is not defined by a JSON object");
        TRY(read_annotations(c, d, *definition));
        json_t *inner;
        TRY(unwrap(c, d, *definition, &inner));
        if (!inner)
            return OK;
        *definition = inner;
    }
    return refuse(c, d, "has a $ref that leads back to itself");
}

// The name of the definition's one type besides null; null for a union or for anything at all.
static status find_type_name(const converter *c, draft *d, json_t *definition, const char **name) {
    json_t *type = doc_get(definition, "type");
    if (type && !json_is_string(type) && !json_is_array(type))
        return refuse(c, d, "has a type that is neither a name nor a list of names");
    *name = json_string_value(json_is_array(type) ? only_choice(type, names_null, d) : type);
    if (!type && (doc_get(definition, "properties") || doc_get(definition, "additionalProperties")))
        *name = "object";
    else if (!type && doc_get(definition, "items"))
        *name = "array";
    return OK;
}

static status make_shapeless(const converter *c, draft *d) {
    if (c->options->strict_aws)
        return refuse(c, d,
                      "needs one type; an object also needs properties or "
                      "additionalProperties, and an array items");
    d->field->type.kind = c->options->use_variant ? TYPE_VARIANT : TYPE_STRING;
    d->rule.json_text = !c->options->use_variant;
    return OK;
}

// An enum's value as its column would hold it. Fractions get the fewest digits that keep them.
static slice enum_text(const json_t *value, arena *mem) {
    if (json_is_string(value))
        return slice_of(json_string_value(value), json_string_length(value));
    char *text = NULL;
    for (int precision = 1; precision <= DBL_DECIMAL_DIG; precision++) {
        free(text);
        text = json_dumps(value, JSON_ENCODE_ANY | JSON_COMPACT | JSON_REAL_PRECISION(precision));
        json_t *again = doc_keep(mem, json_loads(text, JSON_DECODE_ANY | JSON_ALLOW_NUL, NULL));
        if (json_equal(value, again) && !(json_is_real(value) && strchr(text, 'e')))
            break;
    }
    slice copy = arena_copy(mem, slice_text(text));
    free(text);
    return copy;
}

static status make_enum(const converter *c, draft *d, json_t *values) {
    if (json_array_size(values) == 0)
        return refuse(c, d, "has an enum that is not a list of values");
    d->field->type.kind = TYPE_STRING;
    size_t i;
    json_t *value;
    json_array_foreach (values, i, value) {
        d->takes_null |= json_is_null(value);
        if (!json_is_null(value) || json_array_size(values) == 1)
            VEC_PUSH_IN(c->mem, &d->rule.allowed, enum_text(value, c->mem));
        double real = json_real_value(value);
        if (json_is_real(value) && real == floor(real)) // To JSON Schema, 2.0 is 2.
            VEC_PUSH_IN(c->mem, &d->rule.allowed, slice_text(arena_format(c->mem, "%.0f", real)));
    }
    return OK;
}

static type_kind string_kind(const json_t *definition) {
    static const struct {
        const char *keyword;
        const char *value;
        type_kind kind;
    } forms[] = {
        {"format", "date-time", TYPE_TIMESTAMPTZ},
        {"format", "date", TYPE_DATE},
        {"format", "time", TYPE_TIME},
        {"format", "uuid", TYPE_UUID},
        {"format", "byte", TYPE_BINARY},
        {"contentEncoding", "base64", TYPE_BINARY},
        {"encoding", "byte", TYPE_BINARY},
        {"encoding", "base64", TYPE_BINARY},
    };
    for (size_t i = 0; i < COUNT_OF(forms); i++) {
        if (text_equal(doc_text(definition, forms[i].keyword), forms[i].value))
            return forms[i].kind;
    }
    return TYPE_STRING;
}

static bool is_bounded_as_int(const json_t *definition, const char *keyword) {
    json_t *bound = json_object_get(definition, keyword);
    return json_is_number(bound) && json_number_value(bound) <= 0x1p31;
}

static type_kind integer_kind(const json_t *definition) {
    bool is_small = is_bounded_as_int(definition, "maximum") ||
                    is_bounded_as_int(definition, "exclusiveMaximum");
    return is_small ? TYPE_INT : TYPE_LONG;
}

static status make_number(const converter *c, draft *d, const json_t *definition) {
    json_t *step = doc_get(definition, "multipleOf");
    d->field->type.kind = TYPE_DOUBLE;
    if (!step)
        return OK;
    if (json_number_value(step) <= 0)
        return refuse(c, d, "has a multipleOf that is not a positive number");
    for (int scale = 0; scale <= NUMBER_MAX_DIGITS; scale++) {
        // Printing and reading agree on the decimal point, whatever the locale.
        const char *rounded = arena_format(c->mem, "%.*f", scale, json_number_value(step));
        d->field->type = (data_type){TYPE_DECIMAL, NUMBER_MAX_DIGITS, scale};
        if (strtod(rounded, NULL) == json_number_value(step))
            return OK;
    }
    return refuse(c, d, "has a multipleOf with more than 38 decimal places");
}

static status make_field(converter *c, draft *d, json_t *definition);

static draft draft_child(const converter *c, const draft *parent, size_t index, const char *name) {
    draft d = {.field = &parent->field->children[index], .depth = parent->depth + 1};
    d.field->name = name;
    d.rule.path = parent->depth ? arena_format(c->mem, "%s.%s", parent->rule.path, name) : name;
    return d;
}

static void give_children(const converter *c, draft *d, type_kind kind, size_t count) {
    d->field->type.kind = kind;
    d->field->children = ARENA_ARRAY(c->mem, field, count);
    d->field->child_count = count;
}

static bool is_listed(json_t *names, const char *name) {
    size_t i;
    json_t *listed;
    json_array_foreach (names, i, listed) {
        if (text_equal(json_string_value(listed), name))
            return true;
    }
    return false;
}

// Whether the options require the field at `path`, or one inside it.
static bool is_forced(const converter *c, const char *path) {
    slice own = slice_text(path);
    VEC_EACH (forced, &c->options->required_paths) {
        slice wanted = slice_text(*forced);
        if (slice_equal_folded(slice_take(wanted, own.len), own) &&
            (wanted.len == own.len || wanted.ptr[own.len] == '.'))
            return true;
    }
    return false;
}

static status make_struct(converter *c, draft *d, json_t *definition, json_t *properties) {
    give_children(c, d, TYPE_STRUCT, json_object_size(properties));
    SCOPED(map_release) map keys_by_name = {0};
    const char *key;
    json_t *property;
    json_object_foreach (properties, key, property) {
        if (!*key)
            return refuse(c, d, "has a property with an empty name");
        draft member = draft_child(c, d, keys_by_name.len, arena_lower(c->mem, slice_text(key)));
        const char *twin = map_put(&keys_by_name, slice_text(member.field->name), (void *)key);
        if (twin)
            return refuse(c, d,
                          arena_format(c->mem,
                                       "has the properties \"%s\" and \"%s\", which are one column "
                                       "in lower case; rename one",
                                       twin, key));
        member.rule.key = text_equal(key, member.field->name) ? NULL : key;
        TRY(make_field(c, &member, property));
        bool is_required = is_listed(doc_get(definition, "required"), key) && !member.takes_null;
        member.field->required = is_required || is_forced(c, member.rule.path);
    }
    return OK;
}

static status make_object(converter *c, draft *d, json_t *definition) {
    json_t *properties = doc_get(definition, "properties");
    if (properties && !json_is_object(properties))
        return refuse(c, d, "has properties that are not a JSON object");
    if (json_object_size(properties) > 0)
        return make_struct(c, d, definition, properties);
    json_t *values = doc_get(definition, "additionalProperties");
    if (json_object_size(values) == 0)
        return make_shapeless(c, d);
    give_children(c, d, TYPE_MAP, 2);
    d->field->children[0] = (field){.name = "key", .type = {TYPE_STRING}, .required = true};
    draft value = draft_child(c, d, 1, "value");
    return make_field(c, &value, values);
}

static status make_list(converter *c, draft *d, json_t *definition) {
    give_children(c, d, TYPE_LIST, 1);
    draft element = draft_child(c, d, 0, "element");
    json_t *items = doc_get(definition, "items");
    return make_field(c, &element, json_is_object(items) ? items : json_true());
}

static status make_type(converter *c, draft *d, json_t *definition, const char *type) {
    if (doc_get(definition, "enum"))
        return make_enum(c, d, doc_get(definition, "enum"));
    if (!type || text_equal(type, "null")) {
        d->takes_null |= type != NULL;
        return make_shapeless(c, d);
    }
    if (text_equal(type, "object"))
        return make_object(c, d, definition);
    if (text_equal(type, "array"))
        return make_list(c, d, definition);
    bool is_numeric = text_equal(type, "integer") || text_equal(type, "number");
    if (is_numeric && d->rule.unit != EPOCH_ANY && !c->options->strict_aws)
        d->field->type.kind = TYPE_TIMESTAMPTZ;
    else if (text_equal(type, "number"))
        return make_number(c, d, definition);
    else if (text_equal(type, "integer"))
        d->field->type.kind = integer_kind(definition);
    else if (text_equal(type, "string"))
        d->field->type.kind = string_kind(definition);
    else if (text_equal(type, "boolean"))
        d->field->type.kind = TYPE_BOOLEAN;
    else
        return refuse(c, d,
                      arena_format(c->mem,
                                   "has the unknown type \"%s\"; the types are string, integer, "
                                   "number, boolean, object, array and null",
                                   type));
    return OK;
}

static status make_field(converter *c, draft *d, json_t *definition) {
    if (d->depth > SCHEMA_MAX_DEPTH + 1)
        return fail(c->err, ST_LIMIT, "the property \"%s\" is nested deeper than the limit of %d",
                    d->rule.path, SCHEMA_MAX_DEPTH);
    if (++c->field_count > MAX_FIELDS)
        return fail(c->err, ST_LIMIT, "the schema has more than the limit of %d columns",
                    SCHEMA_MAX_LEAVES);
    TRY(resolve(c, d, &definition));
    const char *type;
    TRY(find_type_name(c, d, definition, &type));
    if (d->depth == 0 && json_object_size(doc_get(definition, "properties")) == 0)
        return refuse(c, d, "must describe an object with at least one property");
    TRY(make_type(c, d, definition, type));
    if (d->rule.unit != EPOCH_ANY && d->field->type.kind != TYPE_TIMESTAMPTZ &&
        !c->options->strict_aws)
        return refuse(c, d, "has an x-calve-unit, and is neither a date-time nor a number");
    if (d->rule.key || d->rule.allowed.len || d->rule.unit != EPOCH_ANY || d->rule.json_text)
        VEC_PUSH_IN(c->mem, &c->rules, d->rule);
    return OK;
}

static status parse_document(slice text, arena *mem, json_t **out, error *err) {
    slice_skip_prefix(&text, UTF8_BOM);
    if (succeeded(doc_parse(text, mem, out, err)))
        return OK;
    // An unsigned 64-bit bound is a common "maximum", and is too large for jansson's integers.
    *out =
        doc_keep(mem, json_loadb((const char *)text.ptr, text.len, JSON_DECODE_INT_AS_REAL, NULL));
    return *out ? OK : fail(err, ST_INVALID, "the schema is not valid JSON: %s", err->text);
}

status json_schema_convert(slice text, const json_schema_options *options, arena *mem,
                           record_schema *out, error *err) {
    converter c = {.options = options, .mem = mem, .err = err};
    TRY(parse_document(text, mem, &c.document, err));
    schema *s = ARENA_NEW(mem, schema);
    draft root = {.field = &s->root, .rule.path = ""};
    TRY(make_field(&c, &root, c.document));
    if (s->root.type.kind != TYPE_STRUCT)
        return refuse(&c, &root, "must describe an object with at least one property");
    s->root.required = true;
    s->root.doc = NULL;
    schema_assign_ids(s);
    TRY(schema_finish(s, mem, err));
    TRY(schema_check_paths(s, err));
    *out = (record_schema){s, c.rules};
    return OK;
}
