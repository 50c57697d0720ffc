#include "base/compress.h"

#include "base/bytes.h"
#include "base/memory.h"

#include <brotli/decode.h>
#include <libdeflate.h>
#include <lz4.h>
#include <snappy-c.h>
#include <zstd.h>
#define ZLIB_CONST
#include <zlib.h>

enum {
    PIECE_BYTES = 128 * 1024,
    DEFLATE_LEVEL = 1,
    ZSTD_MAX_WINDOW_LOG = 27, // What `zstd --long` needs; frames that ask for more are refused.
};

static void compress_zstd(compressor *c, slice plain, buffer *out) {
    if (!c->zstd_writer)
        c->zstd_writer = ZSTD_createCCtx();
    INVARIANT(c->zstd_writer);
    size_t room = ZSTD_compressBound(plain.len);
    size_t length = ZSTD_compressCCtx(c->zstd_writer, buffer_reserve(out, room), room, plain.ptr,
                                      plain.len, c->level ? c->level : 1);
    INVARIANT(!ZSTD_isError(length));
    out->len += length;
}

static void compress_deflate(compressor *c, codec format, slice plain, buffer *out) {
    if (!c->deflate_writer)
        c->deflate_writer = libdeflate_alloc_compressor(DEFLATE_LEVEL);
    INVARIANT(c->deflate_writer);
    __auto_type pack = libdeflate_deflate_compress;
    if (format == CODEC_GZIP)
        pack = libdeflate_gzip_compress;
    else if (format == CODEC_ZLIB)
        pack = libdeflate_zlib_compress;
    size_t room = libdeflate_gzip_compress_bound(c->deflate_writer, plain.len); // The largest.
    size_t length = pack(c->deflate_writer, plain.ptr, plain.len, buffer_reserve(out, room), room);
    INVARIANT(length > 0);
    out->len += length;
}

static void compress_snappy(slice plain, buffer *out) {
    size_t length = snappy_max_compressed_length(plain.len);
    char *into = (char *)buffer_reserve(out, length);
    snappy_status result = snappy_compress((const char *)plain.ptr, plain.len, into, &length);
    INVARIANT(result == SNAPPY_OK);
    out->len += length;
}

static void compress_lz4(slice plain, buffer *out) {
    INVARIANT(plain.len <= LZ4_MAX_INPUT_SIZE);
    int room = LZ4_compressBound((int)plain.len);
    char *into = (char *)buffer_reserve(out, (size_t)room);
    int length = LZ4_compress_default((const char *)plain.ptr, into, (int)plain.len, room);
    INVARIANT(length > 0);
    out->len += (size_t)length;
}

void compress_append(compressor *c, codec format, slice plain, buffer *out) {
    INVARIANT(format != CODEC_BROTLI);
    plain = plain.len ? plain : SLICE("");
    if (format == CODEC_NONE)
        buffer_append(out, plain);
    else if (format == CODEC_ZSTD)
        compress_zstd(c, plain, out);
    else if (format == CODEC_SNAPPY)
        compress_snappy(plain, out);
    else if (format == CODEC_LZ4)
        compress_lz4(plain, out);
    else
        compress_deflate(c, format, plain, out);
}

void compressor_release(compressor *c) {
    ZSTD_freeCCtx(c->zstd_writer);
    ZSTD_freeDCtx(c->zstd_reader);
    libdeflate_free_compressor(c->deflate_writer);
    *c = (compressor){.level = c->level};
}

codec codec_sniff(slice start) {
    if (slice_starts_with(start, SLICE("\x1f\x8b")))
        return CODEC_GZIP;
    return slice_starts_with(start, SLICE("\x28\xb5\x2f\xfd")) ? CODEC_ZSTD : CODEC_NONE;
}

static status damaged(codec format, const char *why, error *err) {
    static const char *const names[] = {"plain",   "zstd",   "gzip", "zlib",
                                        "deflate", "snappy", "lz4",  "brotli"};
    return fail(err, ST_CORRUPT, "damaged %s data: %s", names[format], why);
}

static status too_large(size_t max_bytes, error *err) {
    return fail(err, ST_LIMIT, "the data unpacks to more than the limit of %zu bytes", max_bytes);
}

