#include "format/parquet/column_reader.h"

#include "format/parquet/convert.h"
#include "format/parquet/dictionary.h"

// Room for the longest value that a page can hold, on top of a batch's usual size.
#define MAX_COLUMN_BYTES (MAX_PAGE_BYTES + (32 * MIB))

void column_reader_init(column_reader *r, const leaf_plan *plan, page_source *source) {
    *r = (column_reader){.plan = plan, .pages.source = source};
    column_init(&r->dictionary, plan->leaf);
    if (!plan->source)
        return;
    r->rep.max = plan->source->rep_level;
    r->def.max = plan->source->def_level;
    r->keeps_levels = r->def.max == plan->leaf->def_level;
    for (uint8_t level = 0; level <= r->def.max; level++)
        r->keeps_levels &= plan->def_levels[level] == level;
    r->converts = plan->has_values && needs_conversion(plan->source, plan->leaf->type);
    r->raw.width = raw_width(plan->source->element);
}

void column_reader_start(column_reader *r, const chunk_location *chunks) {
    if (!r->plan->source)
        return;
    const chunk_location *chunk = &chunks[r->plan->source->first_column];
    page_reader_start(&r->pages, chunk);
    r->entries_left = chunk->entry_count;
    r->has_dictionary = false;
    column_clear(&r->dictionary);
}

bool column_reader_is_at_end(const column_reader *r) {
    return r->stretch_position == r->stretch_length && r->page_entries_left == 0 &&
           r->entries_left == 0;
}

void column_reader_release(column_reader *r) {
    page_reader_release(&r->pages);
    buffer_release(&r->rep.decoded);
    buffer_release(&r->def.decoded);
    column_release(&r->dictionary);
    value_decoder_release(&r->values);
    column_release(&r->raw);
}

static status malformed(const char *part, error *err) {
    return fail(err, ST_CORRUPT, "a page's %s are malformed", part);
}

static status decode_values(column_reader *r, size_t count, column *to, error *err) {
    if (r->converts)
        column_clear(&r->raw);
    if (!value_decoder_read(&r->values, count, r->converts ? &r->raw : to))
        return malformed("values", err);
    return r->converts ? convert_values(r->plan->source, &r->raw, to, err) : OK;
}

static status look_up_values(column_reader *r, size_t count, column *to, error *err) {
    uint32_t indexes[DECODE_STEP];
    if (count == 0)
        return OK;
    if (r->indexes.width > 32 || !hybrid_decode_words(&r->indexes, indexes, count))
        return malformed("dictionary indexes", err);
    uint32_t highest = 0;
    for (size_t i = 0; i < count; i++)
        highest = MAX(highest, indexes[i]);
    if (highest >= r->dictionary.value_count)
        return fail(err, ST_CORRUPT, "a page refers past the end of its dictionary");
    dictionary_decode(&r->dictionary, indexes, count, to);
    return OK;
}

static status load_dictionary(column_reader *r, const stored_page *page, error *err) {
    if (r->has_dictionary)
        return fail(err, ST_CORRUPT, "a chunk has two dictionaries");
    r->has_dictionary = true;
    if (!r->plan->has_values)
        return OK;
    column *entries = &r->dictionary;
    bool is_plain = page->encoding == ENCODING_PLAIN_DICTIONARY;
    TRY(value_decoder_start(&r->values, r->plan->source->element,
                            is_plain ? ENCODING_PLAIN : page->encoding, page->body, err));
    while (entries->value_count < page->entry_count) {
        size_t step = page->encoding == ENCODING_DELTA_BYTES ? 1 : DECODE_STEP;
        TRY(decode_values(r, MIN(page->entry_count - entries->value_count, step), entries, err));
        if (column_size_bytes(entries) > MAX_PAGE_BYTES)
            return fail(err, ST_LIMIT, "a dictionary is over %zu MiB", MAX_PAGE_BYTES / MIB);
    }
    r->longest_entry = 0;
    for (size_t i = 0; !entries->width && i < entries->value_count; i++)
        r->longest_entry = MAX(r->longest_entry, column_value(entries, i).bytes.len);
    return OK;
}

