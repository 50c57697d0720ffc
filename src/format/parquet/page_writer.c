#include "format/parquet/page_writer.h"

#include "base/digest.h"
#include "format/parquet/thrift.h"

#include <zstd.h>

enum {
    SPARED_PAGES = 7,
    WORTHWHILE_SAVING = 32, // One part in this many.
};

// A zstd frame of raw blocks (RFC 8878, 3.1.1). A chunk has one codec for all its pages, so this is
// how one of them goes uncompressed.
static void append_raw_frame(buffer *out, slice plain) {
    enum { ONE_SEGMENT_WITH_32_BIT_SIZE = 0xa0, BLOCK_HEADER_BYTES = 3 };
    buffer_append_le32(out, ZSTD_MAGICNUMBER);
    buffer_append_byte(out, ONE_SEGMENT_WITH_32_BIT_SIZE);
    buffer_append_le32(out, (uint32_t)plain.len);
    do {
        slice block = slice_take(plain, ZSTD_BLOCKSIZE_MAX);
        plain = slice_drop(plain, block.len);
        uint32_t is_last = plain.len == 0;
        store_le32(buffer_extend(out, BLOCK_HEADER_BYTES), (uint32_t)block.len << 3 | is_last);
        buffer_append(out, block);
    } while (plain.len > 0);
}

static slice compress_body(page_writer *w, page_history *history) {
    slice plain = buffer_view(&w->body);
    if (w->codec == CODEC_NONE)
        return plain;
    w->packed.len = 0;
    if (w->codec == CODEC_ZSTD && history->pages_to_spare > 0) {
        history->pages_to_spare--;
        append_raw_frame(&w->packed, plain);
    } else {
        compress_append(&w->packer, w->codec, plain, &w->packed);
        // A tiny page never shrinks, and says nothing about the next.
        if (plain.len > 4096 && w->packed.len > plain.len - (plain.len / WORTHWHILE_SAVING))
            history->pages_to_spare = SPARED_PAGES;
    }
    return buffer_view(&w->packed);
}

static void put_header(buffer *out, page_description page, size_t plain_bytes, slice stored) {
    thrift_writer header = {out};
    thrift_put_i32(&header, 1, page.type);
    thrift_put_i32(&header, 2, (int64_t)plain_bytes);
    thrift_put_i32(&header, 3, (int64_t)stored.len);
    thrift_put_i32(&header, 4, (int32_t)crc32_add(0, stored));
    thrift_writer details = thrift_put_struct(&header, page.type == PAGE_DATA ? 5 : 7);
    thrift_put_i32(&details, 1, (int64_t)page.value_count);
    thrift_put_i32(&details, 2, page.encoding);
    if (page.type == PAGE_DATA) {
        thrift_put_i32(&details, 3, ENCODING_RLE); // Definition levels.
        thrift_put_i32(&details, 4, ENCODING_RLE); // Repetition levels.
    }
    thrift_end(&details);
    thrift_end(&header);
}

size_t page_writer_put(page_writer *w, page_description page, page_history *history, buffer *out) {
    slice stored = compress_body(w, history);
    size_t start = out->len;
    put_header(out, page, w->body.len, stored);
    size_t plain_bytes = out->len - start + w->body.len;
    buffer_append(out, stored);
    w->body.len = 0;
    return plain_bytes;
}

size_t page_writer_held_bytes(const page_writer *w) {
    return w->body.cap + w->packed.cap + w->scratch.cap + ZSTD_sizeof_CCtx(w->packer.zstd_writer);
}

void page_writer_release(page_writer *w) {
    compressor_release(&w->packer);
    buffer_release(&w->body);
    buffer_release(&w->packed);
    buffer_release(&w->scratch);
}
