#include "table/sort_key.h"

#include "base/digest.h"
#include "base/vec.h"

#include <math.h>

enum { RANK_BITS = 12, SAMPLE_SIZE = 1 << RANK_BITS, SAMPLED_BYTES = 64 };

// The start of one field's key, padded with zeros.
typedef struct {
    uint8_t bytes[SAMPLED_BYTES];
} sampled;

typedef struct {
    const sort_field *by;
    column_cursor at;
    sampled *sample; // Null unless this is a Z curve.
    size_t rank;     // Of the row in hand.
} key_field;

struct sort_keys {
    VEC(key_field) fields;
    bool is_z_order;
    uint64_t rows_seen;
    bool is_sample_sorted;
};

sort_keys *sort_keys_new(const sort_order *order, bool is_z_order, arena *mem) {
    sort_keys *keys = ARENA_NEW(mem, sort_keys);
    keys->is_z_order = is_z_order;
    for (size_t i = 0; i < order->field_count; i++) {
        sampled *sample = is_z_order ? ARENA_ARRAY(mem, sampled, SAMPLE_SIZE) : NULL;
        VEC_PUSH_IN(mem, &keys->fields, (key_field){&order->fields[i], .sample = sample});
    }
    return keys;
}

static void append_unsigned(buffer *key, uint64_t value) {
    store_be64(buffer_extend(key, sizeof value), value);
}

static void append_signed(buffer *key, int64_t value) {
    append_unsigned(key, (uint64_t)value ^ (UINT64_C(1) << 63));
}

static void append_real(buffer *key, double value) {
    int64_t bits = INT64_MAX; // Every NaN comes last.
    if (!isnan(value))
        memcpy(&bits, &value, sizeof bits);
    append_signed(key, bits < 0 ? bits ^ INT64_MAX : bits);
}

// Zeros are escaped, and two end the value, so that a prefix sorts first whatever follows it.
static void append_bytes(buffer *key, slice bytes) {
    for (size_t i = 0; i < bytes.len; i++) {
        buffer_append_byte(key, bytes.ptr[i]);
        if (bytes.ptr[i] == 0)
            buffer_append_byte(key, 1);
    }
    buffer_append(key, SLICE("\0\0"));
}

static void append_value(buffer *key, type_kind kind, datum value) {
    if (type_holds_bytes(kind)) {
        append_bytes(key, value.bytes);
    } else if (kind == TYPE_FLOAT || kind == TYPE_DOUBLE) {
        append_real(key, value.real);
    } else if (kind == TYPE_DECIMAL) {
        append_signed(key, (int64_t)(value.decimal >> 64));
        append_unsigned(key, (uint64_t)value.decimal);
    } else {
        append_signed(key, value.integer);
    }
}

static void append_next(buffer *key, key_field *f) {
    data_type source = f->at.source->leaf->type;
    datum value = transform_apply(f->by->transform, source, column_next(&f->at));
    buffer_append_byte(key, value.is_null == f->by->nulls_last);
    if (value.is_null)
        return;
    size_t start = key->len;
    append_value(key, transform_result_type(f->by->transform, source).kind, value);
    for (size_t i = start; f->by->descending && i < key->len; i++)
        key->ptr[i] = (uint8_t)~key->ptr[i];
}

static void start_batch(sort_keys *keys, const batch *rows) {
    VEC_EACH (f, &keys->fields) {
        const field *source = schema_find_id(rows->schema, f->by->source_id);
        f->at = (column_cursor){.source = &rows->columns[source->first_leaf]};
    }
}

static sampled next_sampled(key_field *f, buffer *scratch) {
    sampled value = {0};
    scratch->len = 0;
    append_next(scratch, f);
    memcpy(value.bytes, scratch->ptr, MIN(scratch->len, SAMPLED_BYTES));
    return value;
}

// A reservoir sample. A hash stands in for chance, which would cost a system call for each row.
void sort_keys_sample(sort_keys *keys, const batch *rows) {
    SCOPED(buffer_release) buffer scratch = {0};
    start_batch(keys, rows);
    for (size_t row = 0; row < rows->row_count; row++) {
        uint64_t place = keys->rows_seen++;
        if (place >= SAMPLE_SIZE)
            place = hash_bytes(slice_of(&place, sizeof place)) % keys->rows_seen;
        VEC_EACH (f, &keys->fields) {
            if (place < SAMPLE_SIZE)
                f->sample[place] = next_sampled(f, &scratch);
            else
                column_next(&f->at);
        }
    }
}

static int compare_sampled(const void *a, const void *b) {
    return memcmp(a, b, sizeof(sampled));
}

// The share of the sample that lies below the value, in RANK_BITS bits.
static size_t rank_of(const sampled *sample, size_t count, const sampled *value) {
    size_t low = 0;
    size_t high = count;
    while (low < high) {
        size_t middle = (low + high) / 2;
        if (compare_sampled(&sample[middle], value) < 0)
            low = middle + 1;
        else
            high = middle;
    }
    return low * SAMPLE_SIZE / (count + 1);
}

static void append_interleaved(sort_keys *keys, buffer *key, buffer *scratch) {
    size_t sample_count = MIN(keys->rows_seen, SAMPLE_SIZE);
    VEC_EACH (f, &keys->fields) {
        if (!keys->is_sample_sorted)
            vec_sort(f->sample, sample_count, sizeof(sampled), compare_sampled);
        sampled value = next_sampled(f, scratch);
        f->rank = rank_of(f->sample, sample_count, &value);
    }
    keys->is_sample_sorted = true;

    size_t written_bits = 0;
    for (int bit = RANK_BITS - 1; bit >= 0; bit--) {
        VEC_EACH (f, &keys->fields) {
            if (written_bits % 8 == 0)
                buffer_append_byte(key, 0);
            key->ptr[key->len - 1] |= (uint8_t)(((f->rank >> bit) & 1) << (7 - (written_bits % 8)));
            written_bits++;
        }
    }
}

void sort_keys_append(sort_keys *keys, const batch *rows, column *out) {
    SCOPED(buffer_release) buffer key = {0};
    SCOPED(buffer_release) buffer scratch = {0};
    start_batch(keys, rows);
    for (size_t row = 0; row < rows->row_count; row++) {
        key.len = 0;
        if (keys->is_z_order) {
            append_interleaved(keys, &key, &scratch);
        } else {
            VEC_EACH (f, &keys->fields)
                append_next(&key, f);
        }
        column_append(out, 0, 0, (datum){.bytes = buffer_view(&key)});
    }
}
