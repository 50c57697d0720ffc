#include "format/avro/encoding.h"

static const avro_type null_type = {.kind = AVRO_NULL};

const avro_type *avro_branch(cursor *c, const avro_type *type) {
    if (type->kind != AVRO_UNION)
        return type;
    uint64_t branch = (uint64_t)cursor_zigzag(c);
    if (branch >= type->member_count)
        cursor_fail(c);
    return c->failed ? &null_type : type->members[branch].type;
}

static slice read_counted_bytes(cursor *c) {
    return cursor_bytes(c, (uint64_t)cursor_zigzag(c));
}

static void skip_items(cursor *c, const avro_type *type) {
    avro_items items = {.item = type->items};
    while (avro_next_item(c, &items)) {
        if (type->kind == AVRO_MAP)
            read_counted_bytes(c);
        avro_skip(c, type->items);
    }
}

void avro_skip(cursor *c, const avro_type *type) {
    type = avro_branch(c, type);
    switch (type->kind) {
    case AVRO_NULL:
    case AVRO_UNION:
        break;
    case AVRO_BOOLEAN:
    case AVRO_INT:
    case AVRO_LONG:
    case AVRO_ENUM:
        cursor_varint(c);
        break;
    case AVRO_FLOAT:
    case AVRO_DOUBLE:
        avro_read_real(c, type);
        break;
    case AVRO_BYTES:
    case AVRO_STRING:
    case AVRO_FIXED:
        avro_read_bytes(c, type);
        break;
    case AVRO_RECORD:
        for (size_t i = 0; i < type->member_count && !c->failed; i++)
            avro_skip(c, type->members[i].type);
        break;
    case AVRO_ARRAY:
    case AVRO_MAP:
        skip_items(c, type);
        break;
    }
}

static void expect_null(cursor *c, const avro_type *type) {
    if (type->kind != AVRO_NULL)
        cursor_fail(c);
}

int64_t avro_read_integer(cursor *c, const avro_type *type, int64_t if_null) {
    type = avro_branch(c, type);
    if (type->kind == AVRO_BOOLEAN)
        return cursor_byte(c) != 0;
    if (type->kind == AVRO_INT || type->kind == AVRO_LONG)
        return cursor_zigzag(c);
    expect_null(c, type);
    return if_null;
}

double avro_read_real(cursor *c, const avro_type *type) {
    type = avro_branch(c, type);
    if (type->kind == AVRO_FLOAT) {
        uint32_t bits = cursor_le32(c);
        float value;
        memcpy(&value, &bits, sizeof value);
        return value;
    }
    if (type->kind == AVRO_DOUBLE) {
        uint64_t bits = cursor_le64(c);
        double value;
        memcpy(&value, &bits, sizeof value);
        return value;
    }
    expect_null(c, type);
    return 0;
}

slice avro_read_bytes(cursor *c, const avro_type *type) {
    type = avro_branch(c, type);
    if (type->kind == AVRO_BYTES || type->kind == AVRO_STRING)
        return read_counted_bytes(c);
    if (type->kind == AVRO_FIXED)
        return cursor_bytes(c, type->fixed_bytes);
    expect_null(c, type);
    return (slice){0};
}

const avro_type *avro_read_record(cursor *c, const avro_type *type) {
    type = avro_branch(c, type);
    if (type->kind == AVRO_RECORD)
        return type;
    expect_null(c, type);
    return NULL;
}

avro_items avro_read_array(cursor *c, const avro_type *type) {
    type = avro_branch(c, type);
    if (type->kind == AVRO_ARRAY)
        return (avro_items){.item = type->items};
    expect_null(c, type);
    return (avro_items){0};
}

bool avro_next_item(cursor *c, avro_items *items) {
    if (items->item && !items->left_in_block) {
        int64_t count = cursor_zigzag(c);
        if (count < 0)
            cursor_varint(c); // A negative count is followed by the block's size.
        items->left_in_block = count < 0 ? 0 - (uint64_t)count : (uint64_t)count;
    }
    if (c->failed || !items->left_in_block) {
        items->item = NULL;
        return false;
    }
    items->left_in_block--;
    return true;
}
