#include "api/core/shape.h"

#include "base/base64.h"
#include "base/calendar.h"
#include "base/map.h"
#include "base/memory.h"
#include "base/sync.h"
#include "base/utf8.h"

#include <inttypes.h>
#include <math.h>
#include <regex.h>
#include <stdlib.h>

enum { QUOTED_CHARACTERS_MAX = 300, LISTED_VIOLATIONS_MAX = 10 };
#define LATEST_SECONDS 253402300799.0 // The end of the year 9999.

struct shape_checker {
    mutex lock;
    map patterns; // Compiled, by their text.
};

typedef struct {
    shape_checker *checker;
    bool from_text;
    buffer path; // Of the value in hand, as AWS spells it: "records.1.member.partitionKey".
    buffer violations;
    size_t violation_count;
} check;

shape_checker *shape_checker_open(void) {
    return NEW(shape_checker);
}

void shape_checker_close(shape_checker **checker) {
    if (!*checker)
        return;
    MAP_EACH (entry, &(*checker)->patterns) {
        regfree(entry->value);
        memory_free(entry->value);
    }
    map_release(&(*checker)->patterns);
    memory_release(checker);
}

static const regex_t *compiled(shape_checker *checker, const char *pattern) {
    LOCK_SCOPE(&checker->lock);
    regex_t *regex = map_get(&checker->patterns, slice_text(pattern));
    if (!regex) {
        SCOPED(buffer_release) buffer anchored = {0};
        buffer_format(&anchored, "^(%s)$", pattern);
        regex = NEW(regex_t);
        int result = regcomp(regex, buffer_text(&anchored), REG_EXTENDED | REG_NOSUB);
        INVARIANT(result == 0);
        map_put(&checker->patterns, slice_text(pattern), regex);
    }
    return regex;
}

static slice string_of(const json_t *value) {
    return slice_of(json_string_value(value), json_string_length(value));
}

static void quote_value(buffer *out, const shape *rule, const json_t *value) {
    if (!value) {
        buffer_append_text(out, " null");
    } else if (!rule->is_private && rule->type != SHAPE_BLOB) {
        SCOPED(buffer_release) buffer dumped = {0};
        if (!json_is_string(value))
            doc_write(&dumped, value);
        slice text = json_is_string(value) ? string_of(value) : buffer_view(&dumped);
        buffer_format(out, " '%.*s'", SLICE_ARG(utf8_take(text, QUOTED_CHARACTERS_MAX)));
    }
}

PRINTF_LIKE(4)
static void violate(check *c, const shape *rule, const json_t *value, const char *format, ...) {
    if (++c->violation_count > LISTED_VIOLATIONS_MAX)
        return;
    buffer_append_text(&c->violations, c->violations.len ? "; Value" : "Value");
    quote_value(&c->violations, rule, value);
    buffer_format(&c->violations, " at '%s' failed to satisfy constraint: Member must ",
                  buffer_text(&c->path));
    va_list arguments;
    va_start(arguments, format);
    buffer_format_list(&c->violations, format, arguments);
    va_end(arguments);
}

static void check_bounds(check *c, const shape *rule, const json_t *value, const char *measure,
                         int64_t amount) {
    if (amount < rule->min)
        violate(c, rule, value, "have %s greater than or equal to %" PRId64, measure, rule->min);
    if (rule->max && amount > rule->max)
        violate(c, rule, value, "have %s less than or equal to %" PRId64, measure, rule->max);
}

static status wrong_type(check *c, const json_t *value, const char *wanted, error *err) {
    SCOPED(buffer_release) buffer quoted = {0};
    quote_value(&quoted, &(shape){0}, value);
    return fail_as(err, ST_INVALID, "Serialization", "%s can not be converted to %s (at '%s')",
                   buffer_text(&quoted) + 1, wanted, buffer_text(&c->path));
}

