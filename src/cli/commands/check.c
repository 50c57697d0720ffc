#include "cli/destination_calls.h"
#include "cli/report.h"

#include <stdio.h>

// The server makes the calls, since it has the secrets and its network is the one that matters.
static status check_stored(invocation *in, const char *name, const char **finding, error *err) {
    json_t *answer;
    TRY(destination_call(in, "POST", name, "/check", NULL, &answer, err));
    *finding = doc_text_or(answer, "finding", "");
    return doc_bool(answer, "works", false) ? OK : fail(err, ST_UNAVAILABLE, "%s", *finding);
}

static status check_given(invocation *in, const char **finding, error *err) {
    json_t *settings = catalog_settings(in);
    doc_set_text(settings, "bucket", flag_text(in, "bucket"));
    remote_defaults defaults;
    TRY(remote_connect(in, settings, &defaults, err));
    return remote_probe(settings, &defaults, &in->mem, finding, err);
}

static status run_check(invocation *in, error *err) {
    bool is_given = names_other_catalog(in) || flag_text(in, "bucket");
    if (is_given == (in->operands.len > 0))
        return fail(err, ST_INVALID,
                    "give either a destination's name, or --table-bucket-arn, --catalog or "
                    "--bucket");
    const char *finding;
    TRY(is_given ? check_given(in, &finding, err)
                 : check_stored(in, in->operands.items[0], &finding, err));
    json_t *result = report_new(in);
    doc_set_text(result, "finding", finding);
    if (!report_as_json(in, result))
        puts(finding);
    return OK;
}

const command check_command = {
    .name = "check",
    .summary = "Test a destination, and say which setting or permission is wrong",
    .operands = "[DESTINATION]",
    .max_operands = 1,
    .flags = FLAG_TABLES(report_flags, catalog_flags, bucket_flags, connection_flags),
    .examples = "calve check cloud\n"
                "calve check --table-bucket-arn arn:aws:s3tables:us-east-1:123456789012:bucket/b\n",
    .run = run_check,
};
