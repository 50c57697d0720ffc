#include "format/cbor/cbor.h"

#include "base/base64.h"
#include "base/utf8.h"

#include <math.h>

#define TIME_KEY "#time" // No member of any API has this name.

enum { TAG_EPOCH_TIME = 1 };

enum {
    MAX_DEPTH = 128,
    MAX_ITEMS = 200000, // An item of one byte can take two hundred in a tree.
    MINOR_FALSE = 20,
    MINOR_TRUE = 21,
    MINOR_NULL = 22,
    MINOR_UNDEFINED = 23,
    MINOR_8_BITS = 24,
    MINOR_16_BITS = 25,
    MINOR_32_BITS = 26,
    MINOR_64_BITS = 27,
};

cbor_head cbor_read_head(cursor *c) {
    uint8_t first = cursor_byte(c);
    cbor_head head = {.major = first >> 5, .minor = first & 31};
    if (head.minor < MINOR_8_BITS) {
        head.value = head.minor;
    } else if (head.minor <= MINOR_64_BITS) {
        for (int i = 0; i < 1 << (head.minor - MINOR_8_BITS); i++)
            head.value = head.value << 8 | cursor_byte(c);
    } else if (head.minor != CBOR_INDEFINITE || head.major < CBOR_MAJOR_BYTES ||
               head.major > CBOR_MAJOR_MAP) {
        cursor_fail(c);
    }
    return head;
}

bool cbor_has_more(cursor *c, cbor_head *container) {
    if (c->failed)
        return false;
    if (container->minor != CBOR_INDEFINITE) {
        if (container->value == 0)
            return false;
        container->value--;
        return true;
    }
    if (c->rest.len == 0 || c->rest.ptr[0] != CBOR_BREAK_BYTE)
        return true;
    cursor_byte(c);
    return false;
}

static json_t *read_string(cursor *c, cbor_head head) {
    SCOPED(buffer_release) buffer joined = {0};
    slice bytes = cursor_bytes(c, head.value);
    while (head.minor == CBOR_INDEFINITE && cbor_has_more(c, &head)) {
        cbor_head chunk = cbor_read_head(c);
        if (chunk.major != head.major || chunk.minor == CBOR_INDEFINITE)
            return NULL;
        buffer_append(&joined, cursor_bytes(c, chunk.value));
        bytes = buffer_view(&joined);
    }
    if (head.major == CBOR_MAJOR_TEXT) {
        bool is_text = utf8_is_valid(bytes) && slice_find_byte(bytes, '\0') == SLICE_NONE;
        return is_text ? doc_string(bytes) : NULL;
    }
    SCOPED(buffer_release) buffer text = {0};
    base64_encode(&text, bytes);
    return doc_string(buffer_view(&text));
}

static double from_half(uint64_t bits) {
    int exponent = (int)(bits >> 10) & 31;
    double fraction = (double)(bits & 1023);
    if (exponent == 31)
        return NAN;
    double size = exponent == 0 ? ldexp(fraction, -24) : ldexp(fraction + 1024, exponent - 25);
    return bits & 0x8000 ? -size : size;
}

// jansson gives null for a number that is not finite.
static json_t *read_simple(cbor_head head) {
    float single;
    double real;
    switch (head.minor) {
    case MINOR_FALSE:
    case MINOR_TRUE:
        return json_boolean(head.minor == MINOR_TRUE);
    case MINOR_NULL:
    case MINOR_UNDEFINED:
        return json_null();
    case MINOR_16_BITS:
        return json_real(from_half(head.value));
    case MINOR_32_BITS:
        memcpy(&single, &(uint32_t){(uint32_t)head.value}, sizeof single);
        return json_real(single);
    case MINOR_64_BITS:
        memcpy(&real, &head.value, sizeof real);
        return json_real(real);
    default:
        return NULL;
    }
}

typedef struct {
    cursor in;
    size_t item_count;
} parser;

// A new reference. Null, with the cursor failed, if the item is malformed.
static json_t *read_item(parser *p, int depth);

static json_t *read_array(parser *p, cbor_head head, int depth) {
    json_t *array = json_array();
    while (cbor_has_more(&p->in, &head))
        doc_append(array, read_item(p, depth + 1));
    return array;
}

static json_t *read_map(parser *p, cbor_head head, int depth) {
    json_t *object = json_object();
    while (cbor_has_more(&p->in, &head)) {
        json_t *key = read_item(p, depth + 1);
        if (json_is_string(key))
            doc_set(object, json_string_value(key), read_item(p, depth + 1));
        else
            cursor_fail(&p->in);
        json_decref(key);
    }
    return object;
}

static json_t *read_content(parser *p, cbor_head head, int depth) {
    switch (head.major) {
    case CBOR_MAJOR_UNSIGNED:
        return head.value <= INT64_MAX ? json_integer((int64_t)head.value) : NULL;
    case CBOR_MAJOR_NEGATIVE:
        return head.value <= INT64_MAX ? json_integer(-1 - (int64_t)head.value) : NULL;
    case CBOR_MAJOR_BYTES:
    case CBOR_MAJOR_TEXT:
        return read_string(&p->in, head);
    case CBOR_MAJOR_ARRAY:
        return read_array(p, head, depth);
    case CBOR_MAJOR_MAP:
        return read_map(p, head, depth);
    case CBOR_MAJOR_TAG:
        return read_item(p, depth + 1);
    default:
        return read_simple(head);
    }
}

