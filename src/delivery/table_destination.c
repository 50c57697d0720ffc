// A channel to a table: each round is one snapshot, which carries the channel's position.
#include "base/memory.h"
#include "delivery/dead_letters.h"
#include "delivery/gsr.h"
#include "delivery/table_layout.h"
#include "delivery/table_setup.h"
#include "format/json/unpack.h"
#include "table/commit.h"
#include "table/writer.h"

// Each partition costs a file and a manifest entry, so a round ends once it has touched this many.
enum { MAX_PARTITIONS = 1000 };

// That of the largest record. A row is copied several times on its way into a file.
#define MAX_ROW_BYTES (10 * MIB)

typedef struct {
    table_access access;
    loaded_table table;
    const char *property;   // The name of the position, in the properties and in summaries.
    const char *start_text; // Its value when the round began; null before the first commit.

    shredder *shredder;
    batch rows;
    shred_output output;
    table_writer *writer;

    gsr_decoder gsr;
    slice_vec parts;
    size_t first_row_index; // Of the payload in hand, within its record.
} table_round;

// A rollback moves main and leaves the properties, which would then claim rows that are not there.
static bool main_holds(const table_metadata *m, const table_round *state, const position *stored) {
    const snapshot *s = m->current_snapshot;
    while (s && s->sequence_number > stored->after_sequence) {
        SCOPED(arena_release) arena mem = {0};
        const char *text = doc_text(snapshot_summary(s, &mem), state->property);
        if (text)
            return text_equal(text, state->start_text);
        const snapshot *parent = metadata_find_snapshot(m, s->parent_id);
        if (!parent)
            return true; // It has expired since, and later snapshots build on it.
        s = parent->sequence_number < s->sequence_number ? parent : NULL;
    }
    return false;
}

static status check_position(void *context, const table_metadata *current, error *err) {
    const delivery_round *r = context;
    const table_round *state = r->destination_state;
    if (!text_equal(metadata_property(current, state->property), state->start_text))
        return fail(err, ST_CONFLICT,
                    "The channel's position in the table moved during a delivery.");
    if (state->start_text && !main_holds(current, state, &r->start))
        return fail(err, ST_CONFLICT,
                    "The table was rolled back past the channel's last commit. Make that snapshot "
                    "current again, or delete the channel.");
    return OK;
}

