/* batch.h: rows held as one column for each leaf of a schema, in Parquet's own model.
 *
 * A column is a run of entries. Each has a definition and a repetition level (schema.h); a row
 * starts at each repetition level of 0. Only an entry at the leaf's own definition level has a
 * value, and values are stored densely. The shredder appends to these buffers and the Parquet
 * writer encodes straight from them.
 *
 * Memory    A batch owns its buffers and borrows its schema.
 * Threads   Many readers or one writer.
 */
#pragma once
#include "format/column/schema.h"

typedef struct {
    const field *leaf;
    size_t entry_count;
    size_t value_count;
    buffer def_levels; // One byte per entry; unused if leaf->def_level is 0.
    buffer rep_levels; // One byte per entry; unused if leaf->rep_level is 0.

    // With a width, `values` is an array in the machine's byte order: 1 byte for boolean; 4 for
    // int, date and float; 8 for long, double, time and timestamps; 16 for decimal (an int128) and
    // uuid; its length for fixed. With none, `values` holds the bytes end to end, and `offsets`
    // holds value_count + 1 uint32_t, the first of them 0.
    size_t width;
    buffer values;
    buffer offsets;
} column;

typedef struct {
    const schema *schema;
    column *columns; // In the order of schema->leaves.
    size_t row_count;
} batch;

void batch_init(batch *b, const schema *s);
void batch_clear(batch *b);              // Drops the rows and keeps the memory.
void batch_release(batch *b);            // Accepts a zeroed batch.
size_t batch_size_bytes(const batch *b); // In use by rows.

// `to` and `from` have the same leaves. Keep a batch under 2 GiB: offsets have 32 bits.
void batch_append_range(batch *to, const batch *from, size_t first_row, size_t row_count);
void batch_append_rows(batch *to, const batch *from, const uint32_t *rows, size_t row_count);

size_t column_width(data_type type);
void column_init(column *c, const field *leaf); // For a column outside any batch.
void column_clear(column *c);
void column_release(column *c);
size_t column_size_bytes(const column *c);
size_t column_held_bytes(const column *c);

static inline const uint32_t *column_offsets(const column *c) {
    return (const uint32_t *)c->offsets.ptr;
}

size_t levels_count(const uint8_t *levels, size_t count, uint8_t level); // Those equal to `level`.

// Appends one entry. `value` is used only if `def_level` is the leaf's own.
void column_append(column *c, uint8_t rep_level, uint8_t def_level, datum value);
void column_append_value(column *c, datum value); // The value alone; the caller adds the entry.
void column_append_values(column *to, const column *from, size_t first, size_t count);
datum column_value(const column *c, size_t value_index); // Borrows from the column.

// Reads a column's entries in order. Start with {.source = column}.
typedef struct {
    const column *source;
    size_t entry;
    size_t value;
} column_cursor;

// The next entry's value, null if it has none. Outside lists and maps, entry n belongs to row n.
datum column_next(column_cursor *at);
void column_skip_rows(column_cursor *at, size_t row_count); // From the start of a row.
void column_append_next_rows(column *to, column_cursor *at, size_t row_count); // And skips them.

// For a whole batch, with a cursor for each of its leaves. The caller frees new cursors.
column_cursor *batch_new_cursors(const batch *rows);
void batch_rewind_cursors(const batch *rows, column_cursor *at);
void batch_append_next(batch *to, column_cursor *at, size_t row_count);
