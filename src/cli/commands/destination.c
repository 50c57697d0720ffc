#include "cli/destination_calls.h"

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

static void print_destination(const json_t *destination) {
    printf("%s", doc_text_or(destination, "name", ""));
    for (const char *const *name = remote_setting_names; *name; name++) {
        const char *value = doc_text(doc_get(destination, "settings"), *name);
        if (value)
            printf(" %s=%s", *name, value);
    }
    const json_t *secrets = doc_get(destination, "storedSecrets");
    for (size_t i = 0; i < json_array_size(secrets); i++)
        printf(" %s=(stored)", json_string_value(json_array_get(secrets, i)) ?: "");
    printf("\n");
}

static status list(invocation *in, const char *name, error *err) {
    json_t *answer;
    TRY(destination_call(in, "GET", name, "", NULL, &answer, err));
    if (name)
        print_destination(answer);
    const json_t *all = doc_get(answer, "destinations");
    for (size_t i = 0; i < json_array_size(all); i++)
        print_destination(json_array_get(all, i));
    return OK;
}

static status store(invocation *in, const char *method, const char *name, error *err) {
    json_t *input = doc_keep(&in->mem, json_object());
    doc_set(input, "settings", json_incref(given_settings(in)));
    json_t *answer;
    TRY(destination_call(in, method, name, "", input, &answer, err));
    print_destination(answer);
    return OK;
}

static status run_destination(invocation *in, error *err) {
    const char *verb = in->operands.items[0];
    const char *name = in->operands.len > 1 ? in->operands.items[1] : NULL;
    if (text_equal(verb, "list"))
        return list(in, name, err);
    if (name && text_equal(verb, "add"))
        return store(in, "POST", name, err);
    if (name && text_equal(verb, "edit"))
        return store(in, "PATCH", name, err);
    if (name && text_equal(verb, "remove"))
        return destination_call(in, "DELETE", name, "", NULL, NULL, err);
    return fail(err, ST_INVALID, "expected add NAME, edit NAME, list or remove NAME");
}

const command destination_command = {
    .name = "destination",
    .summary = "Store the remote catalogs and buckets that channels deliver to",
    .operands = "add NAME | edit NAME | list | remove NAME",
    .min_operands = 1,
    .max_operands = 2,
    .flags = FLAG_TABLES(catalog_flags, bucket_flags, destination_flags, connection_flags),
    .examples = "export CALVE_SECRET_ACCESS_KEY=...\n"
                "calve destination add cloud --table-bucket-arn ARN --access-key-id AKIA...\n"
                "calve destination add archive --bucket logs --region eu-west-1\n"
                "calve destination edit lakehouse --warehouse gold --oauth-scope ''\n",
    .run = run_destination,
};
