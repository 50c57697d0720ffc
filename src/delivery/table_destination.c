// A channel to a table: each round is one snapshot, which carries the channel's position.
#include "base/memory.h"
#include "delivery/channel_store.h"
#include "delivery/dead_letters.h"
#include "delivery/deletion.h"
#include "delivery/gsr.h"
#include "delivery/options.h"
#include "delivery/table_access.h"
#include "delivery/table_layout.h"
#include "delivery/table_position.h"
#include "delivery/table_setup.h"
#include "store/meta/peers.h"
#include "table/ingest.h"

// Each partition costs a file and a manifest entry, so a round ends once it has touched this many.
enum { MAX_PARTITIONS = 1000 };

// That of the largest record. A row is copied several times on its way into a file.
#define MAX_ROW_BYTES (10 * MIB)

// Maintenance takes files that nothing refers to for abandoned once they are a day old.
#define LONGEST_ROUND_MS (12 * HOUR_MS)

typedef struct {
    table_access access;
    loaded_table table;
    const char *property;   // The name of the position, in the properties and in summaries.
    const char *start_text; // Its value when the round began; null before the first commit.
    ingest *ingest;

    gsr_decoder gsr;
    slice_vec parts;
    size_t first_row_index; // Of the payload in hand, within its record.
    uint64_t bad_headers;   // Payloads that never reached the ingest.
} table_round;

static status check_position(void *context, const table_metadata *current, error *err) {
    const delivery_round *r = context;
    const table_round *state = r->destination_state;
    if (!text_equal(metadata_property(current, state->property), state->start_text))
        return round_overtaken(err);
    if (state->start_text && !main_holds_position(current, state->property, &r->start))
        return fail(err, ST_CONFLICT,
                    "The table was rolled back past the channel's last commit. Make that snapshot "
                    "current again, or delete the channel.");
    return OK;
}

// For a round that has been held up: in the very transaction of a commit to the server's own
// catalog, and before each attempt at another.
static status check_still_wanted(void *context, meta_txn *txn, error *err) {
    const delivery_round *r = context;
    if (clock_now_ms(&r->uses->rt->clock) - r->started_ms > LONGEST_ROUND_MS)
        return round_overtaken(err);
    return channel_check_active(txn, r->channel.id, err);
}

static status check_attempt(void *context, const table_metadata *current, error *err) {
    const delivery_round *r = context;
    TRY(check_position(context, current, err));
    if (!settings_remote(&r->channel.settings))
        return OK;
    SCOPED(meta_end) meta_txn *txn = NULL;
    TRY(meta_begin_read(r->uses->meta, &txn, err));
    return check_still_wanted(context, txn, err);
}

static status open_round(delivery_round *r, error *err) {
    table_round *state = ARENA_NEW(&r->mem, table_round);
    r->destination_state = state;
    const channel *c = &r->channel;
    state->gsr = (gsr_decoder){r->uses, c, {round_before_large, r}};
    state->property = position_property(c->id, &r->mem);
    return table_access_open(r->uses, c, (commit_guard){check_still_wanted, r}, &r->mem,
                             &state->access, err);
}

static status locate(delivery_round *r, error *err) {
    table_round *state = r->destination_state;
    const channel *c = &r->channel;
    TRY(table_access_load(&state->access, &r->mem, &state->table, err));
    state->start_text = metadata_property(state->table.metadata, state->property);
    TRY(position_decode(state->start_text ? state->start_text : c->position, &r->mem, &r->start,
                        err));
    return check_position(r, state->table.metadata, err);
}

static void reject_row(void *context, const rejection *bad) {
    delivery_round *r = context;
    const table_round *state = r->destination_state;
    rejection placed = *bad;
    placed.row_index += state->first_row_index;
    dead_letters_add(r, FAULT_DESERIALIZATION, &placed);
}

static status begin(delivery_round *r, error *err) {
    table_round *state = r->destination_state;
    ingest_options options = {
        .rt = r->uses->rt,
        .catalog = state->access.client,
        .name = state->access.name,
        .table = &state->table,
        .removes_unused_files = !settings_remote(&r->channel.settings),
        .evolving = settings_evolve(&r->channel.settings),
        .strict_aws = r->uses->profile->strict_aws,
        .reject = reject_row,
        .before_large = round_before_large,
        .max_row_bytes = MAX_ROW_BYTES,
        .context = r,
        // The rest is for the run of records, the batch and the table's metadata.
        .memory_bytes = r->memory_bytes / 3 * 2,
    };
    TRY(declared_schema(r->uses, &r->channel, state->table.metadata, &r->mem, &options.declared,
                        err));
    TRY(sorting_of(&r->channel.settings, &r->mem, &options.sort, err));
    return ingest_open(&options, &state->ingest, err);
}

