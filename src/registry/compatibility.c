#include "registry/compatibility.h"

#include "base/vec.h"
#include "registry/definition.h"

#include <math.h>

// Unions multiply the work, so it is capped. Real schemas take a few steps per property.
enum { MAX_STEPS = 500000, MAX_DEPTH = 300, MAX_REFERENCE_HOPS = 32 };

const char *const compatibility_names[] = {
    "NONE",        "DISABLED", "BACKWARD", "BACKWARD_ALL", "FORWARD",
    "FORWARD_ALL", "FULL",     "FULL_ALL", NULL,
};

// The kinds of JSON value, as bits. A "number" is an integer or a fraction.
enum {
    KIND_NULL = 1,
    KIND_BOOLEAN = 2,
    KIND_INTEGER = 4,
    KIND_FRACTION = 8,
    KIND_STRING = 16,
    KIND_ARRAY = 32,
    KIND_OBJECT = 64,
    KIND_NUMBER = KIND_INTEGER | KIND_FRACTION,
    KIND_ANY = 127,
};

static const char *const kind_names[] = {"null",   "boolean", "integer", "number",
                                         "string", "array",   "object",  NULL};

// Can the reader's schema take all values of these kinds that the writer's allows?
typedef struct {
    const json_t *reader; // Null, like true, allows anything.
    const json_t *writer;
    unsigned kinds;
} question;

typedef struct {
    const json_t *reader_root;
    const json_t *writer_root;
    VEC(question) open; // Being answered further up the stack.
    buffer place;       // Within a document: "$.items[].sku".
    size_t steps;
    error *err;
} comparison;

static bool accepts(comparison *c, const json_t *reader, const json_t *writer, unsigned kinds);

PRINTF_LIKE(2) static bool refuse(comparison *c, const char *format, ...) {
    SCOPED(buffer_release) buffer cause = {0};
    va_list arguments;
    va_start(arguments, format);
    buffer_format_list(&cause, format, arguments);
    va_end(arguments);
    error_set(c->err, NULL, "at %s, %s", buffer_text(&c->place), buffer_text(&cause));
    return false;
}

static unsigned kinds_named(const json_t *name) {
    // A reference can lead to a part of the definition that was not checked as a schema.
    int index = json_is_string(name) ? text_index(kind_names, json_string_value(name)) : -1;
    unsigned kind = index < 0 ? 0 : 1U << index;
    return kind == KIND_FRACTION ? KIND_NUMBER : kind;
}

static unsigned kind_of_value(const json_t *value) {
    if (json_is_number(value)) {
        double number = json_number_value(value);
        return number == floor(number) ? KIND_INTEGER : KIND_FRACTION;
    }
    if (json_is_string(value))
        return KIND_STRING;
    if (json_is_boolean(value))
        return KIND_BOOLEAN;
    if (json_is_array(value))
        return KIND_ARRAY;
    return json_is_object(value) ? KIND_OBJECT : KIND_NULL;
}

// How many values `const` or `enum` lists: 0 if the schema has neither.
static size_t choice_count(const json_t *node) {
    return json_object_get(node, "const") ? 1 : json_array_size(json_object_get(node, "enum"));
}

static const json_t *choice_at(const json_t *node, size_t index) {
    const json_t *only = json_object_get(node, "const");
    return only ? only : json_array_get(json_object_get(node, "enum"), index);
}

static unsigned allowed_kinds(const json_t *node) {
    if (json_is_false(node))
        return 0;
    const json_t *type = json_object_get(node, "type");
    unsigned declared = type ? 0 : KIND_ANY;
    if (json_is_string(type))
        declared = kinds_named(type);
    for (size_t i = 0; i < json_array_size(type); i++)
        declared |= kinds_named(json_array_get(type, i));

    unsigned chosen = choice_count(node) ? 0 : KIND_ANY;
    for (size_t i = 0; i < choice_count(node); i++)
        chosen |= kind_of_value(choice_at(node, i));
    return declared & chosen;
}

static bool array_has(const json_t *array, const json_t *value) {
    for (size_t i = 0; i < json_array_size(array); i++) {
        if (json_equal(json_array_get(array, i), value))
            return true;
    }
    return false;
}

