/* A KPL aggregate is a magic number, a protobuf message, and the MD5 of that message. Field 3 of
 * the message repeats, once for each user record, and field 3 of that is the record's data.
 */
#include "format/json/unpack.h"

#include "base/cursor.h"
#include "base/digest.h"
#include "base/memory.h"
#include "format/json/scan.h"

#define KPL_MAGIC SLICE("\xf3\x89\x9a\xc2")
#define KEPT_BUFFER_BYTES (2 * MIB)

enum { KPL_RECORDS_FIELD = 3, KPL_DATA_FIELD = 3 };
enum { WIRE_VARINT = 0, WIRE_FIXED64 = 1, WIRE_BYTES = 2, WIRE_FIXED32 = 5 };

bool kpl_is_aggregate(slice record) {
    return slice_starts_with(record, KPL_MAGIC);
}

// Moves on to the next length-delimited field with the given number.
static bool find_bytes_field(cursor *message, uint64_t wanted, slice *out) {
    while (message->rest.len > 0) {
        uint64_t tag = cursor_varint(message);
        switch (tag & 7) {
        case WIRE_VARINT:
            cursor_varint(message);
            break;
        case WIRE_FIXED64:
            cursor_le64(message);
            break;
        case WIRE_FIXED32:
            cursor_le32(message);
            break;
        case WIRE_BYTES:
            *out = cursor_bytes(message, cursor_varint(message));
            if (tag >> 3 == wanted)
                return !message->failed;
            break;
        default:
            cursor_fail(message);
        }
    }
    return false;
}

status kpl_split(slice aggregate, slice_vec *parts, error *err) {
    parts->len = 0;
    if (!slice_skip_prefix(&aggregate, KPL_MAGIC) || aggregate.len < MD5_BYTES)
        return fail(err, ST_CORRUPT, "the KPL aggregate is cut short");
    cursor message = cursor_over(slice_take(aggregate, aggregate.len - MD5_BYTES));
    digest checksum = digest_of(DIGEST_MD5, message.rest);
    if (!slice_equal(digest_view(&checksum), slice_drop(aggregate, message.rest.len)))
        return fail(err, ST_CORRUPT, "the KPL aggregate does not match its checksum");

    slice entry;
    while (find_bytes_field(&message, KPL_RECORDS_FIELD, &entry)) {
        cursor fields = cursor_over(entry);
        slice data;
        if (!find_bytes_field(&fields, KPL_DATA_FIELD, &data))
            return fail(err, ST_CORRUPT, "a record in the KPL aggregate has no data");
        VEC_PUSH(parts, data);
    }
    if (message.failed || parts->len == 0)
        return fail(err, ST_CORRUPT, "the KPL aggregate is malformed or empty");
    return OK;
}

static status ask_for_room(const record_unpacker *u, error *err) {
    if (u->before_large && !u->before_large(u->context))
        return fail(err, ST_THROTTLED, "there is no memory free for so large a record");
    return OK;
}

status record_unpacker_copy(record_unpacker *u, slice payload, error *err) {
    u->text.len = 0;
    if (UNLIKELY(payload.len > LARGE_TEXT_BYTES))
        TRY(ask_for_room(u, err));
    buffer_append(&u->text, payload);
    return OK;
}

status record_unpacker_decompress(record_unpacker *u, codec format, slice payload, size_t max_bytes,
                                  error *err) {
    u->text.len = 0;
    // The sizes that compressed data states cannot be trusted, so the only way to know is to try.
    if (u->before_large && max_bytes > LARGE_TEXT_BYTES) {
        status small =
            decompress_append(&u->codecs, format, payload, LARGE_TEXT_BYTES, &u->text, err);
        if (small.code != ST_LIMIT)
            return small;
        TRY(ask_for_room(u, err));
    }
    return decompress_append(&u->codecs, format, payload, max_bytes, &u->text, err);
}

// Replaces u->text with the payload, decompressed if need be, and takes that from the allowance.
static status load_text(record_unpacker *u, slice payload, size_t *allowance, error *err) {
    codec format = codec_sniff(payload);
    if (format == CODEC_NONE)
        return record_unpacker_copy(u, payload, err);
    status result = record_unpacker_decompress(u, format, payload, *allowance, err);
    if (result.code == ST_LIMIT) {
        *allowance = 0;
        return fail(err, ST_LIMIT, "the record unpacks to more than the limit of 64 MiB");
    }
    *allowance -= u->text.len;
    return result;
}

static void report(const payload_visitor *visit, slice packed, const error *err) {
    if (visit->damage)
        visit->damage(visit->context, packed, err->text);
}

static status unpack(record_unpacker *u, slice record, const payload_visitor *visit, error *err) {
    size_t allowance = RECORD_MAX_UNPACKED_BYTES;
    TRY(load_text(u, record, &allowance, err));
    if (u->text.len == 0 || u->text.ptr[0] != KPL_MAGIC.ptr[0] ||
        !kpl_is_aggregate(buffer_view(&u->text))) {
        visit->text(visit->context, json_terminate(&u->text));
        return OK;
    }
    buffer spare = u->aggregate;
    u->aggregate = u->text;
    u->text = spare;
    TRY(kpl_split(buffer_view(&u->aggregate), &u->parts, err));
    VEC_EACH (part, &u->parts) {
        if (failed(load_text(u, *part, &allowance, err)))
            report(visit, *part, err);
        else
            visit->text(visit->context, json_terminate(&u->text));
    }
    return OK;
}

void record_unpack(record_unpacker *u, slice record, const payload_visitor *visit) {
    error err;
    if (failed(unpack(u, record, visit, &err)))
        report(visit, record, &err);
    if (u->text.cap + u->aggregate.cap > KEPT_BUFFER_BYTES)
        record_unpacker_release(u);
}

void record_unpacker_release(record_unpacker *u) {
    compressor_release(&u->codecs);
    buffer_release(&u->aggregate);
    buffer_release(&u->text);
    vec_release(&u->parts);
    *u = (record_unpacker){u->before_large, u->context};
}
