#include "format/column/batch.h"

#include "base/memory.h"

size_t column_width(data_type type) {
    switch (type.kind) {
    case TYPE_BOOLEAN:
    case TYPE_UNKNOWN:
        return 1;
    case TYPE_INT:
    case TYPE_DATE:
    case TYPE_FLOAT:
        return 4;
    case TYPE_DECIMAL:
    case TYPE_UUID:
        return 16;
    case TYPE_FIXED:
        return (size_t)type.length;
    default:
        return type_holds_bytes(type.kind) ? 0 : 8;
    }
}

void column_init(column *c, const field *leaf) {
    *c = (column){.leaf = leaf, .width = column_width(leaf->type)};
    column_clear(c);
}

void column_clear(column *c) {
    c->entry_count = 0;
    c->value_count = 0;
    c->def_levels.len = 0;
    c->rep_levels.len = 0;
    c->values.len = 0;
    c->offsets.len = 0;
    if (!c->width) {
        buffer_append_le32(&c->offsets, 0);
        buffer_reserve(&c->values, 0); // So that even empty values point at padded memory.
    }
}

void column_release(column *c) {
    buffer_release(&c->def_levels);
    buffer_release(&c->rep_levels);
    buffer_release(&c->values);
    buffer_release(&c->offsets);
}

void batch_init(batch *b, const schema *s) {
    *b = (batch){.schema = s, .columns = NEW_ARRAY(column, s->leaf_count)};
    for (size_t i = 0; i < s->leaf_count; i++)
        column_init(&b->columns[i], s->leaves[i]);
}

static size_t column_count(const batch *b) {
    return b->columns ? b->schema->leaf_count : 0;
}

void batch_clear(batch *b) {
    for (size_t i = 0; i < column_count(b); i++)
        column_clear(&b->columns[i]);
    b->row_count = 0;
}

void batch_release(batch *b) {
    for (size_t i = 0; i < column_count(b); i++)
        column_release(&b->columns[i]);
    memory_free(b->columns);
    *b = (batch){0};
}

size_t column_size_bytes(const column *c) {
    size_t offset_bytes = c->width ? 0 : c->value_count * sizeof(uint32_t);
    return c->def_levels.len + c->rep_levels.len + c->values.len + offset_bytes;
}

size_t column_held_bytes(const column *c) {
    return c->def_levels.cap + c->rep_levels.cap + c->values.cap + c->offsets.cap;
}

size_t batch_size_bytes(const batch *b) {
    size_t total = 0;
    for (size_t i = 0; i < column_count(b); i++)
        total += column_size_bytes(&b->columns[i]);
    return total;
}

size_t levels_count(const uint8_t *levels, size_t count, uint8_t level) {
    // Counting in bytes, a block at a time, is what lets compilers use vector code.
    enum { BLOCK = 128 };
    size_t total = 0;
    for (; count >= BLOCK; count -= BLOCK, levels += BLOCK) {
        uint8_t matches = 0;
        for (size_t i = 0; i < BLOCK; i++)
            matches += levels[i] == level;
        total += matches;
    }
    for (size_t i = 0; i < count; i++)
        total += levels[i] == level;
    return total;
}

// The entry that follows the `row_count` rows that start at `entry`.
static size_t end_of_rows(const column *c, size_t entry, size_t row_count) {
    enum { STRIDE = 128 };
    if (c->leaf->rep_level == 0)
        return entry + row_count;
    const uint8_t *levels = c->rep_levels.ptr;
    for (; row_count >= STRIDE && c->entry_count - entry >= STRIDE; entry += STRIDE)
        row_count -= levels_count(levels + entry, STRIDE, 0);
    for (; entry < c->entry_count; entry++)
        if (levels[entry] == 0 && row_count-- == 0)
            break;
    return entry;
}

void column_skip_rows(column_cursor *at, size_t row_count) {
    const column *c = at->source;
    size_t entries = end_of_rows(c, at->entry, row_count) - at->entry;
    if (c->value_count == c->entry_count)
        at->value += entries;
    else
        at->value += levels_count(c->def_levels.ptr + at->entry, entries, c->leaf->def_level);
    at->entry += entries;
}

void column_append_values(column *to, const column *from, size_t first, size_t count) {
    to->value_count += count;
    if (count == 0)
        return;
    if (from->width) {
        buffer_append(&to->values,
                      slice_of(from->values.ptr + (first * from->width), count * from->width));
        return;
    }
    const uint32_t *offsets = column_offsets(from) + first;
    uint32_t shift = (uint32_t)to->values.len - offsets[0];
    uint32_t *ends = (uint32_t *)buffer_extend(&to->offsets, count * sizeof *ends);
    for (size_t i = 0; i < count; i++)
        ends[i] = offsets[i + 1] + shift;
    buffer_append(&to->values,
                  slice_of(from->values.ptr + offsets[0], offsets[count] - offsets[0]));
}

void column_append_next_rows(column *to, column_cursor *at, size_t row_count) {
    const column *from = at->source;
    column_cursor start = *at;
    column_skip_rows(at, row_count);
    size_t entries = at->entry - start.entry;
    if (from->leaf->def_level > 0)
        buffer_append(&to->def_levels, slice_of(from->def_levels.ptr + start.entry, entries));
    if (from->leaf->rep_level > 0)
        buffer_append(&to->rep_levels, slice_of(from->rep_levels.ptr + start.entry, entries));
    to->entry_count += entries;
    column_append_values(to, from, start.value, at->value - start.value);
}