static bool accepts_choices(comparison *c, question q) {
    if (!choice_count(q.reader) || q.kinds == KIND_NULL)
        return true;
    if (!choice_count(q.writer))
        return refuse(c, "the reader takes only the values that it lists");
    for (size_t i = 0; i < choice_count(q.writer); i++) {
        const json_t *value = choice_at(q.writer, i);
        c->steps += choice_count(q.reader) / 256;
        bool is_listed = json_equal(json_object_get(q.reader, "const"), value) ||
                         array_has(json_object_get(q.reader, "enum"), value);
        if (c->steps > MAX_STEPS || ((kind_of_value(value) & q.kinds) && !is_listed)) {
            SCOPED(arena_release) arena mem = {0};
            return refuse(c, "the reader does not list the value %s", doc_dump(&mem, value));
        }
    }
    return true;
}

static bool keeps_opaque_keywords(comparison *c, question q) {
    static const struct {
        const char *name;
        unsigned kinds;
    } opaque[] = {
        {"$ref", KIND_ANY},
        {"not", KIND_ANY},
        {"if", KIND_ANY},
        {"then", KIND_ANY},
        {"else", KIND_ANY},
        {"pattern", KIND_STRING},
        {"format", KIND_STRING},
        {"contentEncoding", KIND_STRING},
        {"contains", KIND_ARRAY},
        {"propertyNames", KIND_OBJECT},
        {"dependencies", KIND_OBJECT},
        {"patternProperties", KIND_OBJECT},
    };
    for (size_t i = 0; i < COUNT_OF(opaque); i++) {
        const json_t *rule = json_object_get(q.reader, opaque[i].name);
        if (rule && (opaque[i].kinds & q.kinds) &&
            !json_equal(rule, json_object_get(q.writer, opaque[i].name)))
            return refuse(c, "the reader's \"%s\" is not also the writer's", opaque[i].name);
    }
    return true;
}

static double number_or(const json_t *node, const char *keyword, double fallback) {
    const json_t *value = json_object_get(node, keyword);
    return json_is_number(value) ? json_number_value(value) : fallback;
}

static bool accepts_sizes(comparison *c, question q, const char *least, const char *most) {
    if (number_or(q.reader, least, 0) > number_or(q.writer, least, 0))
        return refuse(c, "the reader's \"%s\" is higher", least);
    if (number_or(q.reader, most, INFINITY) < number_or(q.writer, most, INFINITY))
        return refuse(c, "the reader's \"%s\" is lower", most);
    return true;
}

// One end of a range of numbers. A lower end is held negated, so that greater is always looser.
typedef struct {
    double limit;
    bool is_exclusive;
} bound;

static bound bound_of(const json_t *node, bool is_upper, unsigned kind) {
    const char *exclusive_name = is_upper ? "exclusiveMaximum" : "exclusiveMinimum";
    double sign = is_upper ? 1 : -1;
    double plain = sign * number_or(node, is_upper ? "maximum" : "minimum", sign * INFINITY);
    double exclusive = sign * number_or(node, exclusive_name, sign * INFINITY);

    bound end = {plain, json_is_true(json_object_get(node, exclusive_name))};
    if (isfinite(exclusive) && exclusive <= plain)
        end = (bound){exclusive, true};
    if (kind == KIND_INTEGER)
        return (bound){end.is_exclusive ? ceil(end.limit) - 1 : floor(end.limit), false};
    return end;
}

static bool accepts_bound(comparison *c, question q, bool is_upper) {
    bound reader = bound_of(q.reader, is_upper, q.kinds);
    bound writer = bound_of(q.writer, is_upper, q.kinds);
    if (reader.limit > writer.limit ||
        (reader.limit == writer.limit && (writer.is_exclusive || !reader.is_exclusive)))
        return true;
    return refuse(c, "the reader's %s", is_upper ? "maximum is lower" : "minimum is higher");
}

static bool accepts_numbers(comparison *c, question q) {
    double reader_step = number_or(q.reader, "multipleOf", 0);
    if (reader_step > 0) {
        double writer_step = number_or(q.writer, "multipleOf", q.kinds == KIND_INTEGER ? 1 : 0);
        double ratio = writer_step / reader_step;
        // Steps such as 0.01 have no exact binary form.
        if (round(ratio) < 1 || fabs(ratio - round(ratio)) > 1e-12 * ratio)
            return refuse(c, "the reader takes only multiples of %g", reader_step);
    }
    return accepts_bound(c, q, true) && accepts_bound(c, q, false);
}

