#include "format/column/variant.h"

#include "base/cursor.h"
#include "base/vec.h"

enum { KIND_PRIMITIVE, KIND_SHORT_STRING, KIND_OBJECT, KIND_ARRAY };
enum { PRIMITIVE_TRUE = 1, PRIMITIVE_FALSE = 2, MAX_SHORT_STRING = 63, METADATA_VERSION = 1 };

// By their number in the encoding. A width of 0 for strings and binary means that a length leads.
static const struct {
    type_kind kind;
    uint8_t width;
} primitives[] = {
    {TYPE_UNKNOWN, 0},     {TYPE_BOOLEAN, 0},   {TYPE_BOOLEAN, 0},        {TYPE_INT, 1},
    {TYPE_INT, 2},         {TYPE_INT, 4},       {TYPE_LONG, 8},           {TYPE_DOUBLE, 8},
    {TYPE_DECIMAL, 4},     {TYPE_DECIMAL, 8},   {TYPE_DECIMAL, 16},       {TYPE_DATE, 4},
    {TYPE_TIMESTAMPTZ, 8}, {TYPE_TIMESTAMP, 8}, {TYPE_FLOAT, 4},          {TYPE_BINARY, 0},
    {TYPE_STRING, 0},      {TYPE_TIME, 8},      {TYPE_TIMESTAMPTZ_NS, 8}, {TYPE_TIMESTAMP_NS, 8},
    {TYPE_UUID, 16},
};

static size_t load_unsigned(const uint8_t *bytes, size_t width) {
    size_t value = 0;
    for (size_t i = 0; i < width; i++)
        value |= (size_t)bytes[i] << (8 * i);
    return value;
}

static size_t read_unsigned(cursor *in, size_t width) {
    slice bytes = cursor_bytes(in, width);
    return load_unsigned(bytes.ptr, bytes.len);
}

static size_t offset_at(const variant_table *table, size_t index) {
    return load_unsigned(table->offsets + (index * table->offset_bytes), table->offset_bytes);
}

// The table's count and offset size are known. Its last offset is the length of its data.
static void read_table(cursor *in, variant_table *table) {
    table->offsets = cursor_bytes(in, (table->count + 1) * table->offset_bytes).ptr;
    if (!in->failed)
        table->data = cursor_bytes(in, offset_at(table, table->count));
}

bool variant_read_names(slice metadata, variant_table *names) {
    cursor in = cursor_over(metadata);
    uint8_t header = cursor_byte(&in);
    *names = (variant_table){.offset_bytes = (header >> 6) + 1U};
    names->count = read_unsigned(&in, names->offset_bytes);
    read_table(&in, names);
    return !in.failed && (header & 0x0f) == METADATA_VERSION;
}

bool variant_name(const variant_table *names, size_t id, slice *name) {
    if (id >= names->count)
        return false;
    size_t start = offset_at(names, id);
    size_t end = offset_at(names, id + 1);
    *name = slice_drop(slice_take(names->data, end), start);
    return start <= end && end <= names->data.len;
}

static datum read_number(slice bytes, type_kind kind) {
    datum value = {.decimal = (int8_t)bytes.ptr[bytes.len - 1] < 0 ? -1 : 0};
    memcpy(&value.decimal, bytes.ptr, bytes.len);
    if (kind == TYPE_FLOAT) {
        float narrow = 0;
        memcpy(&narrow, bytes.ptr, sizeof narrow);
        value.real = narrow;
    }
    return value;
}

static void read_primitive(cursor *in, size_t number, variant_value *out) {
    if (number >= COUNT_OF(primitives)) {
        cursor_fail(in);
        return;
    }
    type_kind kind = out->type.kind = primitives[number].kind;
    size_t width = primitives[number].width;
    if (kind == TYPE_DECIMAL)
        out->type.scale = cursor_byte(in);
    if (kind == TYPE_STRING || kind == TYPE_BINARY)
        width = cursor_le32(in);
    slice bytes = cursor_bytes(in, width);
    if (type_holds_bytes(kind))
        out->primitive.bytes = bytes;
    else if (bytes.len > 0)
        out->primitive = read_number(bytes, kind);
    else
        out->primitive = (datum){kind == TYPE_UNKNOWN, .integer = number == PRIMITIVE_TRUE};
    if (out->type.scale > DECIMAL_MAX_PRECISION)
        cursor_fail(in);
}

static void read_container(cursor *in, bool is_object, unsigned flags, variant_value *out) {
    bool is_large = flags & (is_object ? 0x10 : 0x04);
    out->type.kind = is_object ? TYPE_STRUCT : TYPE_LIST;
    out->members.offset_bytes = (flags & 3) + 1;
    out->members.count = read_unsigned(in, is_large ? 4 : 1);
    out->id_bytes = is_object ? (flags >> 2 & 3) + 1 : 0;
    out->ids = cursor_bytes(in, out->members.count * out->id_bytes).ptr;
    read_table(in, &out->members);
}

