#include "format/parquet/page_reader.h"

#include "base/digest.h"
#include "format/parquet/thrift.h"

#define USUAL_HEADER_BYTES ((size_t)256)
#define MAX_HEADER_BYTES (16 * MIB) // Some writers put whole values in a header's statistics.

typedef struct {
    stored_page page;
    size_t plain_bytes;
    size_t stored_bytes;
    bool has_checksum;
    uint32_t checksum;
    size_t rep_bytes;
    size_t def_bytes;
    bool is_compressed;
} page_header;

void page_reader_start(page_reader *r, const chunk_location *chunk) {
    r->window.source = r->source->tail->source;
    r->window.shared = r->source->tail;
    r->compression = chunk->compression;
    r->offset = chunk->offset;
    r->end = chunk->offset + chunk->size_bytes;
}

void page_reader_release(page_reader *r) {
    buffer_release(&r->window.bytes);
    buffer_release(&r->unpacked);
}

static size_t read_size(thrift_reader *t) {
    int32_t size = thrift_i32(t);
    if (size < 0)
        cursor_fail(t->in);
    return (size_t)size;
}

// The header of a dictionary page is the start of this.
static void read_details(thrift_reader t, bool is_data, stored_page *page) {
    while (thrift_next(&t)) {
        if (t.id == 1)
            page->entry_count = read_size(&t);
        else if (t.id == 2)
            page->encoding = (page_encoding)read_size(&t);
        else if (t.id == 3 && is_data)
            page->def_encoding = (page_encoding)read_size(&t);
        else if (t.id == 4 && is_data)
            page->rep_encoding = (page_encoding)read_size(&t);
    }
}

static void read_v2_details(thrift_reader t, page_header *h) {
    while (thrift_next(&t)) {
        if (t.id == 1)
            h->page.entry_count = read_size(&t);
        else if (t.id == 4)
            h->page.encoding = (page_encoding)read_size(&t);
        else if (t.id == 5)
            h->def_bytes = read_size(&t);
        else if (t.id == 6)
            h->rep_bytes = read_size(&t);
        else if (t.id == 7)
            h->is_compressed = thrift_bool(&t);
    }
}

static page_header parse_header(cursor *in) {
    page_header h = {.is_compressed = true};
    for (thrift_reader t = {in}; thrift_next(&t);) {
        h.has_checksum |= t.id == 4;
        if (t.id == 1)
            h.page.type = (page_type)read_size(&t);
        else if (t.id == 2)
            h.plain_bytes = read_size(&t);
        else if (t.id == 3)
            h.stored_bytes = read_size(&t);
        else if (t.id == 4)
            h.checksum = (uint32_t)thrift_i32(&t);
        else if (t.id == 5 || t.id == 7)
            read_details(thrift_struct(&t), t.id == 5, &h.page);
        else if (t.id == 8)
            read_v2_details(thrift_struct(&t), &h);
    }
    return h;
}

// Pages may run past the chunk's end: some old writers left the dictionary out of its size.
static status view(page_reader *r, size_t count, slice *out, error *err) {
    uint64_t ahead_end = MIN(r->end, r->offset + r->source->read_ahead_bytes);
    // Taking the next header along with a page saves a read.
    ahead_end = MAX(ahead_end, r->offset + count + USUAL_HEADER_BYTES);
    return window_view(&r->window, r->offset, count, ahead_end, out, err);
}

// A header does not say how long it is, so this tries ever more bytes.
static status read_header(page_reader *r, page_header *h, error *err) {
    uint64_t file_bytes = r->window.source->size_bytes;
    size_t most = MIN(MAX_HEADER_BYTES, file_bytes - MIN(r->offset, file_bytes));
    for (size_t tried = USUAL_HEADER_BYTES;; tried *= 16) {
        slice bytes = {0};
        TRY(view(r, MIN(tried, most), &bytes, err));
        cursor in = cursor_over(bytes);
        *h = parse_header(&in);
        if (!in.failed && h->rep_bytes + h->def_bytes <= MIN(h->plain_bytes, h->stored_bytes)) {
            r->offset += bytes.len - in.rest.len;
            return OK;
        }
        if (tried >= most)
            return fail(err, ST_CORRUPT, "a page's header is malformed");
    }
}

