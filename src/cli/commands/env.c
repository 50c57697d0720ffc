#include "cli/data_directory.h"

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
    print_export("AWS_ENDPOINT_URL", endpoint);
    print_export("AWS_ACCESS_KEY_ID", root.access_key_id);
    print_export("AWS_SECRET_ACCESS_KEY", root.secret_access_key);
    print_export("AWS_REGION", flag_text(in, "region"));
    print_export("AWS_DEFAULT_REGION", flag_text(in, "region"));
    return OK;
}

const command env_command = {
    .name = "env",
    .summary = "Print the endpoint and the root keys as shell exports",
    .flags = FLAG_TABLES(data_directory_flags, env_flags),
    .examples = "eval \"$(calve env)\"",
    .run = run_env,
};
