#include "format/parquet/statistics.h"

#include "format/parquet/plain.h"

#include <math.h>

enum { MAX_BOUND_BYTES = 64 };

bool has_sort_order(const field *leaf) {
    type_kind kind = leaf->type.kind;
    return kind != TYPE_GEOMETRY && kind != TYPE_GEOGRAPHY && kind != TYPE_UNKNOWN &&
           leaf->parent->type.kind != TYPE_VARIANT;
}

ALWAYS_INLINE value_range range_of_integers(const column *c, const uint8_t *chosen, size_t width) {
    int64_t min = INT64_MAX;
    int64_t max = INT64_MIN;
    for (size_t i = 0; i < c->value_count; i++) {
        const uint8_t *stored = c->values.ptr + (i * width);
        int64_t value = *stored;
        if (width > 1)
            value = width == 4 ? (int32_t)load_le32(stored) : (int64_t)load_le64(stored);
        bool counts = !chosen || chosen[i];
        min = MIN(min, counts ? value : INT64_MAX);
        max = MAX(max, counts ? value : INT64_MIN);
    }
    return min > max ? EMPTY_RANGE : (value_range){.min.integer = min, .max.integer = max};
}

ALWAYS_INLINE double real_at(const column *c, size_t index) {
    return c->width == 4 ? ((const float *)c->values.ptr)[index]
                         : ((const double *)c->values.ptr)[index];
}

// Widens a range by a value that may fall outside it.
static void include(value_range *range, type_kind kind, datum value) {
    if (range->min.is_null || datum_compare(kind, value, range->min) < 0)
        range->min = value;
    if (range->max.is_null || datum_compare(kind, value, range->max) > 0)
        range->max = value;
}

static value_range range_of_reals(const column *c, const uint8_t *chosen) {
    value_range range = EMPTY_RANGE;
    double min = INFINITY;
    double max = -INFINITY;
    for (size_t i = 0; i < c->value_count; i++) {
        double value = real_at(c, i);
        // The two zeros are equal to the processor, but not to Iceberg.
        bool is_inside = value >= min && value <= max && value != 0;
        if (LIKELY(is_inside) || isnan(value) || (chosen && !chosen[i]))
            continue;
        include(&range, TYPE_DOUBLE, (datum){.real = value});
        min = range.min.real;
        max = range.max.real;
    }
    return range;
}

// Shows cheaply that most strings lie inside a range: they start as both of its bounds do, and
// their next eight bytes lie between those of the bounds.
typedef struct {
    slice prefix; // Whole words.
    uint64_t low;
    uint64_t high;
} sieve;

ALWAYS_INLINE uint64_t word_after(slice value, size_t skipped) {
    uint64_t word = load_le64(value.ptr + skipped) & low_bits(8 * (value.len - skipped));
    return __builtin_bswap64(word);
}

static sieve sieve_between(slice min, slice max) {
    size_t shared = 0;
    while (shared + 8 <= MIN(min.len, max.len) &&
           load_le64(min.ptr + shared) == load_le64(max.ptr + shared))
        shared += 8;
    return (sieve){slice_take(min, shared), word_after(min, shared), word_after(max, shared)};
}

ALWAYS_INLINE bool is_surely_inside(const sieve *s, slice value) {
    if (value.len < s->prefix.len)
        return false;
    uint64_t different = 0;
    for (size_t at = 0; at < s->prefix.len; at += 8)
        different |= load_le64(value.ptr + at) ^ load_le64(s->prefix.ptr + at);
    uint64_t word = word_after(value, s->prefix.len);
    return !different && word > s->low && word < s->high;
}

static value_range range_of_strings(const column *c, const uint8_t *chosen) {
    value_range range = EMPTY_RANGE;
    sieve inside = {0};
    const uint32_t *offsets = column_offsets(c);
    for (size_t i = 0; i < c->value_count; i++) {
        slice value = c->width ? slice_of(c->values.ptr + (i * c->width), c->width)
                               : slice_of(c->values.ptr + offsets[i], offsets[i + 1] - offsets[i]);
        if (LIKELY(is_surely_inside(&inside, value)) || (chosen && !chosen[i]))
            continue;
        include(&range, TYPE_BINARY, (datum){.bytes = value});
        inside = sieve_between(range.min.bytes, range.max.bytes);
    }
    return range;
}