static void check_choices(check *c, const shape *rule, const json_t *value) {
    if (text_index(rule->choices, json_string_value(value)) >= 0)
        return;
    SCOPED(buffer_release) buffer listed = {0};
    for (size_t i = 0; rule->choices[i]; i++)
        buffer_format(&listed, "%s%s", i ? ", " : "", rule->choices[i]);
    violate(c, rule, value, "satisfy enum value set: [%s]", buffer_text(&listed));
}

static status check_string(check *c, const shape *rule, const json_t *value, error *err) {
    if (!json_is_string(value) || slice_find_byte(string_of(value), 0) != SLICE_NONE)
        return wrong_type(c, value, "a CharSequence", err);
    int64_t length = (int64_t)utf8_length(string_of(value));
    check_bounds(c, rule, value, "length", length);
    bool is_worth_matching = rule->pattern && (!rule->max || length <= rule->max + 1024);
    if (is_worth_matching &&
        regexec(compiled(c->checker, rule->pattern), json_string_value(value), 0, NULL, 0) != 0)
        violate(c, rule, value, "satisfy regular expression pattern: %s", rule->pattern);
    if (rule->choices)
        check_choices(c, rule, value);
    return OK;
}

static status check_blob(check *c, const shape *rule, const json_t *value, error *err) {
    SCOPED(buffer_release) buffer bytes = {0};
    if (!json_is_string(value) || !base64_decode(&bytes, string_of(value)))
        return wrong_type(c, value, "a ByteBuffer", err);
    check_bounds(c, rule, value, "length", (int64_t)bytes.len);
    return OK;
}

static bool read_real(const check *c, const json_t *value, double *out) {
    if (json_is_number(value)) {
        *out = json_number_value(value);
        return true;
    }
    const char *text = json_string_value(value);
    if (!c->from_text || !text || !*text)
        return false;
    char *end;
    *out = strtod(text, &end);
    return !*end && isfinite(*out);
}

static bool read_integer(const check *c, const json_t *value, int64_t *out) {
    if (json_is_string(value))
        return c->from_text && slice_to_i64(string_of(value), out);
    *out = json_integer_value(value);
    return json_is_integer(value);
}

static bool read_boolean(const check *c, const json_t *value, bool *out) {
    if (c->from_text && json_is_string(value)) {
        *out = slice_equal_folded(string_of(value), SLICE("true"));
        return *out || slice_equal_folded(string_of(value), SLICE("false"));
    }
    *out = json_is_true(value);
    return json_is_boolean(value);
}

static bool read_timestamp(const check *c, const json_t *value, int64_t *epoch_ms) {
    double seconds;
    if (!read_real(c, value, &seconds))
        return json_is_string(value) && time_from_text(string_of(value), TIME_RFC3339, epoch_ms);
    if (fabs(seconds) > LATEST_SECONDS)
        return false;
    *epoch_ms = llround(seconds * 1000);
    return true;
}

// Gives the value in the form that handlers see, as a new reference.
static status convert_scalar(check *c, const shape *rule, const json_t *value, json_t **out,
                             error *err) {
    int64_t integer;
    double real;
    bool truth;
    switch (rule->type) {
    case SHAPE_INT:
        if (!read_integer(c, value, &integer))
            return wrong_type(c, value, "an Integer", err);
        check_bounds(c, rule, value, "value", integer);
        *out = json_integer(integer);
        return OK;
    case SHAPE_REAL:
        if (!read_real(c, value, &real))
            return wrong_type(c, value, "a Double", err);
        *out = json_real(real);
        return OK;
    case SHAPE_BOOL:
        if (!read_boolean(c, value, &truth))
            return wrong_type(c, value, "a Boolean", err);
        *out = json_boolean(truth);
        return OK;
    default:
        if (!read_timestamp(c, value, &integer))
            return wrong_type(c, value, "a Timestamp", err);
        *out = json_integer(integer);
        return OK;
    }
}

// Sets *replacement to a new reference if the value must give way to another form.
static status check_value(check *c, const shape *rule, json_t *value, json_t **replacement,
                          error *err);