column_cursor *batch_new_cursors(const batch *rows) {
    column_cursor *at = NEW_ARRAY(column_cursor, column_count(rows));
    batch_rewind_cursors(rows, at);
    return at;
}

void batch_rewind_cursors(const batch *rows, column_cursor *at) {
    for (size_t i = 0; i < column_count(rows); i++)
        at[i] = (column_cursor){.source = &rows->columns[i]};
}

void batch_append_next(batch *to, column_cursor *at, size_t row_count) {
    for (size_t i = 0; i < column_count(to) && row_count > 0; i++)
        column_append_next_rows(&to->columns[i], &at[i], row_count);
    to->row_count += row_count;
}

void batch_append_range(batch *to, const batch *from, size_t first_row, size_t row_count) {
    INVARIANT(first_row + row_count <= from->row_count);
    for (size_t i = 0; i < column_count(from) && row_count > 0; i++) {
        column_cursor at = {.source = &from->columns[i]};
        column_skip_rows(&at, first_row);
        column_append_next_rows(&to->columns[i], &at, row_count);
    }
    to->row_count += row_count;
}

// Ascending rows are copied in runs, in one pass over the column.
static void append_ascending(column *to, const column *from, const uint32_t *rows, size_t count) {
    column_cursor at = {.source = from};
    size_t next_row = 0;
    for (size_t i = 0; i < count;) {
        size_t run = 1;
        while (i + run < count && rows[i + run] == rows[i] + run)
            run++;
        column_skip_rows(&at, rows[i] - next_row);
        column_append_next_rows(to, &at, run);
        next_row = rows[i] + run;
        i += run;
    }
}

// Rows in any other order need to know first where each row starts.
static void append_scattered(column *to, const column *from, size_t from_rows, const uint32_t *rows,
                             size_t count) {
    SCOPED(memory_release) column_cursor *starts = NEW_ARRAY(column_cursor, from_rows);
    column_cursor at = {.source = from};
    for (size_t row = 0; row < from_rows; row++) {
        starts[row] = at;
        column_skip_rows(&at, 1);
    }
    for (size_t i = 0; i < count; i++) {
        at = starts[rows[i]];
        column_append_next_rows(to, &at, 1);
    }
}

void batch_append_rows(batch *to, const batch *from, const uint32_t *rows, size_t row_count) {
    bool ascending = true;
    for (size_t i = 0; i < row_count; i++) {
        INVARIANT(rows[i] < from->row_count);
        ascending &= i == 0 || rows[i] > rows[i - 1];
    }
    for (size_t i = 0; i < column_count(from); i++) {
        if (ascending)
            append_ascending(&to->columns[i], &from->columns[i], rows, row_count);
        else
            append_scattered(&to->columns[i], &from->columns[i], from->row_count, rows, row_count);
    }
    to->row_count += row_count;
}

void column_append_value(column *c, datum value) {
    type_kind kind = c->leaf->type.kind;
    c->value_count++;
    if (type_holds_bytes(kind)) {
        INVARIANT(c->width == 0 || c->width == value.bytes.len);
        buffer_append(&c->values, value.bytes);
        if (!c->width)
            buffer_append_le32(&c->offsets, (uint32_t)c->values.len);
    } else if (kind == TYPE_FLOAT) {
        float narrow = (float)value.real;
        buffer_append(&c->values, slice_of(&narrow, sizeof narrow));
    } else {
        // Every other value is the first bytes of the union, on a little-endian machine.
        buffer_append(&c->values, slice_of(&value.decimal, c->width));
    }
}

void column_append(column *c, uint8_t rep_level, uint8_t def_level, datum value) {
    if (c->leaf->def_level > 0)
        buffer_append_byte(&c->def_levels, def_level);
    if (c->leaf->rep_level > 0)
        buffer_append_byte(&c->rep_levels, rep_level);
    c->entry_count++;
    if (def_level == c->leaf->def_level)
        column_append_value(c, value);
}

datum column_value(const column *c, size_t value_index) {
    if (!c->width) {
        const uint32_t *offsets = column_offsets(c) + value_index;
        return (datum){.bytes = {c->values.ptr + offsets[0], offsets[1] - offsets[0]}};
    }
    const uint8_t *stored = c->values.ptr + (value_index * c->width);
    datum value = {0};
    switch (c->leaf->type.kind) {
    case TYPE_UUID:
    case TYPE_FIXED:
        return (datum){.bytes = {stored, c->width}};
    case TYPE_BOOLEAN:
        return (datum){.integer = *stored};
    case TYPE_INT:
    case TYPE_DATE:
        return (datum){.integer = (int32_t)load_le32(stored)};
    case TYPE_FLOAT:
        return (datum){.real = ((const float *)c->values.ptr)[value_index]};
    case TYPE_DECIMAL:
        memcpy(&value.decimal, stored, sizeof value.decimal);
        return value;
    default: // A double shares its bits with the integer.
        return (datum){.integer = (int64_t)load_le64(stored)};
    }
}

datum column_next(column_cursor *at) {
    const column *c = at->source;
    size_t entry = at->entry++;
    if (c->leaf->def_level > 0 && c->def_levels.ptr[entry] < c->leaf->def_level)
        return (datum){.is_null = true};
    return column_value(c, at->value++);
}
