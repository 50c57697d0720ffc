#include "format/parquet/footer_writer.h"

#include "format/parquet/plain.h"
#include "format/parquet/schema_writer.h"

// Readers parse this to work around other writers' bugs, and distrust statistics if they cannot.
#define CREATED_BY "calve version 1.0.0 (build parquet)"

static page_compression compression_of(codec format) {
    switch (format) {
    case CODEC_ZSTD:
        return COMPRESSION_ZSTD;
    case CODEC_SNAPPY:
        return COMPRESSION_SNAPPY;
    case CODEC_GZIP:
        return COMPRESSION_GZIP;
    default:
        return COMPRESSION_NONE;
    }
}

// Engines disagree on where NaN sorts, so bounds that leave it out could make them skip it.
static bool has_safe_bounds(const column_writer *w) {
    return has_sort_order(w->leaf) && w->chunk.nan_count == 0;
}

static void put_statistics(thrift_writer *metadata, const column_writer *w) {
    thrift_writer t = thrift_put_struct(metadata, 12);
    thrift_put_i64(&t, 3, (int64_t)w->chunk.null_count);
    value_range range = w->chunk.bounds.range;
    if (has_safe_bounds(w) && !range.min.is_null) {
        SCOPED(buffer_release) buffer max = {0};
        SCOPED(buffer_release) buffer min = {0};
        bool is_max_exact = append_bound(&max, w->leaf, range.max, true);
        bool is_min_exact = append_bound(&min, w->leaf, range.min, false);
        thrift_put_bytes(&t, 5, buffer_view(&max));
        thrift_put_bytes(&t, 6, buffer_view(&min));
        thrift_put_bool(&t, 7, is_max_exact);
        thrift_put_bool(&t, 8, is_min_exact);
    }
    thrift_end(&t);
}

static void put_encodings(thrift_writer *metadata, const written_chunk *chunk) {
    unsigned used = 1U << ENCODING_RLE;
    used |= chunk->dictionary_page.len ? 1U << ENCODING_PLAIN : 0;
    for (unsigned encoding = 0; encoding < ENCODING_COUNT; encoding++)
        used |= chunk->page_counts[encoding] ? 1U << encoding : 0;
    thrift_put_list(metadata, 2, THRIFT_I32, (size_t)__builtin_popcount(used));
    for (; used; used &= used - 1)
        thrift_add_integer(metadata->out, __builtin_ctz(used));
}

static void put_page_count(buffer *out, page_type type, page_encoding encoding, size_t count) {
    thrift_writer t = {out};
    thrift_put_i32(&t, 1, type);
    thrift_put_i32(&t, 2, encoding);
    thrift_put_i32(&t, 3, (int64_t)count);
    thrift_end(&t);
}

// From these, readers learn whether the dictionary covers the whole chunk.
static void put_page_counts(thrift_writer *metadata, const written_chunk *chunk) {
    size_t kinds = chunk->dictionary_page.len > 0;
    for (page_encoding encoding = 0; encoding < ENCODING_COUNT; encoding++)
        kinds += chunk->page_counts[encoding] > 0;
    thrift_put_list(metadata, 13, THRIFT_STRUCT, kinds);
    if (chunk->dictionary_page.len)
        put_page_count(metadata->out, PAGE_DICTIONARY, ENCODING_PLAIN, 1);
    for (page_encoding encoding = 0; encoding < ENCODING_COUNT; encoding++)
        if (chunk->page_counts[encoding])
            put_page_count(metadata->out, PAGE_DATA, encoding, chunk->page_counts[encoding]);
}

static void put_column_metadata(buffer *out, const column_writer *w, int64_t offset) {
    const written_chunk *chunk = &w->chunk;
    thrift_writer t = {out};
    thrift_put_i32(&t, 1, physical_type_of(w->leaf->type));
    put_encodings(&t, chunk);
    schema_put_path(&t, 3, w->leaf);
    thrift_put_i32(&t, 4, compression_of(w->pages->codec));
    thrift_put_i64(&t, 5, (int64_t)chunk->entry_count);
    thrift_put_i64(&t, 6, (int64_t)chunk->uncompressed_bytes);
    thrift_put_i64(&t, 7, (int64_t)(chunk->dictionary_page.len + chunk->data_pages.len));
    thrift_put_i64(&t, 9, offset + (int64_t)chunk->dictionary_page.len);
    if (chunk->dictionary_page.len)
        thrift_put_i64(&t, 11, offset);
    put_statistics(&t, w);
    put_page_counts(&t, chunk);
    thrift_end(&t);
}

// Spark's own vectorised reader (4.1, at least) gives wrong values after it skips into the middle
// of a DELTA_BINARY_PACKED page. It skips only to where an indexed column starts a page.
static bool is_safe_to_skip_by(const column_writer *w, const parquet_encoder *e) {
    for (size_t i = 0; i < e->column_count && w->chunk.index.pages.len > 1; i++) {
        const written_chunk *other = &e->columns[i].chunk;
        if (other->page_counts[ENCODING_DELTA] &&
            !page_index_lines_up(&w->chunk.index, &other->index))
            return false;
    }
    return true;
}