static json_t *read_item(parser *p, int depth) {
    cbor_head head = cbor_read_head(&p->in);
    bool is_too_much = depth > MAX_DEPTH || ++p->item_count > MAX_ITEMS;
    json_t *item = p->in.failed || is_too_much ? NULL : read_content(p, head, depth);
    if (item && !p->in.failed)
        return item;
    json_decref(item);
    cursor_fail(&p->in);
    return NULL;
}

size_t cbor_tree_bytes(slice bytes) {
    size_t tree_bytes = bytes.len / 3 * 4; // Byte strings become base64.
    cursor c = cursor_over(bytes);
    for (size_t items = 0; c.rest.len && !c.failed && items < MAX_ITEMS;) {
        if (c.rest.ptr[0] == CBOR_BREAK_BYTE) {
            cursor_byte(&c);
            continue;
        }
        cbor_head head = cbor_read_head(&c);
        items++;
        tree_bytes += DOC_ITEM_BYTES;
        if (head.major == CBOR_MAJOR_BYTES || head.major == CBOR_MAJOR_TEXT)
            cursor_bytes(&c, head.value);
        else if (head.major == CBOR_MAJOR_ARRAY || head.major == CBOR_MAJOR_MAP)
            tree_bytes += DOC_CONTAINER_BYTES;
    }
    return tree_bytes;
}

status cbor_parse_document(slice bytes, arena *mem, json_t **out, error *err) {
    parser p = {.in = cursor_over(bytes)};
    json_t *item = read_item(&p, 0);
    if (p.item_count > MAX_ITEMS)
        return fail(err, ST_INVALID, "CBOR with more than the limit of %d items", MAX_ITEMS);
    if (item)
        *out = doc_keep(mem, item);
    if (!item || p.in.rest.len > 0)
        return fail(err, ST_INVALID, "not valid CBOR, near byte %td", p.in.rest.ptr - bytes.ptr);
    return OK;
}

static void write_sized_head(buffer *out, cbor_major major, uint8_t minor, uint64_t value) {
    buffer_append_byte(out, (uint8_t)(major << 5 | minor));
    for (int shift = 8 << (minor - MINOR_8_BITS); shift > 0; shift -= 8)
        buffer_append_byte(out, (uint8_t)(value >> (shift - 8)));
}

void cbor_write_head(buffer *out, cbor_major major, uint64_t value) {
    if (value < MINOR_8_BITS)
        buffer_append_byte(out, (uint8_t)(major << 5 | value));
    else if (value <= UINT8_MAX)
        write_sized_head(out, major, MINOR_8_BITS, value);
    else if (value <= UINT16_MAX)
        write_sized_head(out, major, MINOR_16_BITS, value);
    else
        write_sized_head(out, major, value <= UINT32_MAX ? MINOR_32_BITS : MINOR_64_BITS, value);
}

void cbor_write_int(buffer *out, int64_t value) {
    if (value >= 0)
        cbor_write_head(out, CBOR_MAJOR_UNSIGNED, (uint64_t)value);
    else
        cbor_write_head(out, CBOR_MAJOR_NEGATIVE, (uint64_t)(-1 - value));
}

void cbor_write_string(buffer *out, cbor_major major, slice bytes) {
    cbor_write_head(out, major, bytes.len);
    buffer_append(out, bytes);
}

json_t *cbor_time(int64_t epoch_ms) {
    return json_pack("{sf}", TIME_KEY, (double)epoch_ms / 1000);
}

void cbor_write_document(buffer *out, const json_t *value) {
    const char *key;
    json_t *member;
    const json_t *seconds = json_object_get(value, TIME_KEY);
    if (json_is_real(seconds)) {
        cbor_write_head(out, CBOR_MAJOR_TAG, TAG_EPOCH_TIME);
        value = seconds;
    }
    switch (json_typeof(value)) {
    case JSON_OBJECT:
        cbor_write_head(out, CBOR_MAJOR_MAP, json_object_size(value));
        json_object_foreach ((json_t *)value, key, member) {
            cbor_write_string(out, CBOR_MAJOR_TEXT, slice_text(key));
            cbor_write_document(out, member);
        }
        break;
    case JSON_ARRAY:
        cbor_write_head(out, CBOR_MAJOR_ARRAY, json_array_size(value));
        for (size_t i = 0; i < json_array_size(value); i++)
            cbor_write_document(out, json_array_get(value, i));
        break;
    case JSON_STRING:
        cbor_write_string(out, CBOR_MAJOR_TEXT,
                          slice_of(json_string_value(value), json_string_length(value)));
        break;
    case JSON_INTEGER:
        cbor_write_int(out, json_integer_value(value));
        break;
    case JSON_REAL:
        write_sized_head(out, CBOR_MAJOR_SIMPLE, MINOR_64_BITS,
                         load_le64(&(double){json_real_value(value)}));
        break;
    case JSON_NULL:
        cbor_write_head(out, CBOR_MAJOR_SIMPLE, MINOR_NULL);
        break;
    default:
        cbor_write_head(out, CBOR_MAJOR_SIMPLE, json_is_true(value) ? MINOR_TRUE : MINOR_FALSE);
    }
}