// Takes a version 1 page's levels of one kind from the start of its body.
static slice take_levels(level_reader *levels, page_encoding encoding, size_t count, cursor *body) {
    if (levels->max == 0)
        return (slice){0};
    levels->is_highest_bit_first = encoding == ENCODING_BIT_PACKED;
    if (encoding == ENCODING_BIT_PACKED)
        return cursor_bytes(body, ((count * bit_width(levels->max)) + 7) / 8);
    if (encoding != ENCODING_RLE)
        cursor_fail(body);
    return cursor_bytes(body, cursor_le32(body));
}

static status start_levels(column_reader *r, stored_page *page, error *err) {
    r->rep.is_highest_bit_first = false;
    r->def.is_highest_bit_first = false;
    cursor body = cursor_over(page->body);
    if (page->type == PAGE_DATA) {
        page->rep_levels = take_levels(&r->rep, page->rep_encoding, page->entry_count, &body);
        page->def_levels = take_levels(&r->def, page->def_encoding, page->entry_count, &body);
    }
    page->body = body.rest;
    r->rep.decoder = (hybrid_decoder){cursor_over(page->rep_levels), bit_width(r->rep.max)};
    r->def.decoder = (hybrid_decoder){cursor_over(page->def_levels), bit_width(r->def.max)};
    return body.failed ? malformed("levels", err) : OK;
}

static status start_values(column_reader *r, const stored_page *page, error *err) {
    r->page_has_indexes =
        page->encoding == ENCODING_PLAIN_DICTIONARY || page->encoding == ENCODING_RLE_DICTIONARY;
    if (r->page_has_indexes) {
        r->indexes = (hybrid_decoder){cursor_over(page->body)};
        r->indexes.width = cursor_byte(&r->indexes.in);
        r->value_bytes = r->longest_entry;
        return OK;
    }
    // Values that share prefixes may each be as long as the page. Others share the page out.
    bool can_expand = page->encoding == ENCODING_DELTA_BYTES;
    r->value_bytes = page->body.len / (can_expand ? 1 : page->entry_count);
    return value_decoder_start(&r->values, r->plan->source->element, page->encoding, page->body,
                               err);
}

static status start_page(column_reader *r, error *err) {
    stored_page page = {0};
    do {
        TRY(page_reader_next(&r->pages, &page, err));
        if (page.type == PAGE_DICTIONARY)
            TRY(load_dictionary(r, &page, err));
    } while (page.type == PAGE_DICTIONARY || page.entry_count == 0);
    if ((int64_t)page.entry_count > r->entries_left)
        return fail(err, ST_CORRUPT, "its pages have more values than the footer says");
    r->entries_left -= (int64_t)page.entry_count;
    r->page_entries_left = page.entry_count;
    TRY(start_levels(r, &page, err));
    return r->plan->has_values ? start_values(r, &page, err) : OK;
}

static void unpack_highest_bit_first(hybrid_decoder *d, uint8_t *into, size_t count) {
    memset(into, 0, count);
    for (size_t bit = 0; bit < count * d->width; bit++, d->position++) {
        uint8_t *level = &into[bit / d->width];
        *level =
            (uint8_t)(*level << 1 | (d->in.rest.ptr[d->position / 8] >> (~d->position & 7) & 1));
    }
}

static bool decode_levels(level_reader *levels, size_t count) {
    uint8_t *into = buffer_reserve(&levels->decoded, count);
    if (levels->max == 0)
        memset(into, 0, count);
    else if (levels->is_highest_bit_first)
        unpack_highest_bit_first(&levels->decoder, into, count);
    else if (!hybrid_decode_bytes(&levels->decoder, into, count))
        return false;
    uint8_t highest = 0;
    for (size_t i = 0; levels->max != low_bits(levels->decoder.width) && i < count; i++)
        highest = MAX(highest, into[i]);
    return highest <= levels->max;
}

static status start_stretch(column_reader *r, error *err) {
    if (r->page_entries_left == 0)
        TRY(start_page(r, err));
    r->stretch_position = 0;
    r->stretch_length = MIN(r->page_entries_left, DECODE_STEP);
    r->page_entries_left -= r->stretch_length;
    if (!decode_levels(&r->rep, r->stretch_length) || !decode_levels(&r->def, r->stretch_length))
        return malformed("levels", err);
    return OK;
}

