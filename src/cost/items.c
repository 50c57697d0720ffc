#include "cost/items.h"

// AWS bills in binary units, under the decimal names.
#define GB 0x1p30
#define TB 0x1p40

const item_kind item_kinds[ITEM_COUNT] = {
    [ITEM_STREAM_IN] = {"streamIn", "Stream", "Data in", "GB", GB},
    [ITEM_STREAM_OUT] = {"streamOut", "Stream", "Data out", "GB", GB},
    [ITEM_STREAM_HOURS] = {"streamHours", "Stream", "Streams", "hours", 1},
    [ITEM_TABLE_DELIVERY] = {"tableDelivery", "Delivery", "To tables", "GB", GB, true},
    [ITEM_BUCKET_DELIVERY] = {"bucketDelivery", "Delivery", "To buckets", "GB", GB, true},
    [ITEM_TABLE_STORAGE] = {"tableStorage", "Storage", "Tables", "GB", GB},
    [ITEM_BUCKET_STORAGE] = {"bucketStorage", "Storage", "Buckets", "GB", GB},
    [ITEM_PUT_REQUESTS] = {"putRequests", "Requests", "PUT and LIST", "thousand", 1000},
    [ITEM_GET_REQUESTS] = {"getRequests", "Requests", "GET and HEAD", "thousand", 1000},
    [ITEM_MONITORED_OBJECTS] = {"monitoredObjects", "Object monitoring", "Table files", "thousand",
                                1000},
    [ITEM_COMPACTED_OBJECTS] = {"compactedObjects", "Compaction", "Files", "thousand", 1000},
    [ITEM_COMPACTED_DATA] = {"compactedData", "Compaction", "Data", "GB", GB},
    [ITEM_ATHENA] = {"athena", "Athena", "Data scanned", "TB", TB},
};

void estimate_set_usage(json_t *report, const monthly_usage *usage) {
    json_t *quantities = doc_set_object(report, "usage");
    for (cost_item item = 0; item < ITEM_COUNT; item++) {
        const item_kind *kind = &item_kinds[item];
        doc_set(quantities, kind->id, json_real(usage->amounts[item] / kind->per_unit));
    }
}

void estimate_add_note(json_t *report, const char *format, ...) {
    json_t *notes = doc_get(report, "notes") ?: doc_set_array(report, "notes");
    va_list arguments;
    va_start(arguments, format);
    doc_append(notes, json_vsprintf(format, arguments));
    va_end(arguments);
}
