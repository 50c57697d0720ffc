#include "format/parquet/value_decoder.h"

static bool suits(page_encoding encoding, physical_type physical) {
    switch (encoding) {
    case ENCODING_PLAIN:
        return true;
    case ENCODING_RLE:
        return physical == PHYSICAL_BOOLEAN;
    case ENCODING_DELTA:
        return physical == PHYSICAL_INT32 || physical == PHYSICAL_INT64;
    case ENCODING_DELTA_LENGTH_BYTES:
        return physical == PHYSICAL_BYTES;
    case ENCODING_DELTA_BYTES:
        return physical == PHYSICAL_BYTES || physical == PHYSICAL_FIXED;
    case ENCODING_BYTE_STREAM_SPLIT:
        return physical != PHYSICAL_BOOLEAN && physical != PHYSICAL_BYTES;
    default:
        return false;
    }
}

// Starts on the numbers at the cursor, and moves it past them.
static void start_numbers(delta_decoder *numbers, cursor *in) {
    if (!delta_decoder_start(numbers, in->rest) || !delta_find_end(*numbers, &in->rest))
        cursor_fail(in);
}

// A failure here waits in the cursor: a page of nulls may have no bytes at all for its values.
status value_decoder_start(value_decoder *d, const schema_element *leaf, page_encoding encoding,
                           slice bytes, error *err) {
    if (!suits(encoding, leaf->physical))
        return fail(err, ST_UNSUPPORTED, "a page has the unexpected encoding %u", encoding);
    *d = (value_decoder){.encoding = encoding,
                         .is_boolean = leaf->physical == PHYSICAL_BOOLEAN,
                         .in = cursor_over(bytes),
                         .bits = hybrid_over_bits(bytes),
                         .previous = d->previous};
    d->previous.len = 0;
    if (encoding == ENCODING_RLE)
        d->bits = (hybrid_decoder){cursor_over(cursor_bytes(&d->in, cursor_le32(&d->in))), 1};
    if (encoding == ENCODING_DELTA && !delta_decoder_start(&d->numbers, bytes))
        cursor_fail(&d->in);
    if (encoding == ENCODING_DELTA_BYTES)
        start_numbers(&d->prefixes, &d->in);
    if (encoding == ENCODING_DELTA_BYTES || encoding == ENCODING_DELTA_LENGTH_BYTES)
        start_numbers(&d->numbers, &d->in);
    return OK;
}

void value_decoder_release(value_decoder *d) {
    buffer_release(&d->previous);
}

static bool read_plain_strings(cursor *in, size_t count, column *to) {
    uint32_t *ends = (uint32_t *)buffer_extend(&to->offsets, count * sizeof *ends);
    const uint8_t *at = in->rest.ptr;
    const uint8_t *end = at + in->rest.len;
    size_t used = to->values.len;
    for (size_t i = 0; i < count; i++) {
        size_t len = load_le32(at); // The padding makes this safe even at the end.
        if (UNLIKELY(sizeof(uint32_t) + len > (size_t)(end - at)))
            return false;
        if (UNLIKELY(to->values.cap - used < len)) {
            to->values.len = used;
            buffer_reserve(&to->values, len);
        }
        copy_padded(to->values.ptr + used, at + sizeof(uint32_t), len);
        at += sizeof(uint32_t) + len;
        used += len;
        ends[i] = (uint32_t)used;
    }
    to->values.len = used;
    in->rest = slice_of(at, (size_t)(end - at));
    return true;
}

static bool read_lengths_then_bytes(value_decoder *d, size_t count, column *to) {
    uint32_t *ends = (uint32_t *)buffer_extend(&to->offsets, count * sizeof *ends);
    if (!delta_decode(&d->numbers, ends, count, sizeof *ends))
        return false;
    size_t end = to->values.len;
    for (size_t i = 0; i < count; i++) {
        end += ends[i];
        ends[i] = (uint32_t)end;
    }
    buffer_append(&to->values, cursor_bytes(&d->in, end - to->values.len));
    return true;
}

static bool read_prefixed_strings(value_decoder *d, size_t count, column *to) {
    uint32_t prefixes[DECODE_STEP];
    uint32_t suffixes[DECODE_STEP];
    if (!delta_decode(&d->prefixes, prefixes, count, sizeof *prefixes) ||
        !delta_decode(&d->numbers, suffixes, count, sizeof *suffixes))
        return false;
    for (size_t i = 0; i < count; i++) {
        if (prefixes[i] > d->previous.len)
            return false;
        d->previous.len = prefixes[i];
        buffer_append(&d->previous, cursor_bytes(&d->in, suffixes[i]));
        if (to->width && d->previous.len != to->width)
            return false;
        buffer_append(&to->values, buffer_view(&d->previous));
        if (!to->width)
            buffer_append_le32(&to->offsets, (uint32_t)to->values.len);
    }
    return true;
}

static bool read_split(value_decoder *d, size_t count, column *to) {
    const size_t width = to->width;
    size_t total = d->in.rest.len / width;
    if (count > total - d->position || d->in.rest.len % width != 0)
        return false;
    uint8_t *into = buffer_extend(&to->values, count * width);
    for (size_t byte = 0; byte < width; byte++) {
        const uint8_t *stream = d->in.rest.ptr + (byte * total) + d->position;
        for (size_t i = 0; i < count; i++)
            into[(i * width) + byte] = stream[i];
    }
    d->position += count;
    return true;
}

static bool read_values(value_decoder *d, size_t count, column *to) {
    if (d->is_boolean)
        return hybrid_decode_bytes(&d->bits, buffer_extend(&to->values, count), count);
    switch (d->encoding) {
    case ENCODING_PLAIN:
        if (!to->width)
            return read_plain_strings(&d->in, count, to);
        buffer_append(&to->values, cursor_bytes(&d->in, count * to->width));
        return true;
    case ENCODING_DELTA:
        return delta_decode(&d->numbers, buffer_extend(&to->values, count * to->width), count,
                            to->width);
    case ENCODING_BYTE_STREAM_SPLIT:
        return read_split(d, count, to);
    case ENCODING_DELTA_LENGTH_BYTES:
        return read_lengths_then_bytes(d, count, to);
    default:
        return read_prefixed_strings(d, count, to);
    }
}

bool value_decoder_read(value_decoder *d, size_t count, column *to) {
    INVARIANT(count <= DECODE_STEP);
    to->value_count += count;
    return count == 0 || (!d->in.failed && read_values(d, count, to) && !d->in.failed);
}
