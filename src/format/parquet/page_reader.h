/* page_reader.h: takes a column chunk's pages one at a time, checked and unpacked. */
#pragma once
#include "base/compress.h"
#include "base/memory.h"
#include "format/parquet/footer_reader.h"

#define MAX_PAGE_BYTES (128 * MIB)

// What the page readers of one file share.
typedef struct {
    const file_window *tail;
    size_t read_ahead_bytes; // For each of them.
    compressor unpacker;
} page_source;

// Its slices are padded, and last until the next page is taken.
typedef struct {
    page_type type;
    size_t entry_count;
    page_encoding encoding;
    // Before version 2 of the data page, the levels are at the start of `body`, in these encodings.
    page_encoding rep_encoding;
    page_encoding def_encoding;
    slice rep_levels;
    slice def_levels;
    slice body;
} stored_page;

// Start with {.source}.
typedef struct {
    page_source *source;
    file_window window;
    page_compression compression;
    uint64_t offset; // Of the next page.
    uint64_t end;
    buffer unpacked;
} page_reader;

void page_reader_start(page_reader *r, const chunk_location *chunk);
// The next data or dictionary page. The caller knows from the count of entries that there is one.
MUST_USE status page_reader_next(page_reader *r, stored_page *page, error *err);
void page_reader_release(page_reader *r);