struct unpacker {
    codec format;
    byte_sink to;
    bool is_at_end; // Of a frame or member, where the input may stop.
    z_stream zlib;
    ZSTD_DCtx *zstd;
    BrotliDecoderState *brotli;
    uint8_t piece[PIECE_BYTES];
};

unpacker *unpacker_open(codec format, byte_sink to) {
    unpacker *u = memory_allocate(sizeof *u);
    memset(u, 0, offsetof(unpacker, piece));
    u->format = format;
    u->to = to;
    if (format == CODEC_ZSTD) {
        u->zstd = ZSTD_createDCtx();
        INVARIANT(u->zstd);
        ZSTD_DCtx_setParameter(u->zstd, ZSTD_d_windowLogMax, ZSTD_MAX_WINDOW_LOG);
    } else if (format == CODEC_BROTLI) {
        u->brotli = BrotliDecoderCreateInstance(NULL, NULL, NULL);
        INVARIANT(u->brotli);
    } else {
        // zlib takes the wrapper from the sign and the range of this number.
        int window_bits = format == CODEC_DEFLATE ? -MAX_WBITS : MAX_WBITS;
        int result = inflateInit2(&u->zlib, format == CODEC_GZIP ? window_bits + 16 : window_bits);
        INVARIANT(result == Z_OK);
    }
    return u;
}

// Each step takes from the front of *packed and fills the first *produced bytes of u->piece.
static status step_zstd(unpacker *u, slice *packed, size_t *produced, error *err) {
    ZSTD_inBuffer in = {packed->ptr, packed->len, 0};
    ZSTD_outBuffer out = {u->piece, sizeof u->piece, 0};
    size_t result = ZSTD_decompressStream(u->zstd, &out, &in);
    if (ZSTD_isError(result))
        return damaged(u->format, ZSTD_getErrorName(result), err);
    u->is_at_end = result == 0;
    *packed = slice_drop(*packed, in.pos);
    *produced = out.pos;
    return OK;
}

static status step_brotli(unpacker *u, slice *packed, size_t *produced, error *err) {
    if (u->is_at_end)
        return damaged(u->format, "bytes follow its end", err);
    size_t room = sizeof u->piece;
    uint8_t *into = u->piece;
    BrotliDecoderResult result =
        BrotliDecoderDecompressStream(u->brotli, &packed->len, &packed->ptr, &room, &into, NULL);
    if (result == BROTLI_DECODER_RESULT_ERROR)
        return damaged(u->format, "it does not decode", err);
    u->is_at_end = result == BROTLI_DECODER_RESULT_SUCCESS;
    *produced = sizeof u->piece - room;
    return OK;
}

static status step_zlib(unpacker *u, slice *packed, size_t *produced, error *err) {
    if (u->is_at_end && u->format == CODEC_DEFLATE) {
        *packed = (slice){0}; // Python's Avro writers leave part of a zlib trailer here.
        return OK;
    }
    if (u->is_at_end)
        inflateReset(&u->zlib);
    uInt offered = (uInt)MIN(packed->len, GIB);
    u->zlib.next_in = packed->ptr;
    u->zlib.avail_in = offered;
    u->zlib.next_out = u->piece;
    u->zlib.avail_out = sizeof u->piece;
    int result = inflate(&u->zlib, Z_NO_FLUSH);
    if (result != Z_OK && result != Z_STREAM_END && result != Z_BUF_ERROR)
        return damaged(u->format, u->zlib.msg ? u->zlib.msg : "it does not decode", err);
    u->is_at_end = result == Z_STREAM_END;
    *packed = slice_drop(*packed, offered - u->zlib.avail_in);
    *produced = sizeof u->piece - u->zlib.avail_out;
    return OK;
}

static status step(unpacker *u, slice *packed, size_t *produced, error *err) {
    *produced = 0;
    if (u->zstd)
        return step_zstd(u, packed, produced, err);
    return u->brotli ? step_brotli(u, packed, produced, err) : step_zlib(u, packed, produced, err);
}

status unpacker_write(unpacker *u, slice packed, error *err) {
    size_t produced = 0;
    while (packed.len || (produced == sizeof u->piece && !u->is_at_end)) {
        TRY(step(u, &packed, &produced, err));
        TRY(sink_write(&u->to, slice_of(u->piece, produced), err));
    }
    return OK;
}

