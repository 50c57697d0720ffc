/* value_decoder.h: a page's values, in any encoding but a dictionary's, a few at a time.
 *
 * Memory    The page's bytes are padded, and borrowed until the next start. A zeroed decoder is
 *           ready to be started.
 */
#pragma once
#include "format/parquet/delta.h"
#include "format/parquet/footer_reader.h"
#include "format/parquet/hybrid.h"

enum { DECODE_STEP = 1024 }; // The most values in one call.

typedef struct {
    page_encoding encoding;
    bool is_boolean;
    cursor in;
    hybrid_decoder bits;
    delta_decoder numbers;  // The values, or the lengths of strings or of their suffixes.
    delta_decoder prefixes; // How much of each string is the one before.
    buffer previous;
    size_t position; // In BYTE_STREAM_SPLIT, the next value.
} value_decoder;

// ST_UNSUPPORTED for an encoding that is unknown, or not meant for the leaf's type.
MUST_USE status value_decoder_start(value_decoder *d, const schema_element *leaf,
                                    page_encoding encoding, slice bytes, error *err);

// Appends raw values (convert.h). False if the page is malformed or has too few.
MUST_USE bool value_decoder_read(value_decoder *d, size_t count, column *to);
void value_decoder_release(value_decoder *d);
