/* page_writer.h: compresses a page's body and puts its header and checksum before it.
 *
 * The columns of an encoder share one page writer, and so its working memory.
 */
#pragma once
#include "base/compress.h"
#include "format/parquet/format.h"

// Start with {.codec, .packer.level}.
typedef struct {
    codec codec;
    compressor packer;
    buffer body; // The caller's levels and values, for the next page.
    buffer packed;
    buffer scratch; // The caller's.
} page_writer;

// What a column has learned from its earlier pages. Zeroed at first.
typedef struct {
    unsigned pages_to_spare; // That go uncompressed, since the last one did not shrink.
} page_history;

typedef struct {
    page_type type;
    page_encoding encoding;
    size_t value_count;
} page_description;

// Appends the page to `out` and empties the body. Returns the size that it has uncompressed.
size_t page_writer_put(page_writer *w, page_description page, page_history *history, buffer *out);
size_t page_writer_held_bytes(const page_writer *w);
void page_writer_release(page_writer *w);