// Hadoop puts both sizes before each block. Some files that name its codec have one bare block.
static status unpack_hadoop_lz4(page_reader *r, slice packed, size_t plain_bytes, error *err) {
    compressor *unpacker = &r->source->unpacker;
    cursor in = cursor_over(packed);
    while (in.rest.len > 0) {
        size_t block_bytes = cursor_be32(&in);
        slice block = cursor_bytes(&in, cursor_be32(&in));
        if (in.failed || block_bytes > plain_bytes - r->unpacked.len ||
            failed(decompress_append(unpacker, CODEC_LZ4, block, block_bytes, &r->unpacked, err)))
            cursor_fail(&in);
    }
    if (!in.failed && r->unpacked.len == plain_bytes)
        return OK;
    r->unpacked.len = 0;
    return decompress_append(unpacker, CODEC_LZ4, packed, plain_bytes, &r->unpacked, err);
}

static status unpack(page_reader *r, slice packed, size_t plain_bytes, error *err) {
    static const codec codecs[] = {
        [COMPRESSION_SNAPPY] = CODEC_SNAPPY, [COMPRESSION_GZIP] = CODEC_GZIP,
        [COMPRESSION_BROTLI] = CODEC_BROTLI, [COMPRESSION_LZ4_HADOOP] = CODEC_LZ4,
        [COMPRESSION_ZSTD] = CODEC_ZSTD,     [COMPRESSION_LZ4_RAW] = CODEC_LZ4,
    };
    if (r->compression >= COUNT_OF(codecs) || !codecs[r->compression])
        return fail(err, ST_UNSUPPORTED, "its pages are compressed with %s",
                    r->compression == COMPRESSION_LZO ? "LZO" : "an unknown codec");
    r->unpacked.len = 0;
    status result = r->compression == COMPRESSION_LZ4_HADOOP
                        ? unpack_hadoop_lz4(r, packed, plain_bytes, err)
                        : decompress_append(&r->source->unpacker, codecs[r->compression], packed,
                                            plain_bytes, &r->unpacked, err);
    if (result.code == ST_LIMIT || (succeeded(result) && r->unpacked.len != plain_bytes))
        return fail(err, ST_CORRUPT, "a page does not unpack to the size in its header");
    return result;
}

static status read_body(page_reader *r, page_header *h, error *err) {
    if (h->stored_bytes > MAX_PAGE_BYTES || h->plain_bytes > MAX_PAGE_BYTES)
        return fail(err, ST_LIMIT, "a page is over %zu MiB", MAX_PAGE_BYTES / MIB);
    slice stored = {0};
    TRY(view(r, h->stored_bytes, &stored, err));
    r->offset += stored.len;
    if (h->has_checksum && crc32_add(0, stored) != h->checksum)
        return fail(err, ST_CORRUPT, "a page does not match its checksum");
    h->page.rep_levels = slice_take(stored, h->rep_bytes);
    h->page.def_levels = slice_take(slice_drop(stored, h->rep_bytes), h->def_bytes);
    h->page.body = slice_drop(stored, h->rep_bytes + h->def_bytes);
    if (r->compression != COMPRESSION_NONE && h->is_compressed && h->page.body.len > 0) {
        TRY(unpack(r, h->page.body, h->plain_bytes - h->rep_bytes - h->def_bytes, err));
        h->page.body = buffer_view(&r->unpacked);
    }
    return OK;
}

status page_reader_next(page_reader *r, stored_page *page, error *err) {
    for (;;) {
        page_header h = {0};
        TRY(read_header(r, &h, err));
        page_type type = h.page.type;
        if (type == PAGE_DATA || type == PAGE_DATA_V2 || type == PAGE_DICTIONARY) {
            TRY(read_body(r, &h, err));
            *page = h.page;
            return OK;
        }
        r->offset += h.stored_bytes;
    }
}
