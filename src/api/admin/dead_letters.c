// Reading, replaying and purging a channel's dead letters.
#include "api/admin/channels.h"
#include "base/base64.h"
#include "delivery/dead_letter_queue.h"

static const shape channel_input[] = {ADMIN_CHANNEL_RULE, ADMIN_REGION_RULE, {0}};

static const shape list_input[] = {
    ADMIN_CHANNEL_RULE,
    ADMIN_REGION_RULE,
    {"cursor", SHAPE_STRING, .min = 1},
    {0},
};

static void describe(const dead_letter *letter, json_t *into) {
    const char *key;
    json_t *value;
    json_object_foreach (letter->members, key, value) {
        slice text = slice_of(json_string_value(value), json_string_length(value));
        doc_set(into, key, json_is_string(value) ? admin_string(text) : json_incref(value));
    }
    admin_set_payload(into, letter->data);
}

static status list_letters(api_call *call, error *err) {
    const channel *c;
    TRY(admin_located_channel(call, &c, err));
    const char *from;
    TRY(api_page_position(call, c->arn, doc_text(call->input, "cursor"), &from, err));
    caller_rights caller = admin_caller(call);
    dead_letter_page page;
    TRY(dead_letters_read(call->services->delivery, &caller, c, from, call->mem, &page, err));
    json_t *letters = doc_set_array(call->output, "letters");
    VEC_EACH (letter, &page.letters)
        describe(letter, doc_append_object(letters));
    if (page.next)
        doc_set_text(call->output, "cursor", api_page_token(call, c->arn, page.next));
    return OK;
}

static const shape choice_rules[] = {
    {"id", SHAPE_STRING, .required = true, .min = 1, .max = 200},
    {"data", SHAPE_STRING, .is_private = true},
    {"rawData", SHAPE_BLOB, .is_private = true},
    {0},
};

static const shape replay_input[] = {
    ADMIN_CHANNEL_RULE,
    ADMIN_REGION_RULE,
    {"letters", SHAPE_LIST, .is_private = true,
     .item = &(const shape){.type = SHAPE_STRUCT, .members = choice_rules}},
    {0},
};

static status add_choice(const json_t *letter, arena *mem, map *choices, error *err) {
    const char *id = doc_text(letter, "id");
    const char *text = doc_text(letter, "data");
    const char *encoded = doc_text(letter, "rawData");
    SCOPED(buffer_release) buffer decoded = {0};
    if ((text && encoded) || !base64_decode(&decoded, slice_text(encoded)))
        return fail(err, ST_INVALID, "Letter %s needs either data, or rawData in base64.", id);
    replay_choice *choice = ARENA_NEW(mem, replay_choice);
    choice->is_corrected = text || encoded;
    choice->data = encoded ? arena_adopt(mem, &decoded) : slice_text(text);
    if (map_put(choices, slice_text(id), choice))
        return fail(err, ST_INVALID, "Letter %s is given twice.", id);
    return OK;
}

static status replay_letters(api_call *call, error *err) {
    const channel *c;
    TRY(admin_located_channel(call, &c, err));
    // A replay puts what it likes wherever the stream leads, as a producer does.
    TRY(api_authorize(call, "kinesis:PutRecords", &(access_resource){c->settings.stream_arn}, err));
    const json_t *letters = doc_get(call->input, "letters");
    SCOPED(map_release) map choices = {0};
    for (size_t i = 0; i < json_array_size(letters); i++)
        TRY(add_choice(json_array_get(letters, i), call->mem, &choices, err));

    caller_rights caller = admin_caller(call);
    replay_tally tally;
    status result = dead_letters_replay(call->services->delivery, &caller, c,
                                        letters ? &choices : NULL, &tally, err);
    if (failed(result) && tally.letters)
        error_prefix(err, "After replaying %ju letters", (uintmax_t)tally.letters);
    doc_set_int(call->output, "letters", (int64_t)tally.letters);
    doc_set_int(call->output, "deliveredRows", (int64_t)tally.good_rows);
    doc_set_int(call->output, "deadLetters", (int64_t)tally.bad_rows);
    return result;
}

static status purge_letters(api_call *call, error *err) {
    const channel *c;
    TRY(admin_located_channel(call, &c, err));
    caller_rights caller = admin_caller(call);
    int64_t count;
    TRY(dead_letters_purge(call->services->delivery, &caller, c, &count, err));
    doc_set_int(call->output, "objects", count);
    return OK;
}

#define LETTERS_PATH "/_calve/v1/channels/{channel}/dead-letters"

const api_operation admin_dead_letter_operations[] = {
    {"ListDeadLetters", "calve:ListDeadLetters", "GET", LETTERS_PATH, .input = list_input,
     .locate = admin_locate_channel, .run = list_letters},
    {"ReplayDeadLetters", "calve:ReplayDeadLetters", "POST", LETTERS_PATH "/replay",
     .input = replay_input, .locate = admin_locate_channel, .run = replay_letters},
    {"PurgeDeadLetters", "calve:PurgeDeadLetters", "DELETE", LETTERS_PATH, .input = channel_input,
     .locate = admin_locate_channel, .run = purge_letters},
    {0},
};
