#include "base/document.h"

#include "base/encoding.h"
#include "base/utf8.h"

static void drop_reference(void *value) {
    json_decref(value);
}

json_t *doc_keep(arena *mem, json_t *value) {
    arena_defer(mem, drop_reference, value);
    return value;
}

size_t doc_tree_bytes(slice text) {
    size_t bytes = text.len;
    bool in_string = false;
    for (size_t i = 0; i < text.len; i++) {
        uint8_t c = text.ptr[i];
        if (c == '"')
            in_string = !in_string;
        else if (in_string)
            i += c == '\\';
        else if (c == '{' || c == '[')
            bytes += DOC_CONTAINER_BYTES + DOC_ITEM_BYTES;
        else if (c == ',')
            bytes += DOC_ITEM_BYTES;
    }
    return bytes;
}

status doc_parse(slice text, arena *mem, json_t **out, error *err) {
    json_error_t why;
    const char *start = text.len ? (const char *)text.ptr : "";
    json_t *value = json_loadb(start, text.len, JSON_DECODE_ANY, &why);
    if (!value) {
        bool has_nul = json_error_code(&why) == json_error_null_character;
        return fail(err, ST_INVALID, "malformed JSON at line %d, column %d: %s", why.line,
                    why.column, has_nul ? "a string holds \\u0000" : why.text);
    }
    *out = doc_keep(mem, value);
    return OK;
}

static int append_text(const char *text, size_t length, void *out) {
    buffer_append(out, slice_of(text, length));
    return 0;
}

void doc_write(buffer *out, const json_t *value) {
    int result = json_dump_callback(value, append_text, out, JSON_COMPACT | JSON_ENCODE_ANY);
    INVARIANT(result == 0);
}

const char *doc_dump(arena *mem, const json_t *value) {
    buffer text = {0};
    doc_write(&text, value);
    return (const char *)arena_adopt(mem, &text).ptr;
}

json_t *doc_get(const json_t *object, const char *key) {
    json_t *value = json_object_get(object, key);
    return json_is_null(value) ? NULL : value;
}

const char *doc_text(const json_t *object, const char *key) {
    return json_string_value(json_object_get(object, key));
}

const char *doc_text_or(const json_t *object, const char *key, const char *fallback) {
    const char *text = doc_text(object, key);
    return text ? text : fallback;
}

int64_t doc_int(const json_t *object, const char *key, int64_t fallback) {
    const json_t *value = json_object_get(object, key);
    return json_is_integer(value) ? json_integer_value(value) : fallback;
}

bool doc_bool(const json_t *object, const char *key, bool fallback) {
    const json_t *value = json_object_get(object, key);
    return json_is_boolean(value) ? json_is_true(value) : fallback;
}

static status need(const json_t *object, const char *key, json_type type, const char *wanted,
                   error *err) {
    const json_t *value = doc_get(object, key);
    if (!value)
        return fail(err, ST_INVALID, "\"%s\" is missing; it must be %s", key, wanted);
    return json_typeof(value) == type ? OK
                                      : fail(err, ST_INVALID, "\"%s\" must be %s", key, wanted);
}

status doc_need_text(const json_t *object, const char *key, const char **out, error *err) {
    *out = doc_text(object, key);
    return need(object, key, JSON_STRING, "a string", err);
}

status doc_need_int(const json_t *object, const char *key, int64_t *out, error *err) {
    *out = doc_int(object, key, 0);
    return need(object, key, JSON_INTEGER, "an integer", err);
}

status doc_need_array(const json_t *object, const char *key, json_t **out, error *err) {
    *out = doc_get(object, key);
    return need(object, key, JSON_ARRAY, "an array", err);
}

status doc_need_object(const json_t *object, const char *key, json_t **out, error *err) {
    *out = doc_get(object, key);
    return need(object, key, JSON_OBJECT, "an object", err);
}

static json_t *pointer_step(const json_t *from, slice step) {
    uint64_t index;
    if (json_is_array(from))
        return slice_to_u64(step, &index) ? json_array_get(from, index) : NULL;

    SCOPED(buffer_release) buffer name = {0};
    while (step.len) {
        if (slice_skip_prefix(&step, SLICE("~0"))) {
            buffer_append_byte(&name, '~');
        } else if (slice_skip_prefix(&step, SLICE("~1"))) {
            buffer_append_byte(&name, '/');
        } else {
            buffer_append_byte(&name, step.ptr[0]);
            step = slice_drop(step, 1);
        }
    }
    return json_object_get(from, buffer_text(&name));
}

json_t *doc_resolve(const json_t *root, const char *reference) {
    if (text_equal(reference, "#"))
        return (json_t *)root;
    SCOPED(buffer_release) buffer pointer = {0};
    if (!text_starts_with(reference, "#/") || !percent_decode(&pointer, slice_text(reference + 2)))
        return NULL;
    slice rest = buffer_view(&pointer);
    json_t *found = (json_t *)root;
    while (found && rest.len)
        found = pointer_step(found, slice_cut(&rest, '/'));
    return found;
}

json_t *doc_string(slice text) {
    if (text.len && utf8_is_valid(text))
        return json_stringn_nocheck((const char *)text.ptr, text.len);
    SCOPED(buffer_release) buffer repaired = {0};
    utf8_append_repaired(&repaired, text);
    return json_stringn_nocheck(buffer_text(&repaired), repaired.len);
}

void doc_set(json_t *object, const char *key, json_t *value) {
    if (!value)
        return;
    SCOPED(buffer_release) buffer repaired = {0};
    if (!utf8_is_valid(slice_text(key))) {
        utf8_append_repaired(&repaired, slice_text(key));
        key = buffer_text(&repaired);
    }
    int result = json_object_set_new_nocheck(object, key, value);
    INVARIANT(result == 0);
}

void doc_set_text(json_t *object, const char *key, const char *text) {
    if (text)
        doc_set(object, key, doc_string(slice_text(text)));
}

void doc_set_int(json_t *object, const char *key, int64_t value) {
    doc_set(object, key, json_integer(value));
}

void doc_set_bool(json_t *object, const char *key, bool value) {
    doc_set(object, key, json_boolean(value));
}

void doc_append(json_t *array, json_t *value) {
    if (!value)
        return;
    int result = json_array_append_new(array, value);
    INVARIANT(result == 0);
}

json_t *doc_set_object(json_t *object, const char *key) {
    json_t *added = json_object();
    doc_set(object, key, added);
    return added;
}

json_t *doc_set_array(json_t *object, const char *key) {
    json_t *added = json_array();
    doc_set(object, key, added);
    return added;
}

json_t *doc_append_object(json_t *array) {
    json_t *added = json_object();
    doc_append(array, added);
    return added;
}
