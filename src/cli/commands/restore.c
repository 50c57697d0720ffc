#include "cli/report.h"
#include "cli/table_route.h"

#include <inttypes.h>

static const flag restore_flags[] = {{"dry-run", NULL, "Only count the files"}, {0}};

static status run_restore(invocation *in, error *err) {
    bool is_dry_run = flag_is_set(in, "dry-run");
    json_t *input = doc_keep(&in->mem, json_pack("{sb}", "dryRun", is_dry_run));
    json_t *report;
    TRY(table_route_call(in, "restore", input, &report, err));
    report_line(in, report, "Files %s: %" PRId64, is_dry_run ? "to restore" : "restored",
                doc_int(report, "filesRestored", 0));
    return OK;
}

const command restore_command = {
    .name = "restore",
    .summary = "Bring a table's noncurrent files back into its warehouse",
    .operands = "BUCKET.NAMESPACE.TABLE",
    .min_operands = 1,
    .max_operands = 1,
    .flags = FLAG_TABLES(report_flags, restore_flags, connection_flags),
    .examples = "calve restore lake.web.clicks\n",
    .run = run_restore,
};
