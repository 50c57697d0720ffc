#include "format/parquet/footer_reader.h"

#include "base/memory.h"
#include "format/parquet/thrift.h"

#define MAX_FOOTER_BYTES (64 * MIB)
#define USUAL_FOOTER_BYTES (64 * KIB)

enum { MAX_ELEMENTS = 100000, ENDING_BYTES = 8, ALGORITHM_COUNT = 5 };

// What each converted type stands for. Those that are missing say nothing that matters here.
static const schema_element converted_types[] = {
    [CONVERTED_UTF8] = {.logical = LOGICAL_STRING},
    [CONVERTED_MAP] = {.logical = LOGICAL_MAP},
    [CONVERTED_MAP_KEY_VALUE] = {.logical = LOGICAL_MAP},
    [CONVERTED_LIST] = {.logical = LOGICAL_LIST},
    [CONVERTED_ENUM] = {.logical = LOGICAL_ENUM},
    [CONVERTED_DECIMAL] = {.logical = LOGICAL_DECIMAL},
    [CONVERTED_DATE] = {.logical = LOGICAL_DATE},
    [CONVERTED_TIME_MILLIS] = {.logical = LOGICAL_TIME, .unit = UNIT_MILLIS},
    [CONVERTED_TIME_MICROS] = {.logical = LOGICAL_TIME, .unit = UNIT_MICROS},
    [CONVERTED_TIMESTAMP_MILLIS] = {.logical = LOGICAL_TIMESTAMP, .unit = UNIT_MILLIS},
    [CONVERTED_TIMESTAMP_MICROS] = {.logical = LOGICAL_TIMESTAMP, .unit = UNIT_MICROS},
    [CONVERTED_UINT_32] = {.logical = LOGICAL_INTEGER, .is_unsigned = true, .int_bits = 32},
    [CONVERTED_UINT_64] = {.logical = LOGICAL_INTEGER, .is_unsigned = true, .int_bits = 64},
    [CONVERTED_JSON] = {.logical = LOGICAL_JSON},
};

static int32_t read_choice(thrift_reader *t, int32_t highest) {
    int32_t value = thrift_i32(t);
    if (value < 0 || value > highest)
        cursor_fail(t->in);
    return t->in->failed ? 0 : value;
}

static void read_time_details(thrift_reader *t, schema_element *e) {
    if (t->id == 1)
        e->is_utc = thrift_bool(t);
    if (t->id == 2)
        for (thrift_reader unit = thrift_struct(t); thrift_next(&unit);)
            e->unit = unit.id >= UNIT_MILLIS && unit.id <= UNIT_NANOS ? unit.id : 0;
}

static void read_logical_details(thrift_reader *t, arena *mem, schema_element *e) {
    bool is_spatial = e->logical == LOGICAL_GEOMETRY || e->logical == LOGICAL_GEOGRAPHY;
    if (e->logical == LOGICAL_TIME || e->logical == LOGICAL_TIMESTAMP)
        read_time_details(t, e);
    else if (e->logical == LOGICAL_DECIMAL && t->id == 1)
        e->details.scale = thrift_i32(t);
    else if (e->logical == LOGICAL_DECIMAL && t->id == 2)
        e->details.precision = thrift_i32(t);
    else if (e->logical == LOGICAL_INTEGER && t->id == 1)
        e->int_bits = thrift_i32(t);
    else if (e->logical == LOGICAL_INTEGER && t->id == 2)
        e->is_unsigned = !thrift_bool(t);
    else if (is_spatial && t->id == 1)
        e->details.crs = arena_text(mem, thrift_bytes(t));
    else if (e->logical == LOGICAL_GEOGRAPHY && t->id == 2)
        e->details.algorithm = geography_algorithms[read_choice(t, ALGORITHM_COUNT - 1)];
}

static void read_logical_type(thrift_reader choice, arena *mem, schema_element *e) {
    while (thrift_next(&choice)) {
        e->logical = (logical_type)choice.id;
        for (thrift_reader details = thrift_struct(&choice); thrift_next(&details);)
            read_logical_details(&details, mem, e);
    }
}

static void apply_converted_type(schema_element *e, int32_t converted) {
    if (e->logical || converted < 0 || (size_t)converted >= COUNT_OF(converted_types))
        return;
    e->logical = converted_types[converted].logical;
    e->unit = converted_types[converted].unit;
    e->is_unsigned = converted_types[converted].is_unsigned;
    e->int_bits = converted_types[converted].int_bits;
    e->is_utc = true;
}

static schema_element read_element(cursor *in, arena *mem) {
    schema_element e = {.name = ""};
    int32_t converted = CONVERTED_NONE;
    for (thrift_reader t = {in}; thrift_next(&t);) {
        switch (t.id) {
        case 1:
            e.physical = read_choice(&t, PHYSICAL_FIXED);
            e.is_leaf = true;
            break;
        case 2:
            e.length = thrift_i32(&t);
            break;
        case 3:
            e.repetition = read_choice(&t, REPETITION_REPEATED);
            break;
        case 4:
            e.name = arena_text(mem, thrift_bytes(&t));
            break;
        case 5:
            e.child_count = read_choice(&t, MAX_ELEMENTS);
            break;
        case 6:
            converted = thrift_i32(&t);
            break;
        case 7:
            e.details.scale = thrift_i32(&t);
            break;
        case 8:
            e.details.precision = thrift_i32(&t);
            break;
        case 9:
            e.id = thrift_i32(&t);
            e.has_id = true;
            break;
        case 10:
            read_logical_type(thrift_struct(&t), mem, &e);
            break;
        default:
            break;
        }
    }
    e.is_leaf &= e.child_count == 0;
    apply_converted_type(&e, converted);
    return e;
}

