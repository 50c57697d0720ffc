#include "format/parquet/column_writer.h"

#include "format/parquet/delta.h"
#include "format/parquet/hybrid.h"
#include "format/parquet/plain.h"

enum {
    STEP_ROWS = 1024, // Limits are checked after each step.
    PAGE_ENTRIES = 32 * 1024,
    PAGE_BYTES = 256 * 1024,
    DICTIONARY_ENTRIES = 64 * 1024,
    DICTIONARY_BYTES = 1024 * 1024,
    MIN_VALUES_FOR_TREND = 256,
};

// After so many values, a dictionary is given up if more than this share of the latest were new.
// Unique ids fail the first check, and the later ones let long tails through only if they thin out.
static const struct {
    size_t value_count;
    size_t new_percent;
} dictionary_checks[] = {{1024, 99}, {4096, 94}, {8192, 80}, {16384, 68}, {32768, 55}};

static bool is_integer(data_type type) {
    physical_type physical = physical_type_of(type);
    return type.kind != TYPE_DECIMAL && (physical == PHYSICAL_INT32 || physical == PHYSICAL_INT64);
}

void column_writer_init(column_writer *w, const field *leaf, page_writer *pages, bool classic) {
    *w = (column_writer){.leaf = leaf, .pages = pages, .may_use_delta = !classic};
    column_init(&w->page, leaf);
    dictionary_init(&w->dictionary, leaf);
    column_writer_restart(w);
}

void column_writer_restart(column_writer *w) {
    written_chunk *chunk = &w->chunk;
    kept_range_release(&chunk->bounds);
    page_index_release(&chunk->index);
    *chunk = (written_chunk){.dictionary_page = chunk->dictionary_page,
                             .data_pages = chunk->data_pages,
                             .bounds = {EMPTY_RANGE}};
    chunk->dictionary_page.len = 0;
    chunk->data_pages.len = 0;
    dictionary_clear(&w->dictionary);
    w->uses_dictionary = w->leaf->type.kind != TYPE_BOOLEAN;
    w->history = (page_history){0};
    w->values_seen = 0;
    w->checks_passed = 0;
    w->values_at_check = 0;
    w->entries_at_check = 0;
}

void column_writer_release(column_writer *w) {
    buffer_release(&w->chunk.dictionary_page);
    buffer_release(&w->chunk.data_pages);
    kept_range_release(&w->chunk.bounds);
    page_index_release(&w->chunk.index);
    column_release(&w->page);
    buffer_release(&w->indexes);
    dictionary_release(&w->dictionary);
}

static size_t index_count(const column_writer *w) {
    return w->indexes.len / sizeof(uint32_t);
}

static void put_levels(buffer *body, const buffer *levels, uint8_t max_level) {
    if (max_level == 0)
        return;
    size_t start = body->len;
    buffer_append_le32(body, 0);
    hybrid_encode_bytes(body, levels->ptr, levels->len, bit_width(max_level));
    store_le32(body->ptr + start, (uint32_t)(body->len - start - sizeof(uint32_t)));
}

// With the lengths out of the way, zstd is quicker and does better: several times quicker on ids.
static void put_lengths_then_bytes(buffer *body, const column *strings, buffer *scratch) {
    const uint32_t *offsets = column_offsets(strings);
    uint32_t *lengths = (uint32_t *)buffer_reserve(scratch, strings->value_count * sizeof *lengths);
    for (size_t i = 0; i < strings->value_count; i++)
        lengths[i] = offsets[i + 1] - offsets[i];
    delta_encode(body, lengths, strings->value_count, sizeof *lengths);
    buffer_append(body, buffer_view(&strings->values));
}

static page_encoding put_values(column_writer *w, buffer *body) {
    size_t entries = w->dictionary.entries.value_count;
    if (w->uses_dictionary && entries > 0) {
        unsigned width = MAX(bit_width(entries - 1), 1);
        buffer_append_byte(body, (uint8_t)width);
        hybrid_encode_words(body, (const uint32_t *)w->indexes.ptr, index_count(w), width);
        return ENCODING_RLE_DICTIONARY;
    }
    bool uses_delta = w->may_use_delta && w->page.value_count > 1;
    if (uses_delta && w->page.width == 0) {
        put_lengths_then_bytes(body, &w->page, &w->pages->scratch);
        return ENCODING_DELTA_LENGTH_BYTES;
    }
    if (uses_delta && is_integer(w->leaf->type)) {
        delta_encode(body, w->page.values.ptr, w->page.value_count, w->page.width);
        return ENCODING_DELTA;
    }
    plain_encode(body, &w->page);
    return ENCODING_PLAIN;
}