static bool accepts_inside(comparison *c, const char *separator, const char *name,
                           const json_t *reader, const json_t *writer) {
    size_t place_len = c->place.len;
    buffer_format(&c->place, "%s%s", separator, name);
    bool is_accepted = accepts(c, reader, writer, KIND_ANY);
    c->place.len = place_len;
    return is_accepted;
}

static const json_t *item_schema(const json_t *node, size_t index) {
    const json_t *items = json_object_get(node, "items");
    if (!json_is_array(items))
        return items;
    if (index < json_array_size(items))
        return json_array_get(items, index);
    return json_object_get(node, "additionalItems");
}

static bool accepts_arrays(comparison *c, question q) {
    if (doc_bool(q.reader, "uniqueItems", false) && !doc_bool(q.writer, "uniqueItems", false))
        return refuse(c, "only the reader demands unique items");
    size_t reader_places = json_array_size(json_object_get(q.reader, "items"));
    size_t writer_places = json_array_size(json_object_get(q.writer, "items"));
    // The last turn stands for all the items past the listed ones.
    for (size_t i = 0; i <= reader_places || i <= writer_places; i++) {
        if (!accepts_inside(c, "[]", "", item_schema(q.reader, i), item_schema(q.writer, i)))
            return false;
    }
    return accepts_sizes(c, q, "minItems", "maxItems");
}

// The writer's rule for keys that it does not list. Patterns that only it has may let anything in.
static const json_t *writer_other_keys(question q) {
    const json_t *patterns = json_object_get(q.writer, "patternProperties");
    if (patterns && !json_object_get(q.reader, "patternProperties"))
        return NULL;
    return json_object_get(q.writer, "additionalProperties");
}

static bool accepts_properties(comparison *c, question q) {
    json_t *reader_keys = json_object_get(q.reader, "properties");
    json_t *writer_keys = json_object_get(q.writer, "properties");
    const json_t *reader_rest = json_object_get(q.reader, "additionalProperties");
    bool writer_has_patterns = json_object_get(q.writer, "patternProperties");
    const char *name;
    json_t *rule;
    json_object_foreach (reader_keys, name, rule) {
        const json_t *written = json_object_get(writer_keys, name);
        if (!written && !writer_has_patterns)
            written = writer_other_keys(q);
        if (accepts_inside(c, ".", name, rule, written))
            continue;
        if (!written)
            refuse(c,
                   "the reader constrains \"%s\", where the writer allows anything because it "
                   "does not set \"additionalProperties\" to false",
                   name);
        return false;
    }
    json_object_foreach (writer_keys, name, rule) {
        if (!json_object_get(reader_keys, name) && !accepts_inside(c, ".", name, reader_rest, rule))
            return false;
    }
    return accepts_inside(c, ".", "*", reader_rest, writer_other_keys(q));
}

static bool accepts_objects(comparison *c, question q) {
    const json_t *required = json_object_get(q.reader, "required");
    for (size_t i = 0; i < json_array_size(required); i++) {
        const json_t *name = json_array_get(required, i);
        if (json_is_string(name) && !array_has(json_object_get(q.writer, "required"), name))
            return refuse(c, "the reader requires \"%s\" and the writer does not",
                          json_string_value(name));
    }
    return accepts_properties(c, q) && accepts_sizes(c, q, "minProperties", "maxProperties");
}

// The question is about one kind.
static bool accepts_own_keywords(comparison *c, question q) {
    if (json_is_false(q.reader))
        return refuse(c, "the reader allows nothing");
    if (!(allowed_kinds(q.reader) & q.kinds))
        return refuse(c, "the reader does not take the type %s",
                      kind_names[__builtin_ctz(q.kinds)]);
    if (!accepts_choices(c, q) || !keeps_opaque_keywords(c, q))
        return false;
    switch (q.kinds) {
    case KIND_INTEGER:
    case KIND_FRACTION:
        return accepts_numbers(c, q);
    case KIND_STRING:
        return accepts_sizes(c, q, "minLength", "maxLength");
    case KIND_ARRAY:
        return accepts_arrays(c, q);
    case KIND_OBJECT:
        return accepts_objects(c, q);
    default:
        return true;
    }
}

static const json_t *union_of(const json_t *node) {
    const json_t *branches = json_object_get(node, "anyOf");
    return branches ? branches : json_object_get(node, "oneOf");
}

