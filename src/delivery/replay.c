// Trying dead letters again. Each round uses up a few whole objects of them.
#include "base/memory.h"
#include "delivery/dead_letter_queue.h"
#include "delivery/dead_letter_reader.h"
#include "delivery/dead_letters.h"
#include "delivery/gsr.h"
#include "delivery/service.h"

#include <stdio.h>

// The position names each of them, and goes into every snapshot's summary.
enum { OBJECTS_PER_ROUND = 32 };

enum { MAX_LOST_RACES = 50 }; // In a row, to the node that runs the channel.

typedef struct {
    const caller_rights *caller;
    const map *choices;
    replay_tally *tally;
    arena mem;
    const char *after; // The last key that has been looked at.
    map own_keys;      // A set: objects that this replay has written, and so must not read.
    bool is_finished;
    int lost_races;

    // Of the round in hand.
    bool has_keys;
    text_vec keys;
    uint64_t letters;
} replay;

static const replay_choice *choice_for(const replay *job, const letter_reader *letter) {
    static const replay_choice as_it_is = {0};
    if (!letter->id)
        return NULL;
    return job->choices ? map_get(job->choices, slice_text(letter->id)) : &as_it_is;
}

static status has_chosen_letter(const replay *job, delivery_round *r, const char *key, bool *has,
                                error *err) {
    SCOPED(letter_reader_close) letter_reader reader = {0};
    TRY(letter_reader_open(&reader, r->uses, &r->channel, key, 0, err));
    do {
        TRY(letter_reader_next(&reader, has, err));
    } while (*has && !choice_for(job, &reader));
    return OK;
}

// Only once the round has settled, or it might find what the last one has used up.
static status choose_objects(replay *job, delivery_round *r, error *err) {
    text_vec keys;
    TRY(dead_letter_keys(r->uses, &r->channel, job->after, OBJECTS_PER_ROUND, &r->mem, &keys, err));
    job->is_finished = keys.len == 0;
    VEC_EACH (key, &keys) {
        if (set_has(&job->own_keys, slice_text(*key)))
            continue;
        TRY(dead_letter_authorize(job->caller, &r->channel, "s3:GetObject", *key, err));
        bool is_wanted;
        TRY(has_chosen_letter(job, r, *key, &is_wanted, err));
        if (!is_wanted)
            continue;
        TRY(dead_letter_authorize(job->caller, &r->channel, "s3:DeleteObject", *key, err));
        VEC_PUSH_IN(&r->mem, &job->keys, *key);
    }
    if (keys.len)
        job->after = arena_copy_text(&job->mem, keys.items[keys.len - 1]);
    job->has_keys = true;
    return OK;
}

static status try_letter(delivery_round *r, letter_reader *letter, const replay_choice *choice,
                         fault_type type, error *err) {
    const json_t *members = letter->members;
    if (choice->is_corrected) {
        letter->data.len = 0;
        buffer_append(&letter->data, choice->data);
    }
    const json_t *key = doc_get(members, "partitionKey");
    source_record record = {
        .data = buffer_view(&letter->data),
        .key = slice_of(json_string_value(key), json_string_length(key)),
        .arrival_ms = doc_int(members, "approximateArrivalTimestamp", 0),
    };
    // A record that came without a header stays a dead letter, unless someone vouches for it.
    letter_origin origin = {
        .row_index = (size_t)doc_int(members, "rowIndex", 0),
        .is_bare = !gsr_has_header(record.data) && (choice->is_corrected || type != FAULT_SCHEMA),
    };
    snprintf(origin.label.shard_id, sizeof origin.label.shard_id, "%s",
             doc_text_or(members, "shardId", ""));
    snprintf(origin.label.sequence_number, sizeof origin.label.sequence_number, "%s",
             doc_text(members, "sequenceNumber"));
    r->replayed = &origin;
    status result = round_take(r, (source_run){&record, 1}, err);
    r->replayed = NULL;
    return result;
}

static status use_up(replay *job, delivery_round *r, const char *key, error *err) {
    fault_type type;
    INVARIANT(dead_letter_key_parse(&r->channel, key, &type));
    VEC_PUSH_IN(&r->mem, &r->end.outbox, (outbox_entry){.key = key});
    SCOPED(letter_reader_close) letter_reader letter = {0};
    TRY(letter_reader_open(&letter, r->uses, &r->channel, key, 0, err));
    for (;;) {
        bool found;
        TRY(letter_reader_next(&letter, &found, err));
        if (!found)
            return OK;
        const replay_choice *choice = choice_for(job, &letter);
        int64_t arrival_ms = doc_int(letter.members, "approximateArrivalTimestamp", 0);
        if (choice)
            TRY(try_letter(r, &letter, choice, type, err));
        else
            TRY(dead_letters_carry(r, type, letter.line, arrival_ms, err));
        job->letters += choice != NULL;
    }
}

static status read_letters(delivery_round *r, void *context, error *err) {
    replay *job = context;
    if (!job->has_keys)
        TRY(choose_objects(job, r, err));
    job->letters = 0;
    VEC_EACH (key, &job->keys)
        TRY(use_up(job, r, *key, err));
    r->end.place = r->start.place;
    return OK;
}

// An object that goes missing has been used up by another replay, or purged.
static bool has_lost_race(const replay *job, status result, const error *err) {
    return (result.code == ST_CANCELLED && error_is(err, "Overtaken")) ||
           (result.code == ST_NOT_FOUND && error_is(err, "NoSuchKey") && job->keys.len);
}

static status replay_some(delivery_round *r, void *context, error *err) {
    replay *job = context;
    job->has_keys = false;
    job->keys = (text_vec){0};
    const char *after = job->after;
    status result = round_run(r, read_letters, job, err);
    if (failed(result) && !r->has_committed && has_lost_race(job, result, err)) {
        job->after = after;
        if (++job->lost_races < MAX_LOST_RACES)
            return OK;
        return fail(err, ST_THROTTLED, "The channel is too busy for a replay. Try again.");
    }
    if (!r->has_committed)
        return result;
    job->lost_races = 0;
    job->tally->letters += job->letters;
    job->tally->good_rows += r->tally.good_rows;
    job->tally->bad_rows += r->tally.bad_rows;
    VEC_EACH (entry, &r->end.outbox) {
        if (entry->id)
            set_add(&job->own_keys, slice_text(entry->key));
    }
    return result;
}

status dead_letters_replay(delivery_service *service, const caller_rights *caller, const channel *c,
                           const map *choices, replay_tally *out, error *err) {
    *out = (replay_tally){0};
    if (service->uses.profile->strict_aws)
        return fail(err, ST_UNSUPPORTED,
                    "Under --strict-aws dead letters lack their rows, so they cannot be replayed.");
    TRY(dead_letter_authorize(caller, c, "s3:ListBucket", NULL, err));
    replay job = {.caller = caller, .choices = choices, .tally = out};
    status result = OK;
    while (succeeded(result) && !job.is_finished)
        result = scheduler_lend_round(steward_scheduler(service->steward), c->id, replay_some, &job,
                                      err);
    if (failed(result)) // The channel's own round publishes whatever this one has left.
        delivery_flush(service, &(channel_vec){(channel *)c, 1}, NULL, NULL);
    map_release(&job.own_keys);
    arena_release(&job.mem);
    return result;
}
