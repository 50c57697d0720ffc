/* spill.h: parks batches in a scratch file, in any number of chains that each cost no memory.
 *
 * Threads   One at a time.
 */
#pragma once
#include "base/runtime.h"
#include "format/column/batch.h"

// Start with {.rt = rt}. The file is made when it is first needed.
typedef struct {
    const runtime *rt;
    file *scratch;
    uint64_t written_bytes;
    buffer unwritten;
} spill;

// Where a parked batch lies. Each one starts with the place of the one before it in its chain, so
// the place of the last stands for the chain. A zeroed place is an empty chain.
typedef struct {
    uint64_t offset;
    uint64_t size_bytes;
} spill_place;

typedef VEC(spill_place) spill_place_vec;

MUST_USE status spill_append(spill *s, spill_place *chain, const batch *rows, error *err);

// Appends the chain's places to a vec on the heap, last first.
MUST_USE status spill_trace(spill *s, spill_place chain, spill_place_vec *places, error *err);

// Replaces the rows of `into`, which has the leaves of the parked batch.
MUST_USE status spill_read(spill *s, spill_place place, batch *into, error *err);
void spill_release(spill *s);
