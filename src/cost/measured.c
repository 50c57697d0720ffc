#include "cost/measured.h"

#include "base/bytes.h"
#include "base/memory.h"
#include "catalog/entries.h"
#include "cost/request_counter.h"
#include "query/executions.h"
#include "telemetry/history.h"

#define ATHENA_LEAST_BYTES (10 * MIB)

typedef struct {
    const usage_sources *from;
    int64_t since_ms;
    int64_t first_ms;    // Of any usage, even before `since_ms`.
    monthly_usage flows; // What happened in the window, before it is scaled.
    monthly_usage held;  // What exists now.
} meter;

static status add_metric(meter *m, metric_key key, double *sum, error *err) {
    metric_total total;
    TRY(history_total(m->from->telemetry, &key, m->since_ms, &total, err));
    *sum += total.sum;
    if (total.first_ms)
        m->first_ms = MIN(m->first_ms, total.first_ms);
    return OK;
}

static status add_kinesis(meter *m, const char *name, double *sum, error *err) {
    return add_metric(m, (metric_key){.space = "AWS/Kinesis", .name = name}, sum, err);
}

static status measure_streams(meter *m, error *err) {
    double *flows = m->flows.amounts;
    TRY(add_kinesis(m, "IncomingBilledBytes", &flows[ITEM_STREAM_IN], err));
    TRY(add_kinesis(m, "GetRecords.Bytes", &flows[ITEM_STREAM_OUT], err));
    TRY(add_kinesis(m, "SubscribeToShardEvent.Bytes", &flows[ITEM_STREAM_OUT], err));
    int64_t count;
    TRY(streams_count(m->from->streams, &count, err));
    m->held.amounts[ITEM_STREAM_HOURS] = (double)count * 24 * DAYS_IN_MONTH;
    return OK;
}

typedef struct {
    const char *bytes_in;
    const char *bytes_out;
    const char *rows;
    const char *good_rows;
    cost_item delivery;
    cost_item storage;
} delivery_kind;

static const delivery_kind delivery_kinds[] = {
    {"DeliveryToIceberg.BytesIn", "DeliveryToIceberg.BytesOut", "DeliveryToIceberg.TotalRowCount",
     "DeliveryToIceberg.SuccessfulRowCount", ITEM_TABLE_DELIVERY, ITEM_TABLE_STORAGE},
    {"DeliveryToS3.BytesIn", "DeliveryToS3.BytesOut", "DeliveryToS3.RecordCount",
     "DeliveryToS3.SuccessfulRecordCount", ITEM_BUCKET_DELIVERY, ITEM_BUCKET_STORAGE},
};

static status measure_delivery(meter *m, const delivery_kind *kind, error *err) {
    double bytes_in = 0;
    double bytes_out = 0;
    double rows = 0;
    double good_rows = 0;
    TRY(add_kinesis(m, kind->bytes_in, &bytes_in, err));
    TRY(add_kinesis(m, kind->bytes_out, &bytes_out, err));
    TRY(add_kinesis(m, kind->rows, &rows, err));
    TRY(add_kinesis(m, kind->good_rows, &good_rows, err));
    // Dead letters are not billed. They are taken to be of the average size.
    m->flows.amounts[kind->delivery] = rows > 0 ? bytes_in * good_rows / rows : 0;
    // What is added in the course of a month is kept for half of it, on average.
    m->flows.amounts[kind->storage] = bytes_out / 2;
    return OK;
}

static status measure_work(meter *m, error *err) {
    double *flows = m->flows.amounts;
    TRY(add_metric(m, request_metric_key(REQUESTS_PUT), &flows[ITEM_PUT_REQUESTS], err));
    TRY(add_metric(m, request_metric_key(REQUESTS_LIST), &flows[ITEM_PUT_REQUESTS], err));
    TRY(add_metric(m, request_metric_key(REQUESTS_GET), &flows[ITEM_GET_REQUESTS], err));

    metric_key compaction = {.space = "Calve/Maintenance",
                             .name = "FilesReplaced",
                             .dimensions = &(metric_dimension){"Job", "icebergCompaction"},
                             .dimension_count = 1};
    TRY(add_metric(m, compaction, &flows[ITEM_COMPACTED_OBJECTS], err));
    compaction.name = "BytesReplaced";
    TRY(add_metric(m, compaction, &flows[ITEM_COMPACTED_DATA], err));

    int64_t scanned_bytes;
    TRY(executions_sum_scanned(m->from->meta, m->since_ms, ATHENA_LEAST_BYTES, &scanned_bytes,
                               err));
    flows[ITEM_ATHENA] = (double)scanned_bytes;
    return OK;
}