static void add_chunk(footer_writer *f, const parquet_encoder *e, const column_writer *w,
                      int64_t offset) {
    footer_chunk before = {f->metadata.len, f->column_indexes.len, f->offset_indexes.len};
    put_column_metadata(&f->metadata, w, offset);
    if (has_safe_bounds(w) && is_safe_to_skip_by(w, e))
        page_index_put_bounds(&w->chunk.index, &f->column_indexes);
    page_index_put_offsets(&w->chunk.index, (uint64_t)offset + w->chunk.dictionary_page.len,
                           &f->offset_indexes);
    VEC_PUSH(&f->chunks, (footer_chunk){f->metadata.len - before.metadata_bytes,
                                        f->column_indexes.len - before.column_index_bytes,
                                        f->offset_indexes.len - before.offset_index_bytes});
}

void footer_writer_add(footer_writer *f, const parquet_encoder *e, uint64_t offset) {
    footer_group group = {.row_count = (int64_t)e->row_count, .offset = (int64_t)offset};
    for (size_t i = 0; i < e->column_count; i++) {
        const written_chunk *chunk = &e->columns[i].chunk;
        add_chunk(f, e, &e->columns[i], group.offset + group.size_bytes);
        group.size_bytes += (int64_t)(chunk->dictionary_page.len + chunk->data_pages.len);
        group.uncompressed_bytes += (int64_t)chunk->uncompressed_bytes;
    }
    f->row_count += group.row_count;
    VEC_PUSH(&f->groups, group);
}

size_t footer_writer_size_bytes(const footer_writer *f) {
    return f->metadata.len + f->column_indexes.len + f->offset_indexes.len +
           (f->chunks.len * sizeof(footer_chunk));
}

// Where the next chunk's parts are.
typedef struct {
    const footer_chunk *chunk;
    slice metadata;
    uint64_t column_index_offset;
    uint64_t offset_index_offset;
} chunk_position;

static void put_chunk(buffer *out, chunk_position *next) {
    const footer_chunk *chunk = next->chunk++;
    thrift_writer t = {out};
    thrift_put_i64(&t, 2, 0); // Required, and no longer used.
    thrift_put_struct(&t, 3);
    buffer_append(out, slice_take(next->metadata, chunk->metadata_bytes));
    thrift_put_i64(&t, 4, (int64_t)next->offset_index_offset);
    thrift_put_i32(&t, 5, (int64_t)chunk->offset_index_bytes);
    if (chunk->column_index_bytes) {
        thrift_put_i64(&t, 6, (int64_t)next->column_index_offset);
        thrift_put_i32(&t, 7, (int64_t)chunk->column_index_bytes);
    }
    thrift_end(&t);
    next->metadata = slice_drop(next->metadata, chunk->metadata_bytes);
    next->offset_index_offset += chunk->offset_index_bytes;
    next->column_index_offset += chunk->column_index_bytes;
}

static void put_row_groups(thrift_writer *footer, const footer_writer *f, size_t column_count,
                           uint64_t offset) {
    chunk_position next = {f->chunks.items, buffer_view(&f->metadata), offset,
                           offset + f->column_indexes.len};
    thrift_put_list(footer, 4, THRIFT_STRUCT, f->groups.len);
    VEC_EACH (group, &f->groups) {
        thrift_writer t = {footer->out};
        thrift_put_list(&t, 1, THRIFT_STRUCT, column_count);
        for (size_t i = 0; i < column_count; i++)
            put_chunk(t.out, &next);
        thrift_put_i64(&t, 2, group->uncompressed_bytes);
        thrift_put_i64(&t, 3, group->row_count);
        thrift_put_i64(&t, 5, group->offset);
        thrift_put_i64(&t, 6, group->size_bytes);
        thrift_end(&t);
    }
}

static void put_properties(thrift_writer *footer, const parquet_write_options *options) {
    if (options->property_count)
        thrift_put_list(footer, 5, THRIFT_STRUCT, options->property_count);
    for (size_t i = 0; i < options->property_count; i++) {
        thrift_writer t = {footer->out};
        thrift_put_bytes(&t, 1, slice_text(options->properties[i].key));
        thrift_put_bytes(&t, 2, slice_text(options->properties[i].value));
        thrift_end(&t);
    }
}

// Says that each column's bounds follow its type's own order.
static void put_column_orders(thrift_writer *footer, size_t column_count) {
    thrift_put_list(footer, 7, THRIFT_STRUCT, column_count);
    for (size_t i = 0; i < column_count; i++) {
        thrift_writer t = {footer->out};
        thrift_put_empty_struct(&t, 1);
        thrift_end(&t);
    }
}

void footer_writer_finish(const footer_writer *f, const schema *s,
                          const parquet_write_options *options, uint64_t offset, buffer *out) {
    size_t column_count = 0;
    for (size_t i = 0; i < s->leaf_count; i++)
        column_count += field_is_stored(s->leaves[i]);
    buffer_append(out, buffer_view(&f->column_indexes));
    buffer_append(out, buffer_view(&f->offset_indexes));
    size_t start = out->len;
    thrift_writer footer = {out};
    thrift_put_i32(&footer, 1, 1); // The format's version.
    schema_put_elements(&footer, 2, s);
    thrift_put_i64(&footer, 3, f->row_count);
    put_row_groups(&footer, f, column_count, offset);
    put_properties(&footer, options);
    thrift_put_bytes(&footer, 6, SLICE(CREATED_BY));
    put_column_orders(&footer, column_count);
    thrift_end(&footer);
    buffer_append_le32(out, (uint32_t)(out->len - start));
    buffer_append(out, PARQUET_MAGIC);
}

void footer_writer_release(footer_writer *f) {
    vec_release(&f->groups);
    vec_release(&f->chunks);
    buffer_release(&f->metadata);
    buffer_release(&f->column_indexes);
    buffer_release(&f->offset_indexes);
}