static value_range page_range(column_writer *w) {
    if (!w->uses_dictionary)
        return range_of_values(&w->page, NULL);
    const column *entries = &w->dictionary.entries;
    uint8_t *used = buffer_reserve(&w->pages->scratch, entries->value_count);
    memset(used, 0, entries->value_count);
    const uint32_t *indexes = (const uint32_t *)w->indexes.ptr;
    for (size_t i = 0, count = index_count(w); i < count; i++)
        used[indexes[i]] = 1;
    return range_of_values(entries, used);
}

static void end_page(column_writer *w) {
    if (w->page_rows == 0)
        return;
    written_chunk *chunk = &w->chunk;
    put_levels(&w->pages->body, &w->page.rep_levels, w->leaf->rep_level);
    put_levels(&w->pages->body, &w->page.def_levels, w->leaf->def_level);
    page_description page = {PAGE_DATA, put_values(w, &w->pages->body), w->page.entry_count};
    size_t start = chunk->data_pages.len;
    chunk->uncompressed_bytes += page_writer_put(w->pages, page, &w->history, &chunk->data_pages);
    chunk->page_counts[page.encoding]++;

    size_t value_count = w->page.value_count + index_count(w);
    indexed_page indexed = {.size_bytes = chunk->data_pages.len - start,
                            .row_count = w->page_rows,
                            .null_count = w->page.entry_count - value_count,
                            .is_all_null = value_count == 0};
    value_range range = page_range(w);
    page_index_add(&chunk->index, w->leaf, indexed, range);
    kept_range_widen(&chunk->bounds, w->leaf->type.kind, range);
    chunk->entry_count += w->page.entry_count;
    chunk->null_count += indexed.null_count;

    column_clear(&w->page);
    w->indexes.len = 0;
    w->page_rows = 0;
}

// Whether the open page is small enough to be turned back into values.
static bool page_expands_little(const column_writer *w) {
    const column *entries = &w->dictionary.entries;
    const uint32_t *indexes = (const uint32_t *)w->indexes.ptr;
    size_t bytes = index_count(w) * entries->width;
    for (size_t i = 0; !entries->width && i < index_count(w); i++)
        bytes += column_offsets(entries)[indexes[i] + 1] - column_offsets(entries)[indexes[i]];
    return bytes <= 2 * (size_t)DICTIONARY_BYTES;
}

// Writes the dictionary's page, unless no data page needs it yet and it `is_useless`.
static void end_dictionary(column_writer *w, bool is_useless) {
    written_chunk *chunk = &w->chunk;
    const column *entries = &w->dictionary.entries;
    if (is_useless && !chunk->page_counts[ENCODING_RLE_DICTIONARY] && page_expands_little(w)) {
        dictionary_decode(entries, (const uint32_t *)w->indexes.ptr, index_count(w), &w->page);
        w->indexes.len = 0;
    } else {
        end_page(w);
    }
    if (chunk->page_counts[ENCODING_RLE_DICTIONARY]) {
        plain_encode(&w->pages->body, entries);
        page_description page = {PAGE_DICTIONARY, ENCODING_PLAIN, entries->value_count};
        chunk->uncompressed_bytes +=
            page_writer_put(w->pages, page, &(page_history){0}, &chunk->dictionary_page);
    }
    w->uses_dictionary = false;
    w->history = (page_history){0};
    column_clear(&w->dictionary.entries);
}

static bool dictionary_still_pays(column_writer *w) {
    const column *entries = &w->dictionary.entries;
    if (entries->value_count > DICTIONARY_ENTRIES || entries->values.len > DICTIONARY_BYTES)
        return false;
    // Long values fill a page well before the first check.
    if (entries->values.len > PAGE_BYTES / 2 && entries->value_count == w->values_seen &&
        w->values_seen >= MIN_VALUES_FOR_TREND / 4)
        return false;
    if (w->checks_passed == COUNT_OF(dictionary_checks) ||
        w->values_seen < dictionary_checks[w->checks_passed].value_count)
        return true;
    size_t latest = w->values_seen - w->values_at_check;
    size_t latest_new = entries->value_count - w->entries_at_check;
    w->values_at_check = w->values_seen;
    w->entries_at_check = entries->value_count;
    return latest_new * 100 <= latest * dictionary_checks[w->checks_passed++].new_percent;
}

// Whether the values look like times or a counter: they never fall, and often rise.
static bool keeps_rising(const column *c, size_t first, size_t count) {
    size_t rises = 0;
    int64_t last = INT64_MIN;
    for (size_t i = first; i < first + count; i++) {
        int64_t value = column_value(c, i).integer;
        if (value < last)
            return false;
        rises += value > last;
        last = value;
    }
    return count >= MIN_VALUES_FOR_TREND && rises > count / 16;
}

