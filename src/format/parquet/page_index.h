/* page_index.h: where a column chunk's data pages are and what each holds, so that readers can skip
 * pages: Parquet's OffsetIndex and ColumnIndex. A zeroed index is empty and ready.
 */
#pragma once
#include "base/vec.h"
#include "format/parquet/statistics.h"

typedef struct {
    size_t size_bytes; // With its header.
    size_t row_count;
    size_t null_count;
    bool is_all_null;
} indexed_page;

typedef struct {
    VEC(indexed_page) pages;
    buffer mins; // As the items of a Thrift list.
    buffer maxes;
    kept_range last; // Of the last page with values.
    bool has_last;
    bool has_risen; // Whether any bound is above that of the page before.
    bool has_fallen;
} page_index;

void page_index_add(page_index *index, const field *leaf, indexed_page page, value_range range);
// Whether `other` starts a page at every row where `index` does. They cover the same rows.
bool page_index_lines_up(const page_index *index, const page_index *other);
void page_index_put_offsets(const page_index *index, uint64_t first_page_offset, buffer *out);
void page_index_put_bounds(const page_index *index, buffer *out);
void page_index_release(page_index *index); // Leaves it empty.