static void add_registry_payload(delivery_round *r, slice framed) {
    table_round *state = r->destination_state;
    slice payload;
    error flaw;
    status decoded = gsr_decode(&state->gsr, framed, &payload, &flaw);
    if (succeeded(decoded)) {
        ingest_add_record(state->ingest, payload);
    } else if (decoded.code == ST_INVALID) {
        rejection bad = {REJECT_INVALID_PAYLOAD, "", flaw.text, state->first_row_index,
                         .raw = framed};
        dead_letters_add(r, flaw.kind ? FAULT_SCHEMA : FAULT_DESERIALIZATION, &bad);
        state->bad_headers++;
    } else if (succeeded(r->trouble)) {
        *r->err = flaw;
        r->trouble = decoded;
    }
}

static uint64_t rows_so_far(const table_round *state) {
    return ingest_row_count(state->ingest) + state->bad_headers;
}

// The KPL puts the registry's header on each record before it aggregates them.
static void add_registry_record(delivery_round *r, slice data) {
    table_round *state = r->destination_state;
    error not_whole;
    if (r->uses->profile->strict_aws || !kpl_is_aggregate(data) ||
        failed(kpl_split(data, &state->parts, &not_whole))) {
        add_registry_payload(r, data);
        return;
    }
    uint64_t rows_before = rows_so_far(state);
    VEC_EACH (part, &state->parts) {
        state->first_row_index = rows_so_far(state) - rows_before;
        add_registry_payload(r, *part);
    }
}

static void add(delivery_round *r) {
    table_round *state = r->destination_state;
    state->first_row_index = 0;
    if (r->channel.settings.format == RECORDS_GSR_JSON && !(r->replayed && r->replayed->is_bare))
        add_registry_record(r, r->record->data);
    else
        ingest_add_record(state->ingest, r->record->data);
}

static bool has_enough(delivery_round *r) {
    table_round *state = r->destination_state;
    return ingest_has_enough(state->ingest) ||
           ingest_partition_count(state->ingest) >= MAX_PARTITIONS;
}

static status store(delivery_round *r, error *err) {
    table_round *state = r->destination_state;
    return ingest_store(state->ingest, err);
}

static status commit(delivery_round *r, error *err) {
    table_round *state = r->destination_state;
    r->end.after_sequence = state->table.metadata->last_sequence_number;
    json_t *moved = doc_keep(&r->mem, json_object());
    doc_set_text(moved, state->property, position_encode(&r->end, &r->mem));
    commit_request request = {
        .properties = moved,
        .summary = moved,
        .precondition = check_attempt,
        .context = r,
        .latest = &state->table,
    };
    ingest_outcome outcome;
    const char *lease = NULL;
    if (settings_remote(&r->channel.settings))
        TRY(deletion_hold_off(r->uses, &r->channel, &r->mem, &lease, err));
    status result = ingest_commit(state->ingest, &request, &outcome, err);
    if (lease)
        lease_release(r->uses->peers, lease);
    r->may_have_committed = ingest_may_have_committed(state->ingest);
    // At a remote catalog, what has moved the position may be an attempt of this very commit.
    r->may_have_committed |= result.code == ST_CANCELLED && settings_remote(&r->channel.settings);
    TRY(result);
    r->has_committed = outcome.is_committed;
    if (!outcome.is_committed)
        return OK;
    r->tally.good_rows = outcome.good_rows;
    r->tally.table_bytes = outcome.file_bytes;
    r->tally.unknown_keys = doc_keep(&r->mem, json_incref(outcome.unknown_keys));
    return OK;
}

static void close_round(delivery_round *r) {
    table_round *state = r->destination_state;
    ingest_close(&state->ingest);
    gsr_decoder_release(&state->gsr);
    vec_release(&state->parts);
}

const destination table_destination = {
    .admit = table_admit,
    .prepare = table_prepare,
    .open = open_round,
    .locate = locate,
    .begin = begin,
    .add = add,
    .has_enough = has_enough,
    .store = store,
    .commit = commit,
    .close = close_round,
};
