#include "delivery/dead_letters.h"

#include "base/base64.h"
#include "base/calendar.h"
#include "base/encoding.h"
#include "base/random.h"

// A multiple of three, so that the pieces' base64 joins up.
enum { RAW_PIECE_BYTES = 3 << 16 };

static const char *const fault_type_names[] = {
    [FAULT_DESERIALIZATION] = "DESERIALIZATION_ERROR",
    [FAULT_SCHEMA] = "INVALID_SCHEMA",
};

typedef struct {
    const char *code;
    const char *message;
} aws_wording;

static aws_wording wording_of(const channel_settings *s, fault_type type, reject_cause cause) {
    static const aws_wording for_tables[] = {
        [REJECT_MISSING_FIELD] = {"Iceberg.MissingColumnWithinRecord",
                                  "Data Channel is unable to deliver to the table since a required "
                                  "column within the schema is missing within the record."},
        [REJECT_MALFORMED_FIELD] = {"Iceberg.MalformedFieldWithinRecord",
                                    "Data Channel is unable to convert column data in your record "
                                    "to the column type specified within the schema."},
        [REJECT_INVALID_PAYLOAD] = {"Iceberg.InvalidPayload",
                                    "Delivery failed due to invalid input format. Make sure that "
                                    "the payload provided is in JSON Format."},
        [REJECT_NOT_AN_OBJECT] = {"Iceberg.InvalidPayload",
                                  "Cannot de-serialize proper row from event data."},
    };
    if (type == FAULT_SCHEMA)
        return (aws_wording){"Iceberg.InvalidSchema",
                             "The record does not name a version of the channel's schema."};
    if (s->kind == DESTINATION_BUCKET)
        return (aws_wording){"S3.InvalidPayload",
                             "The record is not of the channel's RecordFormatType."};
    return for_tables[cause];
}

static void append_member(buffer *line, const char *name, slice text) {
    buffer_format(line, ",\"%s\":", name);
    json_quote(line, text);
}

static status append_extras(parcel *into, const source_record *record, const rejection *bad,
                            error *err) {
    buffer *line = &into->pending;
    buffer_format(line, ",\"rowIndex\":%zu", bad->row_index);
    append_member(line, "field", slice_text(bad->field));
    append_member(line, "detail", slice_text(bad->detail));
    append_member(line, "partitionKey", record->key);
    buffer_append_text(line, ",\"rawData\":\"");
    for (slice rest = bad->raw; rest.len; rest = slice_drop(rest, RAW_PIECE_BYTES)) {
        base64_encode(line, slice_take(rest, RAW_PIECE_BYTES));
        TRY(parcel_drain(into, err));
    }
    buffer_append_byte(line, '"');
    return OK;
}

static status count_letter(delivery_round *r, dead_letter_file *letters, int64_t arrival_ms,
                           error *err) {
    if (letters->count++ > 0)
        return OK;
    letters->arrival_ms = arrival_ms;
    return parcel_open(&letters->parcel, r->uses, &r->channel, CODEC_NONE, &r->mem, err);
}

static status write_letter(delivery_round *r, fault_type type, const rejection *bad, error *err) {
    dead_letter_file *letters = &r->dead_letters[type];
    TRY(count_letter(r, letters, r->record->arrival_ms, err));
    record_label label = r->replayed ? r->replayed->label : source_label(r->reader, r->record);
    aws_wording wording = wording_of(&r->channel.settings, type, bad->cause);
    buffer *line = &letters->parcel.pending;
    buffer_format(line, "{\"approximateArrivalTimestamp\":%lld", (long long)r->record->arrival_ms);
    append_member(line, "streamArn", slice_text(r->channel.settings.stream_arn));
    append_member(line, "shardId", slice_text(label.shard_id));
    append_member(line, "sequenceNumber", slice_text(label.sequence_number));
    append_member(line, "errorCode", slice_text(wording.code));
    append_member(line, "errorMessage", slice_text(wording.message));
    if (!r->uses->profile->strict_aws)
        TRY(append_extras(&letters->parcel, r->record, bad, err));
    buffer_append_text(line, "}\n");
    return parcel_drain(&letters->parcel, err);
}

void dead_letters_add(delivery_round *r, fault_type type, const rejection *bad) {
    r->tally.bad_rows++;
    rejection placed = *bad;
    if (r->replayed)
        placed.row_index += r->replayed->row_index;
    if (succeeded(r->trouble))
        r->trouble = write_letter(r, type, &placed, r->err);
}

status dead_letters_carry(delivery_round *r, fault_type type, slice line, int64_t arrival_ms,
                          error *err) {
    dead_letter_file *letters = &r->dead_letters[type];
    TRY(count_letter(r, letters, arrival_ms, err));
    TRY(parcel_write(&letters->parcel, line, err));
    return parcel_write(&letters->parcel, SLICE("\n"), err);
}

status dead_letters_stage(delivery_round *r, error *err) {
    const channel *c = &r->channel;
    for (size_t type = 0; type < FAULT_TYPE_COUNT; type++) {
        dead_letter_file *letters = &r->dead_letters[type];
        if (!letters->count)
            continue;
        TRY(parcel_stage(&letters->parcel, err));
        civil_time at = civil_from_ms(letters->arrival_ms);
        const char *key =
            arena_format(&r->mem, "%s%s/%04d/%02d/%02d/%02d/%s-%s-%s.json",
                         c->settings.error_prefix, fault_type_names[type], at.year, at.month,
                         at.day, at.hour, c->settings.name, c->id, letters->parcel.id);
        VEC_PUSH_IN(&r->mem, &r->end.outbox,
                    (outbox_entry){letters->parcel.id, key, letters->count});
    }
    return OK;
}

void dead_letters_close(delivery_round *r) {
    for (size_t type = 0; type < FAULT_TYPE_COUNT; type++) {
        parcel_close(&r->dead_letters[type].parcel);
        r->dead_letters[type] = (dead_letter_file){0};
    }
}

object_name dead_letter_object(const channel *c, const char *key) {
    return (object_name){strrchr(c->settings.dead_letter_bucket.arn, ':') + 1, key};
}

bool dead_letter_key_parse(const channel *c, const char *key, fault_type *type) {
    slice rest = slice_text(key);
    if (!slice_skip_prefix(&rest, slice_text(c->settings.error_prefix)))
        return false;
    slice folder = slice_cut(&rest, '/');
    *type = slice_is(folder, fault_type_names[FAULT_SCHEMA]) ? FAULT_SCHEMA : FAULT_DESERIALIZATION;
    rest = slice_drop(rest, strlen("yyyy/MM/dd/HH/"));
    return slice_is(folder, fault_type_names[*type]) &&
           slice_skip_prefix(&rest, slice_text(c->settings.name)) &&
           rest.len == strlen("--.json") + strlen(c->id) + UUID_TEXT_LENGTH &&
           slice_ends_with(rest, SLICE(".json"));
}
