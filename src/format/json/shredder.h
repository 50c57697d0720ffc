/* shredder.h: JSON records to columns, by the rules of docs/records.md.
 *
 * Promise   Each row is either appended whole to the batch or handed to `reject`, in order. No
 *           input is an error, and a rejected row leaves no trace in the batch.
 * Threads   A plan is immutable and may be shared. A shredder serves one thread at a time.
 * Memory    A plan lives in its arena and borrows the schema. A shredder borrows its plan, and
 *           holds a copy of the record in hand: at most RECORD_MAX_UNPACKED_BYTES for each layer of
 *           packing. Without a `drain`, the caller empties the batch before it passes 1 GiB.
 */
#pragma once
#include "format/column/batch.h"
#include "format/json/chunker.h"
#include "format/json/rules.h"
#include "format/json/unpack.h"

enum {
    UNKNOWN_KEYS_MAX_NAMES = 1000,
    SHRED_DRAIN_BYTES = 2 << 20,
    ROW_MAX_ENTRIES = 8000000, // Each element of a list or map counts once for each of its leaves.
};

typedef struct {
    const field_rules *rules; // May be null.
    bool strict_aws;          // One object per record, exact keys, exact types, RFC 3339.
    bool evolving;            // The schema may grow: see shredder_take_growth.
} shred_options;

typedef struct shred_plan shred_plan;

// ST_UNSUPPORTED for a map with nested keys. What the rules point to must outlive the plan.
MUST_USE status shred_plan_compile(const schema *s, const shred_options *options, arena *mem,
                                   const shred_plan **out, error *err);

typedef enum {
    REJECT_MISSING_FIELD,   // A required field is absent or null.
    REJECT_MALFORMED_FIELD, // A value does not fit its column.
    REJECT_INVALID_PAYLOAD, // Broken JSON, bad UTF-8, damaged packing or a limit passed.
    REJECT_NOT_AN_OBJECT,   // Valid JSON, but not a row. To AWS this is an invalid payload too.
} reject_cause;

// Everything in it is borrowed for the call.
typedef struct {
    reject_cause cause;
    const char *field;  // The field's path; empty if the cause is not one field.
    const char *detail; // What was wrong, in valid UTF-8.
    size_t row_index;   // Among the good and bad rows of its record or chunk, from 0.
    uint64_t line;      // Where the row starts in its file or unpacked payload, from 1.
    slice raw;          // The row's own bytes; the whole record if it could not be unpacked.
} rejection;

typedef struct {
    batch *rows; // Of the plan's schema. Rows are added after those that it holds.
    void (*reject)(void *context, const rejection *bad);
    void *context;
    // May be null. Called between rows, with the batch flushed, whenever it has passed
    // SHRED_DRAIN_BYTES. It must empty the batch.
    void (*drain)(void *context);
    bool (*before_large)(void *context); // May be null. See record_unpacker.
    size_t max_row_bytes;                // Longer rows are rejected. 0 for no limit.
} shred_output;

typedef struct shredder shredder;

shredder *shredder_open(const shred_plan *plan);
void shredder_close(shredder **s); // Clears *s and accepts a null one.

// One record in any framing, but without a schema registry's header. It need not be padded.
void shredder_add_record(shredder *s, slice record, const shred_output *out);

void shredder_add_chunk(shredder *s, const json_chunk *chunk, const shred_output *out);

// Completes the batch's columns. After adding records, call it before the batch is read, measured,
// changed or released; until then only its row_count is current. Adding a chunk flushes by itself.
void shredder_flush(shredder *s);

// Reports the keys that were dropped from good rows since the last call, by path. Past
// UNKNOWN_KEYS_MAX_NAMES names, the rest are counted under the empty path.
void shredder_take_unknown_keys(shredder *s,
                                void (*visit)(void *context, slice path, uint64_t count),
                                void *context);

// With `evolving`: whether, since the last call, a row had a key or a fraction that a grown schema
// would hold. If so, drop those rows and rejections, grow the schema, and shred them again.
bool shredder_take_growth(shredder *s);