static status forbidden_null(error *err) {
    return fail(err, ST_INVALID, "it has a null where a value is required");
}

static status append_filled(column_reader *r, size_t count, column *to, error *err) {
    const leaf_plan *plan = r->plan;
    for (size_t i = r->stretch_position; i < r->stretch_position + count; i++) {
        uint8_t def_level = plan->def_levels[r->def.decoded.ptr[i]];
        if (def_level == LEVEL_FORBIDDEN)
            return forbidden_null(err);
        if (r->rep.decoded.ptr[i] <= plan->max_rep_level)
            column_append(to, r->rep.decoded.ptr[i], def_level, plan->fill);
    }
    return OK;
}

static status append_stored(column_reader *r, size_t count, column *to, error *err) {
    uint8_t *def_levels = r->def.decoded.ptr + r->stretch_position;
    size_t value_count = r->def.max ? levels_count(def_levels, count, r->def.max) : count;
    for (size_t i = 0; !r->keeps_levels && i < count; i++) {
        def_levels[i] = r->plan->def_levels[def_levels[i]];
        if (def_levels[i] == LEVEL_FORBIDDEN)
            return forbidden_null(err);
    }
    if (to->leaf->def_level > 0)
        buffer_append(&to->def_levels, slice_of(def_levels, count));
    if (to->leaf->rep_level > 0)
        buffer_append(&to->rep_levels, slice_of(r->rep.decoded.ptr + r->stretch_position, count));
    to->entry_count += count;
    return r->page_has_indexes ? look_up_values(r, value_count, to, err)
                               : decode_values(r, value_count, to, err);
}

// How many of the next `most` entries lie within `max_rows` rows. Adds the rows that they start.
static size_t entries_to_take(const column_reader *r, size_t most, size_t max_rows, size_t *rows) {
    const uint8_t *levels = r->rep.decoded.ptr + r->stretch_position;
    size_t starts = r->rep.max ? levels_count(levels, most, 0) : most;
    if (*rows + starts <= max_rows) {
        *rows += starts;
        return most;
    }
    size_t taken = 0;
    for (; levels[taken] != 0 || *rows < max_rows; taken++)
        *rows += levels[taken] == 0;
    return taken;
}

static size_t bytes_per_entry(const column_reader *r) {
    const leaf_plan *plan = r->plan;
    size_t bytes = r->value_bytes;
    if (!plan->has_values && !plan->fill.is_null && type_holds_bytes(plan->leaf->type.kind))
        bytes = plan->fill.bytes.len;
    return 1 + MAX(bytes, r->dictionary.width);
}

static void append_constant(const column_reader *r, size_t row_count, column *to) {
    for (size_t row = 0; row < row_count; row++)
        column_append(to, 0, r->plan->def_levels[0], r->plan->fill);
}

status column_reader_read(column_reader *r, size_t max_rows, size_t max_bytes, column *to,
                          size_t *row_count, error *err) {
    if (!r->plan->source) {
        *row_count = MIN(max_rows, 1 + (max_bytes / bytes_per_entry(r)));
        append_constant(r, *row_count, to);
        return OK;
    }
    size_t rows = 0;
    for (size_t taken = 1; taken > 0 && !column_reader_is_at_end(r);) {
        if (r->stretch_position == r->stretch_length)
            TRY(start_stretch(r, err));
        if (rows == 0 && r->rep.decoded.ptr[r->stretch_position] != 0)
            return malformed("levels", err);
        size_t most =
            MIN(r->stretch_length - r->stretch_position, 1 + (max_bytes / bytes_per_entry(r)));
        taken = entries_to_take(r, most, max_rows, &rows);
        TRY(r->plan->has_values ? append_stored(r, taken, to, err)
                                : append_filled(r, taken, to, err));
        r->stretch_position += taken;
        if (column_size_bytes(to) > MAX_COLUMN_BYTES)
            return fail(err, ST_LIMIT, "a row is over %zu MiB", MAX_COLUMN_BYTES / MIB);
        if (column_size_bytes(to) > max_bytes)
            max_rows = rows;
    }
    *row_count = rows;
    return rows ? OK : fail(err, ST_CORRUPT, "it has fewer rows than its row group");
}
