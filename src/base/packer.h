/* packer.h: compresses bytes of any length, piece by piece, into a sink.
 *
 * The result is one gzip member or one zstd frame, since some readers stop after the first.
 *
 * Failure   Only the sink fails. After that, only closing is left.
 * Threads   One at a time.
 */
#pragma once
#include "base/compress.h"

typedef struct packer packer;

packer *packer_open(codec format, byte_sink to); // CODEC_NONE, CODEC_GZIP or CODEC_ZSTD.
MUST_USE status packer_write(packer *p, slice plain, error *err);
MUST_USE status packer_finish(packer *p, error *err);
void packer_close(packer **p); // Clears *p and accepts a null one.
