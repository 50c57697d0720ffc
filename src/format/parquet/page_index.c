#include "format/parquet/page_index.h"

#include "format/parquet/thrift.h"

enum { ORDER_NONE, ORDER_ASCENDING, ORDER_DESCENDING };

static void note_order(page_index *index, type_kind kind, value_range range) {
    if (index->has_last) {
        int min_change = datum_compare(kind, range.min, index->last.range.min);
        int max_change = datum_compare(kind, range.max, index->last.range.max);
        index->has_risen |= min_change > 0 || max_change > 0;
        index->has_fallen |= min_change < 0 || max_change < 0;
    }
    index->has_last = true;
    index->last.range = EMPTY_RANGE;
    kept_range_widen(&index->last, kind, range);
}

void page_index_add(page_index *index, const field *leaf, indexed_page page, value_range range) {
    SCOPED(buffer_release) buffer min = {0};
    SCOPED(buffer_release) buffer max = {0};
    if (!range.min.is_null) {
        append_bound(&min, leaf, range.min, false);
        append_bound(&max, leaf, range.max, true);
        // The order that counts is that of the bounds as they are stored.
        if (type_holds_bytes(leaf->type.kind))
            range = (value_range){.min.bytes = buffer_view(&min), .max.bytes = buffer_view(&max)};
        note_order(index, leaf->type.kind, range);
    }
    thrift_add_bytes(&index->mins, buffer_view(&min));
    thrift_add_bytes(&index->maxes, buffer_view(&max));
    VEC_PUSH(&index->pages, page);
}

bool page_index_lines_up(const page_index *index, const page_index *other) {
    const indexed_page *other_page = other->pages.items;
    size_t end = 0;
    size_t other_end = 0;
    VEC_EACH (page, &index->pages) {
        end += page->row_count;
        for (; other_end < end; other_page++)
            other_end += other_page->row_count;
        if (other_end != end)
            return false;
    }
    return true;
}

void page_index_put_offsets(const page_index *index, uint64_t first_page_offset, buffer *out) {
    thrift_writer offsets = {out};
    thrift_put_list(&offsets, 1, THRIFT_STRUCT, index->pages.len);
    int64_t offset = (int64_t)first_page_offset;
    int64_t first_row = 0;
    VEC_EACH (page, &index->pages) {
        thrift_writer location = {out};
        thrift_put_i64(&location, 1, offset);
        thrift_put_i32(&location, 2, (int64_t)page->size_bytes);
        thrift_put_i64(&location, 3, first_row);
        thrift_end(&location);
        offset += (int64_t)page->size_bytes;
        first_row += (int64_t)page->row_count;
    }
    thrift_end(&offsets);
}

static int boundary_order(const page_index *index) {
    if (!index->has_fallen)
        return ORDER_ASCENDING;
    return index->has_risen ? ORDER_NONE : ORDER_DESCENDING;
}

void page_index_put_bounds(const page_index *index, buffer *out) {
    thrift_writer t = {out};
    thrift_put_list(&t, 1, THRIFT_TRUE, index->pages.len);
    VEC_EACH (page, &index->pages)
        buffer_append_byte(out, page->is_all_null ? THRIFT_TRUE : THRIFT_FALSE);
    thrift_put_list(&t, 2, THRIFT_BINARY, index->pages.len);
    buffer_append(out, buffer_view(&index->mins));
    thrift_put_list(&t, 3, THRIFT_BINARY, index->pages.len);
    buffer_append(out, buffer_view(&index->maxes));
    thrift_put_i32(&t, 4, boundary_order(index));
    thrift_put_list(&t, 5, THRIFT_I64, index->pages.len);
    VEC_EACH (page, &index->pages)
        thrift_add_integer(out, (int64_t)page->null_count);
    thrift_end(&t);
}

void page_index_release(page_index *index) {
    vec_release(&index->pages);
    buffer_release(&index->mins);
    buffer_release(&index->maxes);
    kept_range_release(&index->last);
    *index = (page_index){0};
}
