// A channel to a general purpose bucket: each round makes one object of the records' payloads.
#include "base/utf8.h"
#include "delivery/channel_store.h"
#include "delivery/dead_letters.h"
#include "delivery/key_template.h"
#include "delivery/options.h"
#include "delivery/remote.h"
#include "delivery/role.h"
#include "format/json/unpack.h"
#include "format/json/validate.h"

typedef struct {
    parcel object;
    record_unpacker unpacker;
    bool ends_lines;
    size_t row_index; // Of the next payload within the record in hand.
} bucket_round;

static status admit(const delivery_dependencies *uses, channel *c, channel_source *source,
                    arena *mem, error *err) {
    (void)uses;
    (void)source;
    channel_settings *s = &c->settings;
    if (s->format == RECORDS_GSR_JSON)
        return refuse(err, "RecordFormatType GSR_JSON is only for channels to a table. For S3, use "
                           "JSON, STRING or BYTE_ARRAY.");
    if (s->schema_arn)
        return refuse(err, "GSRSchemaARN is only for channels to a table: a channel to S3 applies "
                           "no schema.");
    if (s->format == RECORDS_BYTES && text_equal(doc_text(s->options, OPTION_DELIMITER), "newline"))
        return refuse(err, "BYTE_ARRAY records take no delimiter.");
    if (settings_resume(s))
        return refuse(err, OPTION_START "=resume is only for channels to a table.");
    if (settings_remote(s) && !s->dead_letter_bucket.arn)
        return refuse(err, "A channel to a remote bucket needs a DeadLetterQueueS3Configuration, "
                           "with a bucket of this server.");
    if (!s->key_template)
        s->key_template = DEFAULT_KEY_TEMPLATE;
    if (!s->storage_class)
        s->storage_class = "STANDARD";
    if (!s->dead_letter_bucket.arn)
        s->dead_letter_bucket = s->bucket;
    const char *key;
    return key_template_expand(c, c->created_ms, "", mem, &key, err);
}

static status prepare(const delivery_dependencies *uses, channel *c, arena *mem, error *err) {
    const char *name;
    object_store *store;
    if (settings_remote(&c->settings))
        return remote_reach_bucket(uses, c, mem, &store, &name, err);
    return role_use_bucket(uses, c, c->settings.bucket, NULL, &name, err);
}

static status open_round(delivery_round *r, error *err) {
    (void)err;
    r->destination_state = ARENA_NEW(&r->mem, bucket_round);
    return OK;
}

static status locate(delivery_round *r, error *err) {
    return position_decode(r->channel.position, &r->mem, &r->start, err);
}

static status begin(delivery_round *r, error *err) {
    bucket_round *state = r->destination_state;
    const channel_settings *s = &r->channel.settings;
    state->unpacker = (record_unpacker){round_before_large, r};
    state->ends_lines =
        s->format != RECORDS_BYTES && !text_equal(doc_text(s->options, OPTION_DELIMITER), "none");
    codec compression = CODEC_NONE;
    if (!text_equal(s->compression, "NONE"))
        compression = text_equal(s->compression, "GZIP") ? CODEC_GZIP : CODEC_ZSTD;
    return parcel_open(&state->object, r->uses, &r->channel, compression, &r->mem, err);
}

static void reject_payload(void *context, slice payload, const char *detail) {
    delivery_round *r = context;
    bucket_round *state = r->destination_state;
    rejection bad = {REJECT_INVALID_PAYLOAD, "", detail, state->row_index++, .raw = payload};
    dead_letters_add(r, FAULT_DESERIALIZATION, &bad);
}

static status check_payload(const delivery_round *r, slice payload, bool is_unpacked, error *err) {
    record_format format = r->channel.settings.format;
    if (format == RECORDS_JSON && is_unpacked) // It may be too large to copy.
        return json_validate_terminated(payload, r->uses->profile->strict_aws, err);
    if (format == RECORDS_JSON)
        return json_validate(payload, r->uses->profile->strict_aws, err);
    if (format == RECORDS_STRING && !utf8_is_valid(payload))
        return fail(err, ST_INVALID, "the record is not valid UTF-8");
    return OK;
}

static void add_payload(delivery_round *r, slice payload, bool is_unpacked) {
    bucket_round *state = r->destination_state;
    error flaw;
    if (failed(check_payload(r, payload, is_unpacked, &flaw))) {
        reject_payload(r, payload, flaw.text);
        return;
    }
    state->row_index++;
    r->tally.good_rows++;
    if (failed(r->trouble))
        return;
    r->trouble = parcel_write(&state->object, payload, r->err);
    if (state->ends_lines && !slice_ends_with(payload, SLICE("\n")))
        buffer_append_byte(&state->object.pending, '\n');
}

static void add_unpacked(void *round, slice terminated) {
    add_payload(round, terminated, true);
}

static void add(delivery_round *r) {
    bucket_round *state = r->destination_state;
    slice data = r->record->data;
    state->row_index = 0;
    // Packed records are neither JSON nor UTF-8, so AWS would make dead letters of them.
    bool may_unpack = r->channel.settings.format != RECORDS_BYTES && !r->uses->profile->strict_aws;
    if (may_unpack && (kpl_is_aggregate(data) || codec_sniff(data) != CODEC_NONE))
        record_unpack(&state->unpacker, data, &(payload_visitor){add_unpacked, reject_payload, r});
    else
        add_payload(r, data, false);
}

static status commit(delivery_round *r, error *err) {
    bucket_round *state = r->destination_state;
    if (r->tally.good_rows) {
        outbox_entry entry = {.id = state->object.id};
        TRY(key_template_expand(&r->channel, r->oldest_ms, entry.id, &r->mem, &entry.key, err));
        TRY(parcel_stage(&state->object, err));
        VEC_PUSH_IN(&r->mem, &r->end.outbox, entry);
    }
    SCOPED(meta_end) meta_txn *txn = NULL;
    TRY(meta_begin_write(r->uses->meta, &txn, err));
    TRY(channel_check_active(txn, r->channel.id, err));
    bool is_swapped;
    TRY(channel_swap_position(txn, &r->channel, position_encode(&r->end, &r->mem), &is_swapped,
                              err));
    if (!is_swapped)
        return round_overtaken(err);
    r->may_have_committed = true;
    TRY(meta_commit(txn, err));
    r->has_committed = true;
    return OK;
}

static void close_round(delivery_round *r) {
    bucket_round *state = r->destination_state;
    parcel_close(&state->object);
    record_unpacker_release(&state->unpacker);
}

const destination bucket_destination = {
    .admit = admit,
    .prepare = prepare,
    .open = open_round,
    .locate = locate,
    .begin = begin,
    .add = add,
    .commit = commit,
    .close = close_round,
};
