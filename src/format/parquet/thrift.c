#include "format/parquet/thrift.h"

enum {
    MAX_NESTING = 32,
    MAX_SHORT_STEP = 15, // Between field ids that share a byte with the type.
    LONG_LIST = 15,      // A list's count is in its first byte if it is less than this.
};

static void put_header(thrift_writer *t, int id, thrift_type type) {
    int step = id - t->last_id;
    if (step > 0 && step <= MAX_SHORT_STEP) {
        buffer_append_byte(t->out, (uint8_t)(step << 4 | (int)type));
    } else {
        buffer_append_byte(t->out, (uint8_t)type);
        thrift_add_integer(t->out, id);
    }
    t->last_id = id;
}

void thrift_add_integer(buffer *out, int64_t value) {
    buffer_append_varint(out, zigzag_encode(value));
}

void thrift_add_bytes(buffer *out, slice value) {
    buffer_append_varint(out, value.len);
    buffer_append(out, value);
}

void thrift_put_bool(thrift_writer *t, int id, bool value) {
    put_header(t, id, value ? THRIFT_TRUE : THRIFT_FALSE);
}

void thrift_put_byte(thrift_writer *t, int id, uint8_t value) {
    put_header(t, id, THRIFT_BYTE);
    buffer_append_byte(t->out, value);
}

void thrift_put_i32(thrift_writer *t, int id, int64_t value) {
    INVARIANT(value == (int32_t)value);
    put_header(t, id, THRIFT_I32);
    thrift_add_integer(t->out, value);
}

void thrift_put_i64(thrift_writer *t, int id, int64_t value) {
    put_header(t, id, THRIFT_I64);
    thrift_add_integer(t->out, value);
}

void thrift_put_bytes(thrift_writer *t, int id, slice value) {
    put_header(t, id, THRIFT_BINARY);
    thrift_add_bytes(t->out, value);
}

thrift_writer thrift_put_struct(thrift_writer *t, int id) {
    put_header(t, id, THRIFT_STRUCT);
    return (thrift_writer){t->out};
}

void thrift_put_empty_struct(thrift_writer *t, int id) {
    thrift_writer empty = thrift_put_struct(t, id);
    thrift_end(&empty);
}

void thrift_end(thrift_writer *t) {
    buffer_append_byte(t->out, 0);
}

void thrift_put_list(thrift_writer *t, int id, thrift_type item_type, size_t count) {
    put_header(t, id, THRIFT_LIST);
    buffer_append_byte(t->out, (uint8_t)(MIN(count, LONG_LIST) << 4 | item_type));
    if (count >= LONG_LIST)
        buffer_append_varint(t->out, count);
}

static size_t read_list_header(cursor *in, thrift_type *item_type) {
    uint8_t header = cursor_byte(in);
    uint64_t count = header >> 4 == LONG_LIST ? cursor_varint(in) : header >> 4;
    *item_type = header & 0x0f;
    if (count > in->rest.len)
        cursor_fail(in);
    return in->failed ? 0 : count;
}

static bool read_field_header(thrift_reader *t) {
    uint8_t header = cursor_byte(t->in);
    if (header == 0)
        return false;
    t->type = header & 0x0f;
    t->id = (int16_t)(header >> 4 ? t->id + (header >> 4) : cursor_zigzag(t->in));
    // A boolean field has its value in its type.
    t->is_unread = t->type != THRIFT_TRUE && t->type != THRIFT_FALSE;
    return !t->in->failed;
}

static void skip_value(cursor *in, thrift_type type, int depth);

static void skip_container(cursor *in, thrift_type type, int depth) {
    if (type == THRIFT_STRUCT) {
        for (thrift_reader t = {in}; read_field_header(&t);)
            if (t.is_unread)
                skip_value(in, t.type, depth);
    } else if (type == THRIFT_MAP) {
        uint64_t count = cursor_varint(in);
        uint8_t types = count ? cursor_byte(in) : 0;
        for (; count > 0 && !in->failed; count--) {
            skip_value(in, types >> 4, depth);
            skip_value(in, types & 0x0f, depth);
        }
    } else {
        thrift_type item_type = 0;
        for (size_t count = read_list_header(in, &item_type); count > 0 && !in->failed; count--)
            skip_value(in, item_type, depth);
    }
}

static void skip_value(cursor *in, thrift_type type, int depth) {
    if (type >= THRIFT_TRUE && type <= THRIFT_BYTE)
        cursor_byte(in);
    else if (type >= THRIFT_I16 && type <= THRIFT_I64)
        cursor_varint(in);
    else if (type == THRIFT_DOUBLE || type == THRIFT_UUID)
        cursor_bytes(in, type == THRIFT_DOUBLE ? 8 : 16);
    else if (type == THRIFT_BINARY)
        cursor_bytes(in, cursor_varint(in));
    else if (type >= THRIFT_LIST && type <= THRIFT_STRUCT && depth < MAX_NESTING)
        skip_container(in, type, depth + 1);
    else
        cursor_fail(in);
}

bool thrift_next(thrift_reader *t) {
    if (t->is_unread)
        skip_value(t->in, t->type, 0);
    t->is_unread = false;
    return read_field_header(t);
}

static void take_field(thrift_reader *t, thrift_type lowest, thrift_type highest) {
    if (t->type < lowest || t->type > highest)
        cursor_fail(t->in);
    t->is_unread = false;
}

bool thrift_bool(thrift_reader *t) {
    take_field(t, THRIFT_TRUE, THRIFT_FALSE);
    return t->type == THRIFT_TRUE;
}

int64_t thrift_i64(thrift_reader *t) {
    take_field(t, THRIFT_BYTE, THRIFT_I64);
    return t->type == THRIFT_BYTE ? (int8_t)cursor_byte(t->in) : cursor_zigzag(t->in);
}

int32_t thrift_i32(thrift_reader *t) {
    int64_t value = thrift_i64(t);
    if (value != (int32_t)value)
        cursor_fail(t->in);
    return (int32_t)value;
}

slice thrift_bytes(thrift_reader *t) {
    take_field(t, THRIFT_BINARY, THRIFT_BINARY);
    return cursor_bytes(t->in, cursor_varint(t->in));
}

thrift_reader thrift_struct(thrift_reader *t) {
    take_field(t, THRIFT_STRUCT, THRIFT_STRUCT);
    return (thrift_reader){t->in};
}

size_t thrift_struct_list(thrift_reader *t) {
    take_field(t, THRIFT_LIST, THRIFT_LIST);
    thrift_type item_type = 0;
    size_t count = read_list_header(t->in, &item_type);
    if (count > 0 && item_type != THRIFT_STRUCT)
        cursor_fail(t->in);
    return t->in->failed ? 0 : count;
}
