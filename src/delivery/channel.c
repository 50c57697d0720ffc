#include "delivery/channel.h"

enum { SETTINGS_VERSION = 1, AWS_MIN_FRESHNESS_SECONDS = 300, MAX_FRESHNESS_SECONDS = 900 };

const char *const destination_kind_names[] = {"S3", "S3_TABLES", NULL};
const char *const record_format_names[] = {"JSON", "GSR_JSON", "STRING", "BYTE_ARRAY", NULL};
const char *const channel_state_names[] = {"CREATING", "ACTIVE", "UPDATING",
                                           "DELETING", "FAILED", NULL};

status freshness_check(int64_t seconds, const profile *account, error *err) {
    int least = account->strict_aws ? AWS_MIN_FRESHNESS_SECONDS : 1;
    if (seconds < least || seconds > MAX_FRESHNESS_SECONDS)
        return refuse(err, "DataFreshnessInSeconds must be between %d and %d.", least,
                      MAX_FRESHNESS_SECONDS);
    return OK;
}

void logging_fill_defaults(channel *c, arena *mem) {
    channel_logging *logging = &c->settings.logging;
    if (logging->is_enabled && !logging->group)
        logging->group = arena_format(mem, "/aws/kinesis/%s/%s", c->settings.name, c->id);
    if (logging->is_enabled && !logging->stream)
        logging->stream = "DestinationDelivery";
}

// The settings that are plain text, under their stored names.
static const struct {
    const char *key;
    size_t offset;
} text_settings[] = {
    {"region", offsetof(channel_settings, region)},
    {"name", offsetof(channel_settings, name)},
    {"role", offsetof(channel_settings, role_arn)},
    {"stream", offsetof(channel_settings, stream_arn)},
    {"outside", offsetof(channel_settings, outside)},
    {"schema", offsetof(channel_settings, schema_arn)},
    {"compression", offsetof(channel_settings, compression)},
    {"dead-letter-bucket", offsetof(channel_settings, dead_letter_bucket.arn)},
    {"dead-letter-bucket-owner", offsetof(channel_settings, dead_letter_bucket.owner)},
    {"error-prefix", offsetof(channel_settings, error_prefix)},
    {"log-group", offsetof(channel_settings, logging.group)},
    {"log-stream", offsetof(channel_settings, logging.stream)},
    {"bucket", offsetof(channel_settings, bucket.arn)},
    {"bucket-owner", offsetof(channel_settings, bucket.owner)},
    {"key-template", offsetof(channel_settings, key_template)},
    {"storage-class", offsetof(channel_settings, storage_class)},
    {"table-bucket", offsetof(channel_settings, table_bucket_arn)},
    {"namespace", offsetof(channel_settings, namespace_name)},
    {"table", offsetof(channel_settings, table_name)},
};

const char *settings_encode(const channel_settings *s, arena *mem) {
    json_t *stored = doc_keep(mem, json_object());
    doc_set_int(stored, "version", SETTINGS_VERSION);
    doc_set_text(stored, "destination", destination_kind_names[s->kind]);
    doc_set_text(stored, "format", record_format_names[s->format]);
    doc_set_int(stored, "freshness-seconds", s->freshness_seconds);
    doc_set_bool(stored, "logging", s->logging.is_enabled);
    doc_set(stored, "options", json_incref(s->options));
    for (size_t i = 0; i < COUNT_OF(text_settings); i++) {
        const char *const *member = (const void *)((const char *)s + text_settings[i].offset);
        doc_set_text(stored, text_settings[i].key, *member);
    }
    json_t *partitioning = doc_set_array(stored, "partitioning");
    VEC_EACH (choice, &s->partitioning) {
        json_t *item = doc_append_object(partitioning);
        doc_set_text(item, "transform", choice->transform);
        doc_set_text(item, "source", choice->source);
    }
    return doc_dump(mem, stored);
}

status settings_decode(const char *text, arena *mem, channel_settings *out, error *err) {
    json_t *stored;
    TRY_IN(doc_parse(slice_text(text), mem, &stored, err), err, "a channel's stored settings");
    int kind = text_index(destination_kind_names, doc_text(stored, "destination"));
    int format = text_index(record_format_names, doc_text(stored, "format"));
    if (doc_int(stored, "version", 0) != SETTINGS_VERSION || kind < 0 || format < 0)
        return fail(err, ST_UNSUPPORTED, "a channel's stored settings are from a newer Calve");

    *out = (channel_settings){
        .kind = (destination_kind)kind,
        .format = (record_format)format,
        .freshness_seconds = doc_int(stored, "freshness-seconds", DEFAULT_FRESHNESS_SECONDS),
        .logging.is_enabled = doc_bool(stored, "logging", false),
        .options = doc_get(stored, "options"),
    };
    for (size_t i = 0; i < COUNT_OF(text_settings); i++) {
        const char **member = (void *)((char *)out + text_settings[i].offset);
        *member = doc_text(stored, text_settings[i].key);
    }
    size_t index;
    json_t *item;
    json_array_foreach (doc_get(stored, "partitioning"), index, item) {
        VEC_PUSH_IN(mem, &out->partitioning,
                    (partition_choice){doc_text(item, "transform"), doc_text(item, "source")});
    }
    return OK;
}
