#include "cli/data_directory.h"
#include "cli/report.h"

#include <stdio.h>

static const flag env_flags[] = {
    {"region", "REGION", "The region to work in", "us-east-1"},
    {0},
};

// Single quotes keep any value from the shell.
static void print_export(const char *name, const char *value) {
    printf("export %s='", name);
    for (; *value; value++) {
        if (*value == '\'')
            fputs("'\\''", stdout);
        else
            putchar(*value);
    }
    puts("'");
}

static status run_env(invocation *in, error *err) {
    const char *directory = flag_text(in, "data");
    const char *endpoint;
    access_keys root;
    TRY(data_directory_endpoint(in->rt->fs, directory, &in->mem, &endpoint, err));
    TRY(data_directory_root_keys(in->rt->fs, directory, false, &in->mem, &root, err));
    json_t *variables = report_new(in);
    doc_set_text(variables, "AWS_ENDPOINT_URL", endpoint);
    doc_set_text(variables, "AWS_ACCESS_KEY_ID", root.access_key_id);
    doc_set_text(variables, "AWS_SECRET_ACCESS_KEY", root.secret_access_key);
    doc_set_text(variables, "AWS_REGION", flag_text(in, "region"));
    doc_set_text(variables, "AWS_DEFAULT_REGION", flag_text(in, "region"));
    if (report_as_json(in, variables))
        return OK;
    const char *name;
    json_t *value;
    json_object_foreach (variables, name, value)
        print_export(name, json_string_value(value));
    return OK;
}

const command env_command = {
    .name = "env",
    .summary = "Print the endpoint and the root keys as shell exports",
    .flags = FLAG_TABLES(report_flags, data_directory_flags, env_flags),
    .examples = "eval \"$(calve env)\"",
    .run = run_env,
};