static bool some_branch_accepts(comparison *c, question q, const json_t *branches) {
    for (size_t i = 0; i < json_array_size(branches); i++) {
        if (accepts(c, json_array_get(branches, i), q.writer, q.kinds))
            return true;
    }
    // Each of the writer's branches may suit a different one of the reader's.
    const json_t *written = union_of(q.writer);
    for (size_t i = 0; i < json_array_size(written); i++) {
        question part = {q.reader, json_array_get(written, i), q.kinds};
        if (!some_branch_accepts(c, part, branches))
            return false;
    }
    return written || !branches;
}

static bool meets_all_rules(comparison *c, question q) {
    const json_t *parts = json_object_get(q.reader, "allOf");
    for (size_t i = 0; i < json_array_size(parts); i++) {
        if (!accepts(c, json_array_get(parts, i), q.writer, q.kinds))
            return false;
    }
    return accepts_own_keywords(c, q) &&
           some_branch_accepts(c, q, json_object_get(q.reader, "anyOf")) &&
           some_branch_accepts(c, q, json_object_get(q.reader, "oneOf"));
}

// Every value of the writer's also obeys one branch of its union, and each part of its allOf. So
// it is enough that the reader accepts the writer's own keywords, every branch, or any part.
static bool accepts_kind(comparison *c, question q) {
    if (meets_all_rules(c, q))
        return true;
    const json_t *parts = json_object_get(q.writer, "allOf");
    for (size_t i = 0; i < json_array_size(parts); i++) {
        if (accepts(c, q.reader, json_array_get(parts, i), q.kinds))
            return true;
    }
    const json_t *branches = union_of(q.writer);
    for (size_t i = 0; i < json_array_size(branches); i++) {
        if (!accepts(c, q.reader, json_array_get(branches, i), q.kinds))
            return false;
    }
    return branches != NULL;
}

static const json_t *follow_references(const json_t *root, const json_t *node) {
    for (int hop = 0; hop < MAX_REFERENCE_HOPS; hop++) {
        const json_t *target = doc_resolve(root, doc_text(node, "$ref"));
        if (!target)
            break;
        node = target;
    }
    return node;
}

static bool is_open(const comparison *c, question q) {
    VEC_EACH (earlier, &c->open) {
        if (earlier->reader == q.reader && earlier->writer == q.writer && earlier->kinds == q.kinds)
            return true;
    }
    return false;
}

static bool accepts(comparison *c, const json_t *reader, const json_t *writer, unsigned kinds) {
    if (++c->steps > MAX_STEPS || c->open.len > MAX_DEPTH)
        return refuse(c, "the schemas are too intricate to compare");
    question q = {follow_references(c->reader_root, reader),
                  follow_references(c->writer_root, writer), kinds};
    // A recursive schema leads back to the same question; only a difference elsewhere can say no.
    if (!q.reader || json_is_true(q.reader) || is_open(c, q))
        return true;

    VEC_PUSH(&c->open, q);
    unsigned written = kinds & allowed_kinds(q.writer);
    bool is_accepted = true;
    for (unsigned kind = KIND_OBJECT; kind && is_accepted; kind >>= 1) {
        if (kind & written)
            is_accepted = accepts_kind(c, (question){q.reader, q.writer, kind});
    }
    c->open.len--;
    return is_accepted;
}

static status check_reads(const json_t *reader, const json_t *writer, error *err) {
    comparison c = {.reader_root = reader, .writer_root = writer, .err = err};
    buffer_append_byte(&c.place, '$');
    bool is_accepted = accepts(&c, reader, writer, KIND_ANY);
    buffer_release(&c.place);
    vec_release(&c.open);
    return is_accepted ? OK : (status){ST_INVALID};
}

bool compatibility_is_transitive(compatibility mode) {
    return mode == COMPATIBILITY_BACKWARD_ALL || mode == COMPATIBILITY_FORWARD_ALL ||
           mode == COMPATIBILITY_FULL_ALL;
}

status compatibility_check(compatibility mode, const json_t *older, const json_t *newer,
                           error *err) {
    bool is_full = mode == COMPATIBILITY_FULL || mode == COMPATIBILITY_FULL_ALL;
    if (is_full || mode == COMPATIBILITY_BACKWARD || mode == COMPATIBILITY_BACKWARD_ALL)
        TRY_IN(check_reads(newer, older, err), err,
               "the new version cannot read the old one's data");
    if (is_full || mode == COMPATIBILITY_FORWARD || mode == COMPATIBILITY_FORWARD_ALL)
        TRY_IN(check_reads(older, newer, err), err,
               "the old version cannot read the new one's data");
    return OK;
}