static status open_round(delivery_round *r, error *err) {
    table_round *state = ARENA_NEW(&r->mem, table_round);
    r->destination_state = state;
    const channel *c = &r->channel;
    state->gsr = (gsr_decoder){r->uses, c, {round_before_large, r}};
    TRY(table_access_open(r->uses, c, &r->mem, &state->access, err));
    TRY(table_access_load(r->uses, c, &state->access, &r->mem, &state->table, err));
    state->property = arena_format(&r->mem, "calve.channel.%s.position", c->id);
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

static void drain_rows(void *context) {
    delivery_round *r = context;
    table_round *state = r->destination_state;
    if (succeeded(r->trouble))
        r->trouble = table_writer_write(state->writer, &state->rows, r->err);
    r->tally.good_rows += state->rows.row_count;
    batch_clear(&state->rows);
}

static status begin(delivery_round *r, error *err) {
    table_round *state = r->destination_state;
    const schema *columns = state->table.metadata->schema;
    table_layout *layout = ARENA_NEW(&r->mem, table_layout);
    TRY(table_layout_of(&r->channel, false, &r->mem, layout, err));
    shred_options options = {&layout->records.rules, .strict_aws = r->uses->profile->strict_aws};
    const shred_plan *plan;
    TRY(shred_plan_compile(columns, &options, &r->mem, &plan, err));
    state->shredder = shredder_open(plan);
    batch_init(&state->rows, columns);
    state->output = (shred_output){
        .rows = &state->rows,
        .reject = reject_row,
        .drain = drain_rows,
        .before_large = round_before_large,
        .max_row_bytes = MAX_ROW_BYTES,
        .context = r,
    };

    // The rest is for the run of records, the batch and the table's metadata.
    table_write_options writing = {.memory_bytes = r->memory_bytes / 3 * 2};
    return table_writer_open(r->uses->rt, &state->table, &writing, &state->writer, err);
}

static uint64_t rows_so_far(const delivery_round *r) {
    const table_round *state = r->destination_state;
    return r->tally.good_rows + r->tally.bad_rows + state->rows.row_count;
}

static void add_registry_payload(delivery_round *r, slice framed) {
    table_round *state = r->destination_state;
    slice payload;
    error flaw;
    status decoded = gsr_decode(&state->gsr, framed, &payload, &flaw);
    if (succeeded(decoded)) {
        shredder_add_record(state->shredder, payload, &state->output);
    } else if (decoded.code == ST_INVALID) {
        rejection bad = {REJECT_INVALID_PAYLOAD, "", flaw.text, state->first_row_index,
                         .raw = framed};
        dead_letters_add(r, flaw.kind ? FAULT_SCHEMA : FAULT_DESERIALIZATION, &bad);
    } else if (succeeded(r->trouble)) {
        *r->err = flaw;
        r->trouble = decoded;
    }
}

// The KPL puts the registry's header on each record before it aggregates them.
static void add_registry_record(delivery_round *r, slice data) {
    table_round *state = r->destination_state;
    error not_whole;
    state->first_row_index = 0;
    if (r->uses->profile->strict_aws || !kpl_is_aggregate(data) ||
        failed(kpl_split(data, &state->parts, &not_whole))) {
        add_registry_payload(r, data);
        return;
    }
    uint64_t rows_before = rows_so_far(r);
    VEC_EACH (part, &state->parts) {
        state->first_row_index = rows_so_far(r) - rows_before;
        add_registry_payload(r, *part);
    }
}

static void add(delivery_round *r) {
    table_round *state = r->destination_state;
    if (r->channel.settings.format == RECORDS_GSR_JSON)
        add_registry_record(r, r->record->data);
    else
        shredder_add_record(state->shredder, r->record->data, &state->output);
}

static void end_run(delivery_round *r) {
    table_round *state = r->destination_state;
    shredder_flush(state->shredder);
    drain_rows(r);
    r->is_full = table_writer_partition_count(state->writer) >= MAX_PARTITIONS;
}

static void count_unknown_key(void *context, slice path, uint64_t count) {
    json_object_setn_new(context, path.len ? (const char *)path.ptr : "", path.len,
                         json_integer((json_int_t)count));
}

static status finish_files(delivery_round *r, data_file_vec *files, error *err) {
    table_round *state = r->destination_state;
    r->tally.unknown_keys = doc_keep(&r->mem, json_object());
    shredder_take_unknown_keys(state->shredder, count_unknown_key, r->tally.unknown_keys);
    TRY(table_writer_finish(state->writer, &r->mem, files, err));
    VEC_EACH (written, files)
        r->tally.table_bytes += (uint64_t)written->size_bytes;
    return OK;
}

static status commit(delivery_round *r, error *err) {
    table_round *state = r->destination_state;
    commit_request request = {.precondition = check_position, .context = r};
    TRY(finish_files(r, &request.added, err));

    r->end.after_sequence = state->table.metadata->last_sequence_number;
    json_t *moved = doc_keep(&r->mem, json_object());
    doc_set_text(moved, state->property, position_encode(&r->end, &r->mem));
    request.properties = moved;
    request.summary = moved;
    loaded_table committed;
    status result = table_commit(r->uses->rt, state->access.client, state->access.name,
                                 &state->table, &request, &r->mem, &committed, err);
    // A position that has moved may have been moved by an attempt of this very commit.
    r->may_have_committed =
        succeeded(result) || result.code == ST_UNKNOWN_OUTCOME || result.code == ST_CONFLICT;
    return result;
}

static void close_round(delivery_round *r) {
    table_round *state = r->destination_state;
    if (state->writer && !r->may_have_committed)
        table_writer_abandon(state->writer);
    table_writer_close(&state->writer);
    shredder_close(&state->shredder);
    batch_release(&state->rows);
    gsr_decoder_release(&state->gsr);
    vec_release(&state->parts);
}

const destination table_destination = {
    .admit = table_admit,
    .prepare = table_prepare,
    .open = open_round,
    .begin = begin,
    .add = add,
    .end_run = end_run,
    .commit = commit,
    .close = close_round,
};
