#include "cli/destination_calls.h"
#include "cli/report.h"
#include "cli/source_flags.h"

#include <stdio.h>

static const flag destination_flags[] = {
    {"remote-endpoint", "URL", "The address of a table bucket or a bucket that is not AWS's"},
    {0},
};

static json_t *given_settings(invocation *in) {
    json_t *settings = catalog_settings(in);
    doc_set_text(settings, "bucket", flag_text(in, "bucket"));
    doc_set_text(settings, "endpoint", flag_text(in, "remote-endpoint"));
    return settings;
}

static void print_destination(const invocation *in, const json_t *destination) {
    if (report_as_json(in, destination))
        return;
    printf("%s", doc_text_or(destination, "name", ""));
    const char *name;
    json_t *value;
    json_object_foreach (doc_get(destination, "settings"), name, value)
        printf(" %s=%s", name, json_string_value(value) ?: "");
    const json_t *secrets = doc_get(destination, "storedSecrets");
    for (size_t i = 0; i < json_array_size(secrets); i++)
        printf(" %s=(stored)", json_string_value(json_array_get(secrets, i)) ?: "");
    printf("\n");
}

static status list(invocation *in, error *err) {
    const char *name = in->operands.len > 1 ? in->operands.items[1] : NULL;
    json_t *answer;
    TRY(destination_call(in, "GET", name, "", NULL, &answer, err));
    if (name)
        print_destination(in, answer);
    const json_t *all = doc_get(answer, "destinations");
    for (size_t i = 0; i < json_array_size(all); i++)
        print_destination(in, json_array_get(all, i));
    return OK;
}

static status store(invocation *in, const char *method, error *err) {
    json_t *input = doc_keep(&in->mem, json_object());
    json_t *settings = given_settings(in);
    if (text_equal(method, "PATCH"))
        TRY(add_kafka_settings(in, settings, err));
    doc_set(input, "settings", json_incref(settings));
    json_t *answer;
    TRY(destination_call(in, method, in->operands.items[1], "", input, &answer, err));
    print_destination(in, answer);
    return OK;
}

static status add(invocation *in, error *err) {
    return store(in, "POST", err);
}

static status edit(invocation *in, error *err) {
    return store(in, "PATCH", err);
}

static status remove_destination(invocation *in, error *err) {
    return destination_call(in, "DELETE", in->operands.items[1], "", NULL, NULL, err);
}

static const verb verbs[] = {
    {"add", "Store a destination", "NAME", 1, 1,
     FLAG_TABLES(catalog_flags, bucket_flags, destination_flags), add},
    {"edit", "Change its settings; an empty value removes one", "NAME", 1, 1,
     FLAG_TABLES(catalog_flags, bucket_flags, destination_flags, kafka_flags), edit},
    {"list", "Show one or all, without their secrets", "[NAME]", 0, 1, NULL, list},
    {"remove", "Forget a destination", "NAME", 1, 1, NULL, remove_destination},
    {0},
};

const command destination_command = {
    .name = "destination",
    .summary = "Store the remote catalogs and buckets that channels deliver to",
    .flags = FLAG_TABLES(report_flags, connection_flags),
    .examples = "export CALVE_SECRET_ACCESS_KEY=...\n"
                "calve destination add cloud --table-bucket-arn ARN --access-key-id AKIA...\n"
                "calve destination add archive --bucket logs --region eu-west-1\n"
                "calve destination edit lakehouse --warehouse gold --oauth-scope ''\n",
    .verbs = verbs,
};