static value_range range_of_decimals(const column *c, const uint8_t *chosen) {
    value_range range = EMPTY_RANGE;
    for (size_t i = 0; i < c->value_count; i++)
        if (!chosen || chosen[i])
            include(&range, TYPE_DECIMAL, column_value(c, i));
    return range;
}

value_range range_of_values(const column *c, const uint8_t *chosen) {
    type_kind kind = c->leaf->type.kind;
    if (!has_sort_order(c->leaf))
        return EMPTY_RANGE;
    if (type_holds_bytes(kind))
        return range_of_strings(c, chosen);
    if (kind == TYPE_FLOAT || kind == TYPE_DOUBLE)
        return range_of_reals(c, chosen);
    if (kind == TYPE_DECIMAL)
        return range_of_decimals(c, chosen);
    if (c->width == 1)
        return range_of_integers(c, NULL, 1);
    if (c->width == 4)
        return range_of_integers(c, chosen, 4);
    return chosen ? range_of_integers(c, chosen, 8) : range_of_integers(c, NULL, 8);
}

size_t count_nans(const column *c, size_t first, size_t count) {
    if (c->leaf->type.kind != TYPE_FLOAT && c->leaf->type.kind != TYPE_DOUBLE)
        return 0;
    size_t nans = 0;
    for (size_t i = first; i < first + count; i++)
        nans += isnan(real_at(c, i)) != 0;
    return nans;
}

static datum keep(datum value, type_kind kind, buffer *storage) {
    if (type_holds_bytes(kind)) {
        storage->len = 0;
        buffer_append(storage, value.bytes);
        value.bytes = buffer_view(storage);
    }
    return value;
}

void kept_range_widen(kept_range *kept, type_kind kind, value_range more) {
    if (more.min.is_null)
        return;
    if (kept->range.min.is_null || datum_compare(kind, more.min, kept->range.min) < 0)
        kept->range.min = keep(more.min, kind, &kept->min_bytes);
    if (datum_compare(kind, more.max, kept->range.max) > 0)
        kept->range.max = keep(more.max, kind, &kept->max_bytes);
}

void kept_range_release(kept_range *kept) {
    buffer_release(&kept->min_bytes);
    buffer_release(&kept->max_bytes);
    kept->range = EMPTY_RANGE;
}

// The longest prefix that fits and ends with a character; for an upper bound, with one whose last
// byte can be raised. `value` is longer than a bound may be. 0 if there is no such prefix.
static size_t cut_length(slice value, bool is_text, bool is_upper) {
    size_t len = MAX_BOUND_BYTES;
    for (; len > 0; len--) {
        uint8_t last = value.ptr[len - 1];
        bool ends_character = !is_text || (value.ptr[len] & 0xc0) != 0x80;
        bool can_rise = last != 0xff && (!is_text || (last != 0x7f && last != 0xbf));
        if (ends_character && (can_rise || !is_upper))
            break;
    }
    return len;
}

bool append_bound(buffer *out, const field *leaf, datum value, bool is_upper) {
    type_kind kind = leaf->type.kind;
    if ((kind == TYPE_STRING || kind == TYPE_BINARY) && value.bytes.len > MAX_BOUND_BYTES) {
        size_t len = cut_length(value.bytes, kind == TYPE_STRING, is_upper);
        if (len > 0) {
            buffer_append(out, slice_take(value.bytes, len));
            out->ptr[out->len - 1] += is_upper;
            return false;
        }
    }
    // Parquet's readers may not tell the zeros apart, so a zero bound must cover both.
    if ((kind == TYPE_FLOAT || kind == TYPE_DOUBLE) && value.real == 0)
        value.real = is_upper ? 0.0 : -0.0;
    plain_encode_one(out, leaf->type, value);
    return true;
}
