#include "api/kinesis/describe.h"

const shape mode_members[] = {
    {"StreamMode", SHAPE_STRING, .required = true, .choices = TEXTS("PROVISIONED", "ON_DEMAND")},
    {0},
};

void read_settings(const json_t *input, stream_settings *settings) {
    const char *mode = doc_text(doc_get(input, "StreamModeDetails"), "StreamMode");
    if (mode)
        settings->is_on_demand = text_equal(mode, "ON_DEMAND");
    if (!settings->is_on_demand)
        settings->warm_mibps = 0;
    const char *distribution = doc_text(input, "RecordDistributionStrategy");
    if (distribution)
        settings->places_records = text_equal(distribution, "AUTO");
    settings->warm_mibps = doc_int(input, "WarmThroughputMiBps", settings->warm_mibps);
    settings->max_record_kib = doc_int(input, "MaxRecordSizeInKiB", settings->max_record_kib);
}

void show_names(json_t *into, const stream_identity *identity) {
    doc_set_text(into, "StreamName", identity->name);
    doc_set_text(into, "StreamARN", identity->arn);
}

// A shard stands for 1 MiB/s.
void show_warm_throughput(json_t *into, stream *s) {
    json_t *warm = doc_set_object(into, "WarmThroughput");
    doc_set_int(warm, "TargetMiBps", stream_get_settings(s).warm_mibps);
    doc_set_int(warm, "CurrentMiBps", (int64_t)stream_count_open_shards(s));
}

json_t *shard_metrics_document(uint32_t enabled) {
    json_t *names = json_array();
    for (size_t i = 0; shard_metric_names[i]; i++) {
        if (enabled & (1U << i))
            doc_append(names, json_string(shard_metric_names[i]));
    }
    return names;
}

static json_t *shard_outline(const shard *shown) {
    json_t *document = json_object();
    doc_set_text(document, "ShardId", shard_id_of(shown->number).text);
    json_t *range = doc_set_object(document, "HashKeyRange");
    doc_set_text(range, "StartingHashKey", hash_key_to_text(shown->first_hash).text);
    doc_set_text(range, "EndingHashKey", hash_key_to_text(shown->last_hash).text);
    return document;
}

static json_t *shard_document(const stream *s, const shard *shown) {
    json_t *document = shard_outline(shown);
    if (shown->parents[0] != NO_SHARD)
        doc_set_text(document, "ParentShardId", shard_id_of(shown->parents[0]).text);
    if (shown->parents[1] != NO_SHARD)
        doc_set_text(document, "AdjacentParentShardId", shard_id_of(shown->parents[1]).text);
    const stream_identity *identity = stream_identify(s);
    json_t *range = doc_set_object(document, "SequenceNumberRange");
    doc_set_text(range, "StartingSequenceNumber",
                 sequence_of_place(identity, shown->number, shown->start).text);
    if (shown->is_closed)
        doc_set_text(range, "EndingSequenceNumber",
                     sequence_of_place(identity, shown->number, shown->end).text);
    return document;
}

json_t *child_shard_document(const shard *shown) {
    json_t *document = shard_outline(shown);
    json_t *parents = doc_set_array(document, "ParentShards");
    for (size_t i = 0; i < COUNT_OF(shown->parents) && shown->parents[i] != NO_SHARD; i++)
        doc_append(parents, json_string(shard_id_of(shown->parents[i]).text));
    return document;
}

bool show_shards(json_t *into, const stream *s, const shard_vec *shards, const char *after,
                 size_t limit) {
    json_t *page = doc_set_array(into, "Shards");
    VEC_EACH (listed, shards) {
        if (after && strcmp(shard_id_of(listed->number).text, after) <= 0)
            continue;
        if (json_array_size(page) == limit)
            return true;
        doc_append(page, shard_document(s, listed));
    }
    return false;
}