bool variant_read(slice start, variant_value *out) {
    cursor in = cursor_over(start);
    uint8_t header = cursor_byte(&in);
    *out = (variant_value){0};
    if ((header & 3) == KIND_PRIMITIVE) {
        read_primitive(&in, header >> 2, out);
    } else if ((header & 3) == KIND_SHORT_STRING) {
        out->type.kind = TYPE_STRING;
        out->primitive.bytes = cursor_bytes(&in, header >> 2);
    } else {
        read_container(&in, (header & 3) == KIND_OBJECT, header >> 2, out);
    }
    out->bytes = slice_take(start, start.len - in.rest.len);
    return !in.failed;
}

bool variant_member(const variant_value *container, size_t index, variant_value *out) {
    const variant_table *members = &container->members;
    return variant_read(slice_drop(members->data, offset_at(members, index)), out);
}

size_t variant_member_name_id(const variant_value *object, size_t index) {
    return load_unsigned(object->ids + (index * object->id_bytes), object->id_bytes);
}

// COUNT_OF(primitives) if there is none.
static size_t primitive_number(data_type type, size_t int_bytes) {
    size_t least_width = type.kind == TYPE_INT ? int_bytes : 0;
    if (type.kind == TYPE_DECIMAL)
        least_width = decimal_stored_bytes(type.precision);
    size_t number = 0;
    while (number < COUNT_OF(primitives) &&
           (primitives[number].kind != type.kind || primitives[number].width < least_width))
        number++;
    return number;
}

bool variant_put_primitive(buffer *out, data_type type, size_t int_bytes, datum value) {
    if (type.kind == TYPE_STRING && value.bytes.len <= MAX_SHORT_STRING) {
        buffer_append_byte(out, (uint8_t)(value.bytes.len << 2 | KIND_SHORT_STRING));
        buffer_append(out, value.bytes);
        return true;
    }
    size_t number = primitive_number(type, int_bytes);
    if (number == COUNT_OF(primitives))
        return false;
    if (type.kind == TYPE_BOOLEAN)
        number = value.integer ? PRIMITIVE_TRUE : PRIMITIVE_FALSE;
    buffer_append_byte(out, (uint8_t)(number << 2 | KIND_PRIMITIVE));
    if (type.kind == TYPE_DECIMAL)
        buffer_append_byte(out, (uint8_t)type.scale);
    if (type.kind == TYPE_STRING || type.kind == TYPE_BINARY)
        buffer_append_le32(out, (uint32_t)value.bytes.len);
    if (type_holds_bytes(type.kind))
        buffer_append(out, value.bytes);
    else if (type.kind == TYPE_FLOAT)
        buffer_append(out, slice_of(&(float){(float)value.real}, sizeof(float)));
    else
        buffer_append(out, slice_of(&value.decimal, primitives[number].width));
    return true;
}

static size_t bytes_to_hold(size_t value) {
    return 1U + (value > 0xff) + (value > 0xffff) + (value > 0xffffff);
}

static uint8_t *store_unsigned(uint8_t *into, size_t value, size_t width) {
    memcpy(into, &value, width);
    return into + width;
}

static int compare_slots(const void *a, const void *b) {
    return slice_compare(((const variant_slot *)a)->name, ((const variant_slot *)b)->name);
}

void variant_put_container(buffer *out, size_t start, bool is_object, variant_slot *slots,
                           size_t count) {
    size_t highest_id = 0;
    for (size_t i = 0; i < count; i++)
        highest_id = MAX(highest_id, slots[i].name_id);
    if (is_object)
        vec_sort(slots, count, sizeof *slots, compare_slots);
    size_t data_bytes = out->len - start;
    size_t is_large = count > UINT8_MAX;
    size_t count_bytes = is_large ? 4 : 1;
    size_t id_bytes = is_object ? bytes_to_hold(highest_id) : 0;
    size_t offset_bytes = bytes_to_hold(data_bytes);
    size_t flags = offset_bytes - 1;
    flags |= is_object ? is_large << 4 | (id_bytes - 1) << 2 : is_large << 2;

    size_t header_bytes = 1 + count_bytes + (count * id_bytes) + ((count + 1) * offset_bytes);
    buffer_extend(out, header_bytes);
    uint8_t *into = out->ptr + start;
    memmove(into + header_bytes, into, data_bytes);
    *into++ = (uint8_t)(flags << 2 | (is_object ? KIND_OBJECT : KIND_ARRAY));
    into = store_unsigned(into, count, count_bytes);
    for (size_t i = 0; i < count; i++)
        into = store_unsigned(into, slots[i].name_id, id_bytes);
    for (size_t i = 0; i < count; i++)
        into = store_unsigned(into, slots[i].start - start, offset_bytes);
    store_unsigned(into, data_bytes, offset_bytes);
}
