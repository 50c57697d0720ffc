#include "base/packer.h"

#include "base/bytes.h"
#include "base/memory.h"

#define ZLIB_CONST
#include <zlib.h>
#include <zstd.h>

enum { PIECE_BYTES = 128 << 10, GZIP_WINDOW_BITS = MAX_WBITS + 16, GZIP_MEMORY_LEVEL = 8 };

struct packer {
    codec format;
    byte_sink to;
    z_stream zlib;
    ZSTD_CCtx *zstd;
    uint8_t piece[PIECE_BYTES];
};

packer *packer_open(codec format, byte_sink to) {
    packer *p = NEW(packer);
    p->format = format;
    p->to = to;
    if (format == CODEC_ZSTD) {
        p->zstd = ZSTD_createCCtx();
        INVARIANT(p->zstd);
        ZSTD_CCtx_setParameter(p->zstd, ZSTD_c_compressionLevel, 1);
        ZSTD_CCtx_setParameter(p->zstd, ZSTD_c_checksumFlag, 1);
    } else if (format == CODEC_GZIP) {
        int result = deflateInit2(&p->zlib, Z_BEST_SPEED, Z_DEFLATED, GZIP_WINDOW_BITS,
                                  GZIP_MEMORY_LEVEL, Z_DEFAULT_STRATEGY);
        INVARIANT(result == Z_OK);
    }
    return p;
}

// Each step takes from the front of *plain and returns how much of p->piece it filled.
static size_t step_zstd(packer *p, slice *plain, bool is_last, bool *has_ended) {
    ZSTD_inBuffer in = {plain->ptr, plain->len, 0};
    ZSTD_outBuffer out = {p->piece, sizeof p->piece, 0};
    size_t left = ZSTD_compressStream2(p->zstd, &out, &in, is_last ? ZSTD_e_end : ZSTD_e_continue);
    INVARIANT(!ZSTD_isError(left));
    *has_ended = left == 0;
    *plain = slice_drop(*plain, in.pos);
    return out.pos;
}

static size_t step_gzip(packer *p, slice *plain, bool is_last, bool *has_ended) {
    uInt offered = (uInt)MIN(plain->len, GIB);
    p->zlib.next_in = plain->ptr;
    p->zlib.avail_in = offered;
    p->zlib.next_out = p->piece;
    p->zlib.avail_out = sizeof p->piece;
    int result = deflate(&p->zlib, is_last ? Z_FINISH : Z_NO_FLUSH);
    INVARIANT(result != Z_STREAM_ERROR);
    *has_ended = result == Z_STREAM_END;
    *plain = slice_drop(*plain, offered - p->zlib.avail_in);
    return sizeof p->piece - p->zlib.avail_out;
}

static status pack(packer *p, slice plain, bool is_last, error *err) {
    if (p->format == CODEC_NONE)
        return plain.len ? sink_write(&p->to, plain, err) : OK;
    bool has_ended = false;
    while (is_last ? !has_ended : plain.len > 0) {
        size_t filled = p->format == CODEC_ZSTD ? step_zstd(p, &plain, is_last, &has_ended)
                                                : step_gzip(p, &plain, is_last, &has_ended);
        if (filled)
            TRY(sink_write(&p->to, slice_of(p->piece, filled), err));
    }
    return OK;
}

status packer_write(packer *p, slice plain, error *err) {
    return pack(p, plain, false, err);
}

status packer_finish(packer *p, error *err) {
    return pack(p, (slice){0}, true, err);
}

void packer_close(packer **p) {
    if (!*p)
        return;
    if ((*p)->format == CODEC_GZIP)
        deflateEnd(&(*p)->zlib);
    ZSTD_freeCCtx((*p)->zstd);
    memory_free(*p);
    *p = NULL;
}