static status check_member(check *c, const shape *rule, json_t *object, const char *key,
                           error *err) {
    json_t *replacement = NULL;
    status result = check_value(c, rule, json_object_get(object, key), &replacement, err);
    doc_set(object, key, replacement);
    return result;
}

static status check_struct(check *c, const shape *members, json_t *value, error *err) {
    if (!json_is_object(value))
        return wrong_type(c, value, "a Structure", err);
    size_t path_length = c->path.len;
    for (const shape *member = members; member && member->name; member++) {
        buffer_format(&c->path, "%s%c%s", path_length ? "." : "",
                      ascii_lower((uint8_t)member->name[0]), member->name + 1);
        if (!doc_get(value, member->name)) {
            json_object_del(value, member->name);
            if (member->required)
                violate(c, member, NULL, "not be null");
        } else if (member->unsupported) {
            return fail(err, ST_UNSUPPORTED, "%s is not supported: %s", member->name,
                        member->unsupported);
        } else {
            TRY(check_member(c, member, value, member->name, err));
        }
        c->path.len = path_length;
    }
    return OK;
}

static status check_list(check *c, const shape *rule, json_t *value, error *err) {
    if (!json_is_array(value))
        return wrong_type(c, value, "a List", err);
    check_bounds(c, rule, value, "length", (int64_t)json_array_size(value));
    size_t path_length = c->path.len;
    for (size_t i = 0; rule->item && i < json_array_size(value); i++) {
        buffer_format(&c->path, ".%zu.member", i + 1);
        json_t *replacement = NULL;
        status result = check_value(c, rule->item, json_array_get(value, i), &replacement, err);
        if (replacement)
            json_array_set_new(value, i, replacement);
        TRY(result);
        c->path.len = path_length;
    }
    return OK;
}

static status check_map(check *c, const shape *rule, json_t *value, error *err) {
    if (!json_is_object(value))
        return wrong_type(c, value, "a Map", err);
    check_bounds(c, rule, value, "length", (int64_t)json_object_size(value));
    if (!rule->item)
        return OK;
    size_t path_length = c->path.len;
    const char *key;
    json_t *item;
    json_object_foreach (value, key, item) {
        buffer_format(&c->path, ".%s", key);
        TRY(check_member(c, rule->item, value, key, err));
        c->path.len = path_length;
    }
    return OK;
}

// In a query or a form, a list of one looks like its item and an empty list like empty text.
static json_t *list_from_text(json_t *value) {
    json_t *list = json_array();
    if (!json_is_string(value) || json_string_length(value) > 0)
        json_array_append(list, value);
    return list;
}

static status check_value(check *c, const shape *rule, json_t *value, json_t **replacement,
                          error *err) {
    switch (rule->type) {
    case SHAPE_STRING:
        return check_string(c, rule, value, err);
    case SHAPE_BLOB:
        return check_blob(c, rule, value, err);
    case SHAPE_STRUCT:
        return check_struct(c, rule->members, value, err);
    case SHAPE_LIST:
        if (c->from_text && !json_is_array(value))
            value = *replacement = list_from_text(value);
        return check_list(c, rule, value, err);
    case SHAPE_MAP:
        return check_map(c, rule, value, err);
    case SHAPE_ANY:
        return OK;
    default:
        return convert_scalar(c, rule, value, replacement, err);
    }
}

static void check_release(check *c) {
    buffer_release(&c->path);
    buffer_release(&c->violations);
}

status shape_check(shape_checker *checker, const shape *members, json_t *input, bool from_text,
                   error *err) {
    SCOPED(check_release) check c = {.checker = checker, .from_text = from_text};
    TRY(check_struct(&c, members, input, err));
    if (c.violation_count == 0)
        return OK;
    return fail_as(err, ST_INVALID, "Validation", "%zu validation error%s detected: %s",
                   c.violation_count, c.violation_count == 1 ? "" : "s",
                   buffer_text(&c.violations));
}
