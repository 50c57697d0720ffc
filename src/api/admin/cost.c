// What the measured usage, or an imagined one, would cost on AWS.
#include "api/admin/admin.h"
#include "cost/measured.h"
#include "cost/prices.h"
#include "cost/what_if.h"

static const shape cost_input[] = {
    {"days", SHAPE_INT, .min = 1, .max = DAYS_IN_MONTH},
    {"gbPerDay", SHAPE_REAL},
    {"recordBytes", SHAPE_INT, .min = 1, .max = WHAT_IF_MAX_RECORD_BYTES},
    {0},
};

static status measure(api_call *call, error *err) {
    if (doc_get(call->input, "recordBytes"))
        return fail(err, ST_INVALID, "recordBytes is for a what-if, with gbPerDay.");
    const services *s = call->services;
    usage_sources from = {s->rt,      s->meta,    s->objects, s->telemetry,
                          s->streams, s->buckets, s->catalog};
    return usage_measure(&from, doc_int(call->input, "days", DAYS_IN_MONTH), call->output, err);
}

static status imagine(api_call *call, error *err) {
    if (doc_get(call->input, "days"))
        return fail(err, ST_INVALID, "Give days or gbPerDay, not both.");
    return usage_what_if(json_number_value(doc_get(call->input, "gbPerDay")),
                         doc_int(call->input, "recordBytes", WHAT_IF_RECORD_BYTES), call->output,
                         err);
}

static status get_cost(api_call *call, error *err) {
    TRY(doc_get(call->input, "gbPerDay") ? imagine(call, err) : measure(call, err));
    prices_apply(call->services->prices, call->output);
    return OK;
}

const api_operation cost_operations[] = {
    {"GetCost", "calve:GetCost", "GET", "/_calve/v1/cost", .input = cost_input, .run = get_cost},
    {0},
};
