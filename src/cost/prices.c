#include "cost/prices.h"

#include "base/memory.h"

enum { PRICES_VERSION = 1 };

#define MAX_PRICE 1e9

static const uint8_t builtin_file[] = {
#include "prices.inc"
};

slice builtin_prices(void) {
    return slice_of(builtin_file, sizeof builtin_file);
}

static status read_section(const json_t *file, const char *name, bool is_firehose, double *out,
                           error *err) {
    json_t *section;
    TRY(doc_need_object(file, name, &section, err));
    json_auto_t *unread = json_copy(section);
    for (cost_item item = 0; item < ITEM_COUNT; item++) {
        const item_kind *kind = &item_kinds[item];
        if (is_firehose && !kind->has_firehose_price)
            continue;
        const json_t *price = doc_get(section, kind->id);
        out[item] = json_number_value(price);
        if (!json_is_number(price) || out[item] < 0 || out[item] > MAX_PRICE)
            return fail(err, ST_INVALID, "%s.%s must be a number from 0 to %.0f", name, kind->id,
                        MAX_PRICE);
        json_object_del(unread, kind->id);
    }
    if (json_object_size(unread))
        return fail(err, ST_INVALID, "%s.%s is not a price that Calve knows", name,
                    json_object_iter_key(json_object_iter(unread)));
    return OK;
}

static status parse_prices(slice text, arena *mem, price_list *out, error *err) {
    json_t *file;
    int64_t version;
    TRY(doc_parse(text, mem, &file, err));
    TRY(doc_need_int(file, "version", &version, err));
    if (version != PRICES_VERSION)
        return fail(err, ST_UNSUPPORTED, "it is of version %jd, and this Calve reads version %d",
                    (intmax_t)version, PRICES_VERSION);
    TRY(doc_need_text(file, "date", &out->date, err));
    TRY(doc_need_text(file, "currency", &out->currency, err));
    TRY(doc_need_text(file, "region", &out->region, err));
    TRY(read_section(file, "prices", false, out->aws, err));
    return read_section(file, "firehose", true, out->firehose, err);
}

status prices_load(const filesystem *fs, const char *path, arena *mem, price_list *out,
                   error *err) {
    if (!path)
        return parse_prices(builtin_prices(), mem, out, err);
    SCOPED(buffer_release) buffer text = {0};
    TRY(fs_read_file(fs, path, MIB, &text, err));
    TRY_IN(parse_prices(buffer_view(&text), mem, out, err), err, "the price file %s", path);
    return OK;
}

static void describe_item(json_t *line, const item_kind *kind, double quantity, double price) {
    doc_set_text(line, "id", kind->id);
    doc_set_text(line, "group", kind->group);
    doc_set_text(line, "label", kind->label);
    doc_set(line, "quantity", json_real(quantity));
    doc_set_text(line, "unit", kind->unit);
    doc_set(line, "unitPrice", json_real(price));
    doc_set(line, "cost", json_real(quantity * price));
}

void prices_apply(const price_list *prices, json_t *report) {
    json_t *source = doc_set_object(report, "prices");
    doc_set_text(source, "date", prices->date);
    doc_set_text(source, "currency", prices->currency);
    doc_set_text(source, "region", prices->region);

    json_t *lines = doc_set_array(report, "items");
    double total = 0;
    double by_channels = 0;
    double by_firehose = 0;
    for (cost_item item = 0; item < ITEM_COUNT; item++) {
        const item_kind *kind = &item_kinds[item];
        double quantity = json_number_value(doc_get(doc_get(report, "usage"), kind->id));
        describe_item(doc_append_object(lines), kind, quantity, prices->aws[item]);
        total += quantity * prices->aws[item];
        if (kind->has_firehose_price) {
            by_channels += quantity * prices->aws[item];
            by_firehose += quantity * prices->firehose[item];
        }
    }
    doc_set(report, "total", json_real(total));
    json_t *firehose = doc_set_object(report, "firehose");
    doc_set(firehose, "delivery", json_real(by_firehose));
    doc_set(firehose, "channelDelivery", json_real(by_channels));
    doc_set(firehose, "total", json_real(total - by_channels + by_firehose));
}
