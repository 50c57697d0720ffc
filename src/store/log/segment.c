#include "store/log/segment.h"

#include "base/digest.h"
#include "base/memory.h"
#include "base/random.h"
#include "store/log/record_log.h"

#include <inttypes.h>

#define SEGMENT_MAGIC SLICE("CALVELOG")
#define BATCH_MAGIC SLICE("CLVB")

enum {
    FORMAT_VERSION = 1,
    CHECKSUM_BYTES = 4,
    WINDOW_BYTES = 8 * KIB,
    SEARCH_BYTES = 256 * KIB,
};

static uint32_t header_checksum(const uint8_t *header, uint64_t salt, uint64_t offset) {
    uint8_t place[16];
    store_le64(place, salt);
    store_le64(place + 8, offset);
    uint32_t seed = crc32c_add(0, slice_of(place, sizeof place));
    return crc32c_add(seed, slice_of(header, BATCH_HEADER_BYTES - CHECKSUM_BYTES));
}

void batch_header_encode(const batch_header *header, uint64_t salt, uint64_t offset,
                         uint8_t into[BATCH_HEADER_BYTES]) {
    memcpy(into, BATCH_MAGIC.ptr, BATCH_MAGIC.len);
    store_le32(into + 4, header->body_checksum);
    store_le32(into + 8, header->body_bytes);
    store_le32(into + 12, header->count);
    store_le64(into + 16, header->first_position);
    store_le64(into + 24, header->previous_end);
    store_le64(into + 32, header->synced_bytes);
    store_le64(into + 40, (uint64_t)header->arrival_ms);
    store_le64(into + 48, header->shard_mask);
    store_le32(into + 56, 0);
    store_le32(into + 60, header_checksum(into, salt, offset));
}

bool batch_header_decode(slice bytes, uint64_t salt, uint64_t offset, batch_header *out) {
    cursor c = cursor_over(bytes);
    slice magic = cursor_bytes(&c, BATCH_MAGIC.len);
    out->body_checksum = cursor_le32(&c);
    out->body_bytes = cursor_le32(&c);
    out->count = cursor_le32(&c);
    out->first_position = cursor_le64(&c);
    out->previous_end = cursor_le64(&c);
    out->synced_bytes = cursor_le64(&c);
    out->arrival_ms = (int64_t)cursor_le64(&c);
    out->shard_mask = cursor_le64(&c);
    uint32_t reserved = cursor_le32(&c);
    uint32_t checksum = cursor_le32(&c);
    if (c.failed || !slice_equal(magic, BATCH_MAGIC) || reserved != 0)
        return false;
    return checksum == header_checksum(bytes.ptr, salt, offset) &&
           out->body_bytes <= LOG_BATCH_MAX_BYTES && out->first_position >= out->previous_end &&
           out->first_position <= INT64_MAX;
}

status segment_damage(const segment *s, uint64_t offset, const char *what, error *err) {
    return fail(err, ST_CORRUPT, "The record log is damaged in %s at offset %" PRIu64 ": %s.",
                file_path(s->file), offset, what);
}

status segment_create(const filesystem *fs, const char *path, uint64_t base, segment_tail *out,
                      error *err) {
    uint64_t salt = random_u64();
    SCOPED(buffer_release) buffer header = {0};
    buffer_append(&header, SEGMENT_MAGIC);
    buffer_append_le32(&header, FORMAT_VERSION);
    buffer_append_le64(&header, base);
    buffer_append_le64(&header, salt);
    buffer_append_le32(&header, crc32c_add(0, buffer_view(&header)));
    TRY(fs_write_file(fs, path, buffer_view(&header), err));
    *out = (segment_tail){.salt = salt, .size_bytes = SEGMENT_HEADER_BYTES, .end = base};
    return OK;
}

void segment_mark_synced(file *f, const segment_tail *tail) {
    batch_header marker = {
        .first_position = tail->end,
        .previous_end = tail->end,
        .synced_bytes = tail->size_bytes,
    };
    uint8_t bytes[BATCH_HEADER_BYTES];
    batch_header_encode(&marker, tail->salt, tail->size_bytes, bytes);
    error ignored;
    status result = file_write(f, tail->size_bytes, slice_of(bytes, sizeof bytes), &ignored);
    (void)result;
}

