/* column_writer.h: encodes one leaf's rows as the pages of a column chunk.
 *
 * A chunk starts with a dictionary, and gives it up as soon as the values show that it will not
 * pay. Pages end only between rows, as the page index needs.
 */
#pragma once
#include "format/parquet/dictionary.h"
#include "format/parquet/page_index.h"
#include "format/parquet/page_writer.h"

// What is known of a chunk. Complete once it is sealed.
typedef struct {
    buffer dictionary_page; // Empty if there is none.
    buffer data_pages;
    size_t uncompressed_bytes;
    size_t entry_count;
    size_t null_count;
    size_t nan_count;
    size_t page_counts[ENCODING_COUNT]; // Of data pages, by encoding.
    kept_range bounds;
    page_index index;
} written_chunk;

typedef struct {
    const field *leaf;
    page_writer *pages;
    bool may_use_delta;
    written_chunk chunk;

    // The open page. While the dictionary is in use, `indexes` stands in for its values.
    column page;
    buffer indexes;
    size_t page_rows;
    page_history history;

    dictionary dictionary;
    bool uses_dictionary;
    size_t values_seen;
    size_t checks_passed;
    size_t values_at_check; // As of the last check of the dictionary's worth.
    size_t entries_at_check;
} column_writer;

// The writer must not move afterwards.
void column_writer_init(column_writer *w, const field *leaf, page_writer *pages, bool classic);
void column_writer_write(column_writer *w, const column *from, size_t row_count);
// Ends the open page, gives up a dictionary that is slow to pay, and frees their memory.
void column_writer_tighten(column_writer *w);
void column_writer_seal(column_writer *w);
void column_writer_restart(column_writer *w); // Starts another chunk, and keeps the memory.
size_t column_writer_size_bytes(const column_writer *w);
size_t column_writer_held_bytes(const column_writer *w);
void column_writer_release(column_writer *w);