static bool suits_dictionary(const column_writer *w, const column *from, size_t first,
                             size_t count) {
    if (w->dictionary.entries.value_count + count > DICTIONARY_MAX_ENTRIES)
        return false;
    bool could_be_delta = w->values_seen == 0 && w->may_use_delta && is_integer(w->leaf->type);
    return !could_be_delta || !keeps_rising(from, first, count);
}

static void add_rows(column_writer *w, column_cursor start, column_cursor end, size_t row_count) {
    const column *from = start.source;
    size_t entries = end.entry - start.entry;
    size_t values = end.value - start.value;
    if (w->uses_dictionary && !suits_dictionary(w, from, start.value, values))
        end_dictionary(w, true);
    if (w->leaf->def_level > 0)
        buffer_append(&w->page.def_levels, slice_of(from->def_levels.ptr + start.entry, entries));
    if (w->leaf->rep_level > 0)
        buffer_append(&w->page.rep_levels, slice_of(from->rep_levels.ptr + start.entry, entries));
    w->page.entry_count += entries;
    w->page_rows += row_count;
    w->values_seen += values;
    w->chunk.nan_count += count_nans(from, start.value, values);
    if (!w->uses_dictionary) {
        column_append_values(&w->page, from, start.value, values);
    } else if (values > 0) {
        uint32_t *indexes = (uint32_t *)buffer_extend(&w->indexes, values * sizeof *indexes);
        dictionary_encode(&w->dictionary, from, start.value, values, indexes);
        if (!dictionary_still_pays(w))
            end_dictionary(w, true);
    }
}

static size_t bytes_between(column_cursor start, column_cursor end) {
    const column *c = start.source;
    size_t value_bytes = c->width ? (end.value - start.value) * c->width
                                  : column_offsets(c)[end.value] - column_offsets(c)[start.value];
    return value_bytes + (end.entry - start.entry);
}

void column_writer_write(column_writer *w, const column *from, size_t row_count) {
    column_cursor at = {.source = from};
    size_t step_rows = STEP_ROWS;
    while (row_count > 0) {
        // Pages of a round size line up with readers' vectors, which can then stay as indexes.
        size_t rows = MIN(MIN(row_count, step_rows), PAGE_ENTRIES - w->page_rows);
        column_cursor end = {from, from->entry_count, from->value_count};
        if (rows < row_count) {
            end = at;
            column_skip_rows(&end, rows);
        }
        size_t bytes = bytes_between(at, end);
        if (bytes > PAGE_BYTES && rows > 1) {
            step_rows = rows / 2;
            continue;
        }
        add_rows(w, at, end, rows);
        if (w->page.entry_count >= PAGE_ENTRIES || w->page.values.len >= PAGE_BYTES)
            end_page(w);
        if (bytes < PAGE_BYTES / 4)
            step_rows = MIN(2 * step_rows, STEP_ROWS);
        at = end;
        row_count -= rows;
    }
}

void column_writer_tighten(column_writer *w) {
    if (w->uses_dictionary && w->dictionary.entries.value_count > w->values_seen / 4)
        end_dictionary(w, true);
    end_page(w);
    buffer_release(&w->indexes);
    column_release(&w->page);
    column_init(&w->page, w->leaf);
    if (!w->uses_dictionary) {
        dictionary_release(&w->dictionary);
        dictionary_init(&w->dictionary, w->leaf);
    }
}

void column_writer_seal(column_writer *w) {
    if (w->uses_dictionary)
        end_dictionary(w, w->dictionary.entries.value_count > w->values_seen * 2 / 3);
    end_page(w);
}

size_t column_writer_size_bytes(const column_writer *w) {
    size_t open_bytes = column_size_bytes(&w->page) + w->indexes.len;
    // What is not yet compressed is taken to shrink by half.
    return w->chunk.dictionary_page.len + w->chunk.data_pages.len +
           ((open_bytes + column_size_bytes(&w->dictionary.entries)) / 2);
}

size_t column_writer_held_bytes(const column_writer *w) {
    const written_chunk *chunk = &w->chunk;
    size_t bound_bytes = chunk->bounds.min_bytes.cap + chunk->bounds.max_bytes.cap +
                         chunk->index.mins.cap + chunk->index.maxes.cap;
    return sizeof *w + chunk->dictionary_page.cap + chunk->data_pages.cap + bound_bytes +
           column_held_bytes(&w->page) + w->indexes.cap + dictionary_held_bytes(&w->dictionary);
}