static status read_schema(thrift_reader *t, arena *mem, parquet_footer *out, error *err) {
    size_t count = thrift_struct_list(t);
    if (count > MAX_ELEMENTS || out->elements)
        return fail(err, ST_LIMIT, "its schema has more than %d fields", MAX_ELEMENTS);
    schema_element *elements = ARENA_ARRAY(mem, schema_element, count);
    for (size_t i = 0; i < count; i++)
        elements[i] = read_element(t->in, mem);
    out->elements = elements;
    out->element_count = count;
    return OK;
}

// The footer's own count of rows is not used: some writers leave it at 0.
static void find_row_groups(thrift_reader *footer, parquet_footer *out) {
    out->row_groups_left = thrift_struct_list(footer);
    out->row_groups = *footer->in;
    out->row_count = 0;
    for (size_t i = 0; i < out->row_groups_left; i++) {
        for (thrift_reader t = {footer->in}; thrift_next(&t);) {
            int64_t rows = t.id == 3 ? thrift_i64(&t) : 0;
            if (rows < 0 || __builtin_add_overflow(out->row_count, rows, &out->row_count))
                cursor_fail(t.in);
        }
    }
}

static status parse_footer(slice bytes, arena *mem, parquet_footer *out, error *err) {
    cursor in = cursor_over(bytes);
    *out = (parquet_footer){0};
    for (thrift_reader t = {&in}; thrift_next(&t);) {
        if (t.id == 2)
            TRY(read_schema(&t, mem, out, err));
        else if (t.id == 4)
            find_row_groups(&t, out);
        else if (t.id == 8)
            return fail(err, ST_UNSUPPORTED, "its columns are encrypted");
    }
    if (in.failed || out->element_count == 0 || !out->row_groups.rest.ptr)
        return fail(err, ST_CORRUPT, "its footer is malformed");
    return OK;
}

status footer_read(file_window *tail, size_t read_ahead_bytes, arena *mem, parquet_footer *out,
                   error *err) {
    uint64_t size = tail->source->size_bytes;
    if (size < PARQUET_MAGIC.len + ENDING_BYTES)
        return fail(err, ST_CORRUPT, "it is too short to be a Parquet file");
    size_t tail_bytes = size <= read_ahead_bytes ? size : MIN(size, USUAL_FOOTER_BYTES);
    slice bytes = {0};
    TRY(window_view(tail, size - tail_bytes, tail_bytes, size, &bytes, err));
    if (slice_ends_with(bytes, SLICE("PARE")))
        return fail(err, ST_UNSUPPORTED, "it is encrypted");
    if (!slice_ends_with(bytes, PARQUET_MAGIC))
        return fail(err, ST_CORRUPT, "it does not end as a Parquet file does");
    size_t footer_bytes = load_le32(bytes.ptr + bytes.len - ENDING_BYTES);
    if (footer_bytes > size - ENDING_BYTES - PARQUET_MAGIC.len)
        return fail(err, ST_CORRUPT, "its footer is longer than the file");
    if (footer_bytes > MAX_FOOTER_BYTES)
        return fail(err, ST_LIMIT, "its footer is over %zu MiB", MAX_FOOTER_BYTES / MIB);
    TRY(window_view(tail, size - ENDING_BYTES - footer_bytes, footer_bytes, size, &bytes, err));
    return parse_footer(bytes, mem, out, err);
}

static chunk_location read_column_metadata(thrift_reader t) {
    chunk_location chunk = {0};
    int64_t dictionary_offset = 0;
    while (thrift_next(&t)) {
        if (t.id == 4)
            chunk.compression = (page_compression)thrift_i32(&t);
        else if (t.id == 5)
            chunk.entry_count = thrift_i64(&t);
        else if (t.id == 7)
            chunk.size_bytes = (uint64_t)thrift_i64(&t);
        else if (t.id == 9)
            chunk.offset = (uint64_t)thrift_i64(&t);
        else if (t.id == 11)
            dictionary_offset = thrift_i64(&t);
    }
    // Some writers give an offset of 0 for no dictionary.
    if (dictionary_offset > 0)
        chunk.offset = MIN(chunk.offset, (uint64_t)dictionary_offset);
    return chunk;
}

static status read_chunk(cursor *in, chunk_location *chunk, error *err) {
    *chunk = (chunk_location){0};
    for (thrift_reader t = {in}; thrift_next(&t);) {
        if (t.id == 1 && thrift_bytes(&t).len > 0)
            return fail(err, ST_UNSUPPORTED, "it keeps a column in another file");
        if (t.id == 3)
            *chunk = read_column_metadata(thrift_struct(&t));
    }
    return OK;
}

status footer_next_row_group(parquet_footer *footer, chunk_location *chunks, size_t column_count,
                             int64_t *row_count, error *err) {
    size_t chunk_count = 0;
    *row_count = 0;
    footer->row_groups_left--;
    for (thrift_reader t = {&footer->row_groups}; thrift_next(&t);) {
        if (t.id == 3)
            *row_count += thrift_i64(&t);
        if (t.id != 1)
            continue;
        chunk_count = thrift_struct_list(&t);
        if (chunk_count != column_count)
            break;
        for (size_t i = 0; i < column_count; i++)
            TRY(read_chunk(t.in, &chunks[i], err));
    }
    if (footer->row_groups.failed || chunk_count != column_count)
        return fail(err, ST_CORRUPT, "a row group does not match the schema");
    for (size_t i = 0; i < column_count; i++)
        if (chunks[i].entry_count < *row_count)
            return fail(err, ST_CORRUPT, "a column has fewer values than its row group has rows");
    return OK;
}