static status weigh_bucket(meter *m, const char *bucket, cost_item storage, error *err) {
    SCOPED(buffer_release) buffer after = {0};
    do {
        SCOPED(arena_release) arena mem = {0};
        object_query query = {bucket, .after = after.len ? buffer_text(&after) : NULL};
        object_page page;
        TRY(objects_list(m->from->objects, &query, &mem, &page, err));
        VEC_EACH (object, &page.objects)
            m->held.amounts[storage] += (double)object->size_bytes;
        if (storage == ITEM_TABLE_STORAGE)
            m->held.amounts[ITEM_MONITORED_OBJECTS] += (double)page.objects.len;
        after.len = 0;
        buffer_append_text(&after, page.next);
    } while (after.len);
    return OK;
}

static status weigh_tables(meter *m, error *err) {
    SCOPED(buffer_release) buffer after = {0};
    do {
        SCOPED(arena_release) arena mem = {0};
        page_request request = {.after = buffer_text(&after), .limit = OBJECT_PAGE_MAX};
        entry_page page;
        TRY(catalog_list_modified(m->from->catalog, 0, request, &mem, &page, err));
        VEC_EACH (entry, &page.entries) {
            if (entry->warehouse)
                TRY(weigh_bucket(m, entry->warehouse, ITEM_TABLE_STORAGE, err));
        }
        after.len = 0;
        buffer_append_text(&after, page.next);
    } while (after.len);
    return OK;
}

static status weigh_buckets(meter *m, error *err) {
    SCOPED(arena_release) arena mem = {0};
    bucket_info_vec buckets;
    TRY(buckets_list(m->from->buckets, &mem, &buckets, err));
    VEC_EACH (bucket, &buckets)
        TRY(weigh_bucket(m, bucket->name, ITEM_BUCKET_STORAGE, err));
    return OK;
}

static void describe(const meter *m, int64_t now_ms, json_t *report) {
    // Figures are kept by the minute, so no window is shorter.
    int64_t start_ms = MIN(MAX(m->since_ms, m->first_ms), now_ms - MINUTE_MS);
    double windows_in_month = (double)(DAYS_IN_MONTH * DAY_MS) / (double)(now_ms - start_ms);
    monthly_usage usage = m->held;
    for (cost_item item = 0; item < ITEM_COUNT; item++)
        usage.amounts[item] += m->flows.amounts[item] * windows_in_month;

    doc_set_text(report, "basis", "measured");
    json_t *window = doc_set_object(report, "window");
    doc_set_int(window, "startMs", start_ms);
    doc_set_int(window, "endMs", now_ms);
    doc_set_int(window, "seconds", (now_ms - start_ms) / SECOND_MS);
    estimate_set_usage(report, &usage);
    if (now_ms - start_ms < DAY_MS)
        estimate_add_note(report,
                          "Less than a day was measured, so a month may look very different.");
    estimate_add_note(report,
                      "Streams are priced as on-demand ones. Storage is what is kept now, and "
                      "half of what a month's deliveries add.");
}

status usage_measure(const usage_sources *from, int64_t days, json_t *report, error *err) {
    telemetry_flush(from->telemetry);
    int64_t now_ms = clock_now_ms(&from->rt->clock);
    // Older figures are kept by the hour.
    int64_t since_ms = floor_divide(now_ms - (days * DAY_MS), HOUR_MS) * HOUR_MS;
    meter m = {from, since_ms, .first_ms = now_ms};
    TRY(measure_streams(&m, err));
    for (size_t i = 0; i < COUNT_OF(delivery_kinds); i++)
        TRY(measure_delivery(&m, &delivery_kinds[i], err));
    TRY(measure_work(&m, err));
    TRY(weigh_tables(&m, err));
    TRY(weigh_buckets(&m, err));
    describe(&m, now_ms, report);
    return OK;
}
