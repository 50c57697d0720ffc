/* The text exposition format, version 0.0.4. */
#include "telemetry/telemetry_private.h"

// "DeliveryToS3.DLQDeliverySuccess" becomes "delivery_to_s3_dlq_delivery_success".
static void append_snake_case(buffer *out, const char *name) {
    const uint8_t *start = (const uint8_t *)name;
    for (const uint8_t *c = start; *c; c++) {
        bool follows_word = c > start && ascii_is_alnum(c[-1]);
        if (ascii_is_upper(*c) && follows_word && (!ascii_is_upper(c[-1]) || ascii_is_lower(c[1])))
            buffer_append_byte(out, '_');
        buffer_append_byte(out, ascii_is_alnum(*c) ? ascii_lower(*c) : '_');
    }
}

static void append_label(buffer *out, const char *name, const char *value) {
    append_snake_case(out, name);
    buffer_append_text(out, "=\"");
    for (const char *c = value; *c; c++) {
        if (strchr("\\\"\n", *c))
            buffer_append_byte(out, '\\');
        buffer_append_byte(out, *c == '\n' ? 'n' : (uint8_t)*c);
    }
    buffer_append_byte(out, '"');
}

static void append_sample(buffer *out, const char *family, const char *suffix,
                          const metric_key *key, double value) {
    buffer_format(out, "%s%s{", family, suffix);
    append_label(out, "region", key->region);
    for (size_t i = 0; i < key->dimension_count; i++) {
        buffer_append_byte(out, ',');
        append_label(out, key->dimensions[i].name, key->dimensions[i].value);
    }
    buffer_format(out, "} %.17g\n", value);
}

// The sum of durations means little without their count.
static bool is_summary(const metric_key *key) {
    return !key->is_gauge && text_ends_with(key->unit, "econds");
}

static const char *family_name(const metric_key *key, arena *mem) {
    buffer name = {0};
    buffer_append_text(&name, "calve_");
    slice space = slice_text(key->space);
    if (!slice_is(space, "Calve")) {
        if (!slice_skip_prefix(&space, SLICE("AWS/")))
            slice_skip_prefix(&space, SLICE("Calve/"));
        append_snake_case(&name, (const char *)space.ptr);
        buffer_append_byte(&name, '_');
    }
    append_snake_case(&name, key->name);
    if (text_ends_with(key->unit, "econds") && !text_ends_with(key->name, "econds")) {
        buffer_append_byte(&name, '_');
        append_snake_case(&name, key->unit);
    }
    if (!key->is_gauge && !is_summary(key))
        buffer_append_text(&name, "_total");
    const char *text = arena_text(mem, buffer_view(&name));
    buffer_release(&name);
    return text;
}

static void append_metric(buffer *out, const char *family, metric *m) {
    LOCK_SCOPE(&m->lock);
    if (is_summary(&m->key)) {
        append_sample(out, family, "_sum", &m->key, m->total.sum);
        append_sample(out, family, "_count", &m->key, m->total.count);
    } else if (!m->key.is_gauge) {
        append_sample(out, family, "", &m->key, m->total.sum);
    } else if (m->total.count > 0) {
        append_sample(out, family, "", &m->key, m->last_sample);
    }
}

static void append_heading(buffer *out, const char *family, const metric_key *key) {
    const char *type = key->is_gauge ? "gauge" : "counter";
    buffer_format(out, "# HELP %s %s in %s.\n# TYPE %s %s\n", family, key->name, key->space, family,
                  is_summary(key) ? "summary" : type);
}

static int compare_metrics(const void *a, const void *b) {
    return strcmp((*(metric *const *)a)->identity, (*(metric *const *)b)->identity);
}

void telemetry_write_prometheus(telemetry *t, buffer *out) {
    if (!t)
        return;
    SCOPED(arena_release) arena mem = {0};
    VEC(metric *) sorted = {0};
    LOCK_SCOPE(&t->lock);
    MAP_EACH (entry, &t->metrics)
        if (((metric *)entry->value)->open_count)
            VEC_PUSH_IN(&mem, &sorted, entry->value);
    VEC_SORT(&sorted, compare_metrics);
    const char *previous = NULL;
    VEC_EACH (m, &sorted) {
        const char *family = family_name(&(*m)->key, &mem);
        if (!text_equal(family, previous))
            append_heading(out, family, &(*m)->key);
        append_metric(out, family, *m);
        previous = family;
    }
}