status unpacker_finish(unpacker *u, error *err) {
    return u->is_at_end ? OK : damaged(u->format, "it is cut short", err);
}

void unpacker_close(unpacker **u) {
    if (!*u)
        return;
    if ((*u)->zstd)
        ZSTD_freeDCtx((*u)->zstd);
    else if ((*u)->brotli)
        BrotliDecoderDestroyInstance((*u)->brotli);
    else
        inflateEnd(&(*u)->zlib);
    memory_release(u);
}

typedef struct {
    buffer *out;
    size_t taken_bytes;
    size_t max_bytes;
} capped_buffer;

static status append_capped(void *context, slice bytes, error *err) {
    capped_buffer *to = context;
    to->taken_bytes += bytes.len;
    if (to->taken_bytes > to->max_bytes)
        return too_large(to->max_bytes, err);
    buffer_append(to->out, bytes);
    return OK;
}

static status decompress_in_pieces(codec format, slice packed, capped_buffer to, error *err) {
    SCOPED(unpacker_close) unpacker *u = unpacker_open(format, (byte_sink){append_capped, &to});
    TRY(unpacker_write(u, packed, err));
    return unpacker_finish(u, err);
}

// One frame that states its size, as pages and most records are, unpacks straight into place.
static status decompress_zstd(compressor *c, slice packed, capped_buffer to, error *err) {
    unsigned long long size = ZSTD_getFrameContentSize(packed.ptr, packed.len);
    if (size >= ZSTD_CONTENTSIZE_ERROR ||
        ZSTD_findFrameCompressedSize(packed.ptr, packed.len) != packed.len)
        return decompress_in_pieces(CODEC_ZSTD, packed, to, err);
    if (size > to.max_bytes)
        return too_large(to.max_bytes, err);
    if (!c->zstd_reader)
        c->zstd_reader = ZSTD_createDCtx();
    INVARIANT(c->zstd_reader);
    uint8_t *into = buffer_reserve(to.out, size);
    size_t length = ZSTD_decompressDCtx(c->zstd_reader, into, size, packed.ptr, packed.len);
    if (ZSTD_isError(length))
        return damaged(CODEC_ZSTD, ZSTD_getErrorName(length), err);
    to.out->len += length;
    return OK;
}

static status decompress_snappy(slice packed, capped_buffer to, error *err) {
    const char *from = (const char *)packed.ptr;
    size_t length;
    if (snappy_uncompressed_length(from, packed.len, &length) != SNAPPY_OK)
        return damaged(CODEC_SNAPPY, "it has no length", err);
    if (length > to.max_bytes)
        return too_large(to.max_bytes, err);
    char *into = (char *)buffer_reserve(to.out, length);
    if (snappy_uncompress(from, packed.len, into, &length) != SNAPPY_OK)
        return damaged(CODEC_SNAPPY, "it does not decode", err);
    to.out->len += length;
    return OK;
}

static status decompress_lz4(slice packed, capped_buffer to, error *err) {
    size_t room = MIN(to.max_bytes, LZ4_MAX_INPUT_SIZE);
    if (packed.len > LZ4_MAX_INPUT_SIZE)
        return too_large(room, err);
    char *into = (char *)buffer_reserve(to.out, room);
    int length = LZ4_decompress_safe((const char *)packed.ptr, into, (int)packed.len, (int)room);
    if (length < 0)
        return damaged(CODEC_LZ4, "it does not decode to the expected size", err);
    to.out->len += (size_t)length;
    return OK;
}

static status decompress(compressor *c, codec format, slice packed, capped_buffer to, error *err) {
    switch (format) {
    case CODEC_NONE:
        return append_capped(&to, packed, err);
    case CODEC_ZSTD:
        return decompress_zstd(c, packed, to, err);
    case CODEC_SNAPPY:
        return decompress_snappy(packed, to, err);
    case CODEC_LZ4:
        return decompress_lz4(packed, to, err);
    default:
        return decompress_in_pieces(format, packed, to, err);
    }
}

status decompress_append(compressor *c, codec format, slice packed, size_t max_bytes, buffer *out,
                         error *err) {
    size_t length_before = out->len;
    buffer_reserve(out, 0);
    status result = decompress(c, format, packed, (capped_buffer){out, 0, max_bytes}, err);
    if (failed(result))
        out->len = length_before;
    return result;
}
