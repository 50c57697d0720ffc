/* round.h: one delivery of one channel.
 *
 * A round takes nothing on trust from the one before, so recovery is just the next round:
 *
 *   1. Read the position from the destination, and publish what its outbox still holds.
 *   2. Read records from there until the log ends or the round is full. Write the good ones to
 *      files that nothing refers to yet, and stage the dead letters.
 *   3. Commit the files, the new position and the names of what is staged, in one step, provided
 *      that the stored position is still the one from step 1.
 *   4. Publish the outbox.
 *
 * Step 2 is a pass. A table whose schema must grow asks for it again, and only the last one counts.
 * A replay is a round whose passes read dead letters, and leave the place in the source as it is.
 * A round may also run ahead of the position: it then takes step 2 first, and waits for its turn.
 *
 * Failure   ST_CANCELLED is no fault of the channel's. It is of kind "Overtaken" if the round has
 *           only come too late, and a new one may do better.
 * Threads   One for each round. Rounds of one channel may overlap, on any nodes: one of them wins.
 */
#pragma once
#include "delivery/outbox.h"
#include "stream/source.h"

#include <stdatomic.h>

typedef enum { FAULT_DESERIALIZATION, FAULT_SCHEMA, FAULT_TYPE_COUNT } fault_type;

// What a round did. The first group is set only once it has committed.
typedef struct {
    uint64_t read_bytes;
    uint64_t good_rows;
    uint64_t bad_rows;
    uint64_t table_bytes;
    json_t *unknown_keys; // Counts by path.
    uint64_t other_legs;  // Commits of other nodes that are counted here: see relay.h.

    uint64_t published_bytes; // Of records.
    uint64_t published_objects;
    uint64_t published_dead_letters;
} round_tally;

typedef struct {
    parcel parcel;
    int64_t count;
    int64_t arrival_ms; // Of the first.
} dead_letter_file;

// Where the dead letter that is being tried again first came from.
typedef struct {
    record_label label;
    size_t row_index;
    bool is_bare; // It has lost the registry's header that its record had.
} letter_origin;

typedef struct delivery_round delivery_round;

// For a round that starts where an unfinished one will end. Zeroed for any other.
typedef struct {
    const json_t *from;
    status (*await_turn)(delivery_round *r, const void *context, error *err);
    const void *context;
} round_ahead;

struct delivery_round {
    // Given by the caller.
    const delivery_dependencies *uses;
    channel_source *source;
    const atomic_bool *is_cancelled;
    mutex *large_records; // The queue of rounds that wait for more memory.
    size_t memory_bytes;  // For its work, large records aside.
    reservation *memory;  // Of so much, from the deliveries' budget. Large records make it grow.
    bool sweeps_outbox;   // An earlier round may have left staged objects that no commit named.
    round_ahead ahead;
    const json_t *until; // Null, or a place from source_divide at which to stop.
    arena mem;
    channel channel;

    // Results, in `mem`.
    const position *settled; // All before it is readable. Null if not even that could be learnt.
    bool has_committed;      // Set by the destination.
    int64_t oldest_ms;       // When the first record that it read arrived.
    bool was_full;           // The destination could take no more, though there was more.
    round_tally tally;

    // For the destination and the dead letters.
    void *destination_state;
    position start;
    position end;
    int64_t started_ms;
    bool has_begun;
    bool may_have_committed; // Set by the destination: its files and the outbox must be kept.
    bool lacks_room;         // For a large record.
    source_reader *reader;
    const source_record *record;   // The one in hand.
    const letter_origin *replayed; // Null unless that is a dead letter.
    dead_letter_file dead_letters[FAULT_TYPE_COUNT];
    status trouble; // The first failure in a callback that cannot return one.
    error *err;
};

MUST_USE status round_deliver(delivery_round *r, error *err);
MUST_USE status round_settle(delivery_round *r, error *err);   // Step 1 alone. It needs no source.
MUST_USE status round_catch_up(delivery_round *r, error *err); // Step 1 again, after the round.

// For a destination that finds the stored position moved.
static inline status round_overtaken(error *err) {
    return fail_as(err, ST_CANCELLED, "Overtaken", "Another delivery of the channel came first.");
}

// Gives the round its records, the same first ones each time, and sets r->end.place. If it never
// begins the round, nothing is committed.
typedef status (*round_pass)(delivery_round *r, void *context, error *err);

MUST_USE status round_run(delivery_round *r, round_pass pass, void *context, error *err);
MUST_USE status round_take(delivery_round *r, source_run run, error *err); // Begins the round.

// Large records take more memory than a round has reserved, and nothing foretells them. This
// reserves it if it is free. Otherwise the round drops its work, waits for it and starts again.
bool round_before_large(void *round);

// The part of a channel that depends on its kind of destination.
typedef struct {
    // Refuses what can never work and fills in defaults, before anything is stored. It may set the
    // state to CHANNEL_FAILED, for what AWS reports that way, and move the start.
    status (*admit)(const delivery_dependencies *uses, channel *c, channel_source *source,
                    arena *mem, error *err);
    // Makes the destination ready. It is repeated if the server stops before the channel is ACTIVE.
    status (*prepare)(const delivery_dependencies *uses, channel *c, arena *mem, error *err);

    status (*open)(delivery_round *r, error *err);
    status (*locate)(delivery_round *r, error *err); // Sets r->start. May be repeated.
    status (*begin)(delivery_round *r, error *err);  // Only if there are records.
    void (*add)(delivery_round *r);                  // Takes r->record; may set r->trouble.
    bool (*has_enough)(delivery_round *r);           // For this pass. May be null.
    // Does as much of the commit's work as needs no turn. May be null.
    status (*store)(delivery_round *r, error *err);
    // Stores r->end, which it may add to. Success without r->has_committed asks for another pass.
    status (*commit)(delivery_round *r, error *err);
    void (*close)(delivery_round *r); // Called even if `open` failed.
} destination;

extern const destination bucket_destination;
extern const destination table_destination;

static inline const destination *destination_of(const channel *c) {
    return c->settings.kind == DESTINATION_TABLE ? &table_destination : &bucket_destination;
}
