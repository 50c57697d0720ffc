#include "cli/report.h"
#include "cli/server_connection.h"
#include "cost/prices.h"
#include "cost/what_if.h"

#include <stdio.h>
#include <stdlib.h>

static const flag cost_flags[] = {
    {"days", "N", "Measure the last N days; by default 30"},
    {"gb-per-day", "N", "Price a pipeline of this much JSON instead; needs no server"},
    {"record-bytes", "N", "The size of that pipeline's records; by default 1024"},
    {"prices", "FILE", "Use this price file"},
    {"print-prices", NULL, "Print the built-in price file, to start your own from"},
    {0},
};

static status imagine(invocation *in, json_t **report, error *err) {
    if (flag_text(in, "days"))
        return fail(err, ST_INVALID, "give --days or --gb-per-day, not both");
    const char *text = flag_text(in, "gb-per-day");
    char *rest;
    double gb_per_day = strtod(text, &rest);
    if (*rest)
        return fail(err, ST_INVALID, "--gb-per-day must be a number, not '%s'", text);
    int64_t record_bytes = WHAT_IF_RECORD_BYTES;
    TRY(flag_int(in, "record-bytes", 1, WHAT_IF_MAX_RECORD_BYTES, &record_bytes, err));
    *report = report_new(in);
    return usage_what_if(gb_per_day, record_bytes, *report, err);
}

static status measure(invocation *in, json_t **report, error *err) {
    if (flag_text(in, "record-bytes"))
        return fail(err, ST_INVALID, "--record-bytes goes with --gb-per-day");
    int64_t days = DAYS_IN_MONTH;
    TRY(flag_int(in, "days", 1, DAYS_IN_MONTH, &days, err));
    server_request request = {
        .method = "GET",
        .path = arena_format(&in->mem, "/_calve/v1/cost?days=%jd", (intmax_t)days),
        .patience_ms = HOUR_MS,
        .activity = "Measuring",
    };
    return server_call_once(in, &request, report, err);
}

static double number_at(const json_t *object, const char *key) {
    return json_number_value(doc_get(object, key));
}

static void add_item(text_table *table, const json_t *item) {
    double quantity = number_at(item, "quantity");
    table_add(table, "%s", doc_text_or(item, "group", ""));
    table_add(table, "%s", doc_text_or(item, "label", ""));
    table_add(table, "%s", format_number(quantity, quantity < 100 ? 3 : 0).text);
    table_add(table, "%s", doc_text_or(item, "unit", ""));
    table_add(table, "%g", number_at(item, "unitPrice"));
    table_add(table, "%s", format_number(number_at(item, "cost"), 2).text);
}

static void print_items(const json_t *report, const char *currency, arena *mem) {
    text_table table = {mem, "llrlrr"};
    table_add_headings(&table, TEXTS("", "", "A MONTH", "", "PRICE", currency));
    const json_t *items = doc_get(report, "items");
    for (size_t i = 0; i < json_array_size(items); i++) {
        if (number_at(json_array_get(items, i), "quantity") > 0)
            add_item(&table, json_array_get(items, i));
    }
    table_add_headings(&table, TEXTS("Total", "", "", "", ""));
    table_add(&table, "%s", format_number(number_at(report, "total"), 2).text);
    table_print(&table);
}

static void print_cost(const json_t *report, arena *mem) {
    const json_t *prices = doc_get(report, "prices");
    const json_t *window = doc_get(report, "window");
    printf("A month of %d days on AWS, at the prices of %s (%s).\n", DAYS_IN_MONTH,
           doc_text_or(prices, "date", ""), doc_text_or(prices, "region", ""));
    if (window)
        printf("Scaled from the usage of the last %s.\n",
               format_duration(doc_int(window, "seconds", 0) * SECOND_MS).text);
    putchar('\n');
    print_items(report, doc_text_or(prices, "currency", ""), mem);

    const json_t *firehose = doc_get(report, "firehose");
    printf("\nWith Firehose, delivery would be %s in place of %s, and the total %s.\n\n",
           format_number(number_at(firehose, "delivery"), 2).text,
           format_number(number_at(firehose, "channelDelivery"), 2).text,
           format_number(number_at(firehose, "total"), 2).text);
    const json_t *notes = doc_get(report, "notes");
    for (size_t i = 0; i < json_array_size(notes); i++)
        puts(json_string_value(json_array_get(notes, i)) ?: "");
}

static status run_cost(invocation *in, error *err) {
    if (flag_is_set(in, "print-prices")) {
        printf("%.*s", SLICE_ARG(builtin_prices()));
        return OK;
    }
    price_list prices;
    TRY(prices_load(in->rt->fs, flag_text(in, "prices"), &in->mem, &prices, err));
    bool is_what_if = flag_text(in, "gb-per-day") != NULL;
    json_t *report;
    TRY(is_what_if ? imagine(in, &report, err) : measure(in, &report, err));
    if (is_what_if || flag_text(in, "prices")) // Otherwise the server's prices stand.
        prices_apply(&prices, report);
    if (!report_as_json(in, report))
        print_cost(report, &in->mem);
    return OK;
}

const command cost_command = {
    .name = "cost",
    .summary = "Estimate what this server's usage would cost on AWS in a month",
    .flags = FLAG_TABLES(cost_flags, report_flags, connection_flags),
    .examples = "calve cost\n"
                "calve cost --gb-per-day 500\n"
                "calve cost --print-prices > prices.json\n"
                "calve cost --prices prices.json --days 7\n",
    .run = run_cost,
};
