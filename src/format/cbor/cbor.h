/* cbor.h: CBOR (RFC 8949), item by item for hot paths, or as a JSON document.
 *
 * Memory    Nothing is allocated on the word of a length in the input, and a document has at
 *           most 200,000 items, nested 128 deep.
 */
#pragma once
#include "base/cursor.h"
#include "base/document.h"

typedef enum {
    CBOR_MAJOR_UNSIGNED,
    CBOR_MAJOR_NEGATIVE,
    CBOR_MAJOR_BYTES,
    CBOR_MAJOR_TEXT,
    CBOR_MAJOR_ARRAY,
    CBOR_MAJOR_MAP,
    CBOR_MAJOR_TAG,
    CBOR_MAJOR_SIMPLE,
} cbor_major;

enum { CBOR_INDEFINITE = 31, CBOR_BREAK_BYTE = 0xff };

// What every item starts with.
typedef struct {
    cbor_major major;
    uint8_t minor;  // The low five bits. CBOR_INDEFINITE: the item runs to a break.
    uint64_t value; // A number, a length, a count or the bits of a float.
} cbor_head;

cbor_head cbor_read_head(cursor *c);

// Whether an array, a map or a string of indefinite length has more. Counts down `container`.
bool cbor_has_more(cursor *c, cbor_head *container);

size_t cbor_tree_bytes(slice bytes); // As doc_tree_bytes.

// Byte strings become base64 text, and tags are dropped. The arena holds the reference. Malformed
// input is ST_INVALID, with the offset.
MUST_USE status cbor_parse_document(slice bytes, arena *mem, json_t **out, error *err);

void cbor_write_head(buffer *out, cbor_major major, uint64_t value);
void cbor_write_int(buffer *out, int64_t value);
void cbor_write_string(buffer *out, cbor_major major, slice bytes);
void cbor_write_document(buffer *out, const json_t *value);

// A new value that cbor_write_document writes as a time: tag 1, and then seconds.
json_t *cbor_time(int64_t epoch_ms);
