/* deletion_vector.h: the "deletion-vector-v1" blob of a Puffin file: one data file's deleted rows.
 *
 *     length (4 bytes, big-endian), magic, a 64-bit Roaring bitmap, CRC-32 (4 bytes, big-endian)
 *
 * The manifest says where the blob lies, so the Puffin footer is not needed.
 *
 * Threads   Any.
 */
#pragma once
#include "base/slice.h"

struct roaring_bitmap_s;

// Adds the blob's positions to `into`. ST_CORRUPT unless it is whole and holds `expected_count` of
// them, all below `row_count`.
MUST_USE status deletion_vector_decode(slice blob, uint64_t expected_count, uint32_t row_count,
                                       struct roaring_bitmap_s *into, error *err);