static bool is_inside(const segment *s, uint64_t offset, uint64_t count) {
    return offset <= s->size_bytes && count <= s->size_bytes - offset;
}

// Lends bytes that are inside the segment, until the next call.
static status peek(segment *s, uint64_t offset, size_t count, slice *out, error *err) {
    if (offset < s->window_offset || offset + count > s->window_offset + s->window.len) {
        s->window.len = 0;
        s->window_offset = offset;
        size_t wanted = MIN(MAX(count, WINDOW_BYTES), s->size_bytes - offset);
        TRY(file_read(s->file, offset, wanted, &s->window, err));
    }
    *out = slice_of(s->window.ptr + (offset - s->window_offset), count);
    return OK;
}

static status read_segment_header(segment *s, uint64_t base, error *err) {
    if (!is_inside(s, 0, SEGMENT_HEADER_BYTES))
        return segment_damage(s, 0, "the file is shorter than its header", err);
    SCOPED(buffer_release) buffer header = {0};
    TRY(file_read(s->file, 0, SEGMENT_HEADER_BYTES, &header, err));
    cursor c = cursor_over(buffer_view(&header));
    slice magic = cursor_bytes(&c, SEGMENT_MAGIC.len);
    uint32_t version = cursor_le32(&c);
    uint64_t stored_base = cursor_le64(&c);
    s->salt = cursor_le64(&c);
    uint32_t checksum = cursor_le32(&c);

    slice checked = slice_take(buffer_view(&header), SEGMENT_HEADER_BYTES - CHECKSUM_BYTES);
    if (!slice_equal(magic, SEGMENT_MAGIC) || checksum != crc32c_add(0, checked))
        return segment_damage(s, 0, "the file's header fails its checksum", err);
    if (version != FORMAT_VERSION)
        return fail(err, ST_UNSUPPORTED, "%s has log format %u, which this Calve cannot read.",
                    file_path(s->file), version);
    if (stored_base != base)
        return segment_damage(s, 0, "the file's name does not match its header", err);
    return OK;
}

status segment_open(const filesystem *fs, const char *path, file_mode mode, uint64_t base,
                    uint64_t max_bytes, segment *out, error *err) {
    TRY(file_open(fs, path, mode, &out->file, err));
    TRY(file_size(out->file, &out->size_bytes, err));
    out->size_bytes = MIN(out->size_bytes, max_bytes);
    return read_segment_header(out, base, err);
}

void segment_close(segment *s) {
    file_close(&s->file);
    buffer_release(&s->window);
}

status segment_read_header(segment *s, uint64_t offset, batch_header *out, error *err) {
    if (!is_inside(s, offset, BATCH_HEADER_BYTES))
        return segment_damage(s, offset, "the file ends where a batch should be", err);
    slice bytes;
    TRY(peek(s, offset, BATCH_HEADER_BYTES, &bytes, err));
    if (!batch_header_decode(bytes, s->salt, offset, out))
        return segment_damage(s, offset, "a batch's header fails its checksum", err);
    if (!is_inside(s, offset, batch_bytes(out)))
        return segment_damage(s, offset, "the file ends inside a batch", err);
    return OK;
}

status segment_read_body(segment *s, uint64_t offset, const batch_header *header, buffer *out,
                         error *err) {
    size_t start = out->len;
    if (header->body_bytes < WINDOW_BYTES) {
        slice body;
        TRY(peek(s, offset + BATCH_HEADER_BYTES, header->body_bytes, &body, err));
        buffer_append(out, body);
    } else {
        TRY(file_read(s->file, offset + BATCH_HEADER_BYTES, header->body_bytes, out, err));
    }
    if (crc32c_add(0, slice_drop(buffer_view(out), start)) == header->body_checksum)
        return OK;
    out->len = start;
    return segment_damage(s, offset, "a batch's records fail their checksum", err);
}

// Moves `tail` over the batches that start before `limit`. It stops at a marker, with OK, or at a
// batch that is not whole, with ST_CORRUPT. Raises *synced_bytes to what their headers vouch for.
static status walk(segment *s, bool checks_bodies, uint64_t limit, segment_tail *tail,
                   uint64_t *synced_bytes, error *err) {
    SCOPED(buffer_release) buffer body = {0};
    while (tail->size_bytes < limit) {
        batch_header header;
        TRY(segment_read_header(s, tail->size_bytes, &header, err));
        if (header.previous_end != tail->end)
            return segment_damage(s, tail->size_bytes, "a batch is out of sequence", err);
        *synced_bytes = MAX(*synced_bytes, header.synced_bytes);
        if (header.count == 0)
            break;
        body.len = 0;
        if (checks_bodies)
            TRY(segment_read_body(s, tail->size_bytes, &header, &body, err));
        tail->size_bytes += batch_bytes(&header);
        tail->end = batch_end(&header);
    }
    return OK;
}

// Raises *synced_bytes to what any intact header from `offset` on vouches for.
static status search_headers(segment *s, uint64_t offset, uint64_t *synced_bytes, error *err) {
    for (; is_inside(s, offset, BATCH_HEADER_BYTES); offset += SEARCH_BYTES) {
        slice piece;
        size_t count = MIN(SEARCH_BYTES + BATCH_HEADER_BYTES, s->size_bytes - offset);
        TRY(peek(s, offset, count, &piece, err));
        for (size_t at = 0;; at++) {
            size_t found = slice_find(slice_drop(piece, at), BATCH_MAGIC);
            if (found == SLICE_NONE)
                break;
            at += found;
            batch_header header;
            if (batch_header_decode(slice_drop(piece, at), s->salt, offset + at, &header))
                *synced_bytes = MAX(*synced_bytes, header.synced_bytes);
        }
    }
    return OK;
}

static status unless_torn(status result) {
    return result.code == ST_CORRUPT ? OK : result;
}

// Only the records that no header vouches for are read: the rest are checked as readers reach them.
static status find_tail(segment *s, segment_tail *tail, error *err) {
    uint64_t synced_bytes = SEGMENT_HEADER_BYTES;
    segment_tail headers = *tail;
    TRY(unless_torn(walk(s, false, s->size_bytes, &headers, &synced_bytes, err)));
    TRY(search_headers(s, headers.size_bytes, &synced_bytes, err));

    TRY(walk(s, false, synced_bytes, tail, &synced_bytes, err));
    if (tail->size_bytes < synced_bytes)
        return segment_damage(s, tail->size_bytes, "a batch that was synced is missing", err);
    return unless_torn(walk(s, true, headers.size_bytes, tail, &synced_bytes, err));
}

status segment_recover(const filesystem *fs, const char *path, uint64_t base, segment_tail *out,
                       error *err) {
    SCOPED(segment_close) segment s = {0};
    TRY(segment_open(fs, path, FILE_UPDATE, base, UINT64_MAX, &s, err));
    *out = (segment_tail){.salt = s.salt, .size_bytes = SEGMENT_HEADER_BYTES, .end = base};
    TRY(find_tail(&s, out, err));

    // After a crash of the process alone, the last batches may be in memory and not yet on disk.
    TRY(file_truncate(s.file, out->size_bytes, err));
    TRY(file_sync(s.file, err));
    segment_mark_synced(s.file, out);
    return OK;
}

status segment_check(const filesystem *fs, const char *path, uint64_t base, uint64_t end,
                     uint64_t *record_count, error *err) {
    SCOPED(segment_close) segment s = {0};
    TRY(segment_open(fs, path, FILE_READ, base, UINT64_MAX, &s, err));
    segment_tail at = {.salt = s.salt, .size_bytes = SEGMENT_HEADER_BYTES, .end = base};
    if (end == LOG_NO_END) {
        segment_tail kept = at;
        TRY(find_tail(&s, &kept, err));
        end = kept.end;
    }
    SCOPED(buffer_release) buffer body = {0};
    while (at.end < end) {
        batch_header header;
        TRY(segment_read_header(&s, at.size_bytes, &header, err));
        if (header.previous_end != at.end || header.count == 0)
            return segment_damage(&s, at.size_bytes, "the records that follow are missing", err);
        body.len = 0;
        TRY(segment_read_body(&s, at.size_bytes, &header, &body, err));
        *record_count += header.count;
        at.size_bytes += batch_bytes(&header);
        at.end = batch_end(&header);
    }
    return OK;
}
