#include "cli/report.h"
#include "cli/table_route.h"

static const flag rollback_flags[] = {
    {"to", "SNAPSHOT", "The id of the snapshot to make current"},
    {"redeliver", NULL, "Have the table's channel deliver the records since then again"},
    {"discard", NULL, "Give those records up, and let the channel go on from where it is"},
    {0},
};

static status run_rollback(invocation *in, error *err) {
    const char *target = flag_text(in, "to");
    bool redelivers = flag_is_set(in, "redeliver");
    bool discards = flag_is_set(in, "discard");
    if (!target)
        return fail(err, ST_INVALID, "say which snapshot to roll back to, with --to");
    if (redelivers && discards)
        return fail(err, ST_INVALID, "give --redeliver or --discard, not both");
    json_t *input = doc_keep(&in->mem, json_object());
    doc_set(input, "snapshotId", doc_string(slice_text(target)));
    if (redelivers || discards)
        doc_set_text(input, "records", redelivers ? "redeliver" : "discard");
    json_t *report;
    TRY(table_route_call(in, "rollback", input, &report, err));
    report_line(in, report, "Rolled back to snapshot %s, from %s", target,
                doc_text_or(report, "previousSnapshotId", "none"));
    return OK;
}

const command rollback_command = {
    .name = "rollback",
    .summary = "Make an earlier snapshot of a table the current one",
    .operands = "BUCKET.NAMESPACE.TABLE",
    .min_operands = 1,
    .max_operands = 1,
    .flags = FLAG_TABLES(report_flags, rollback_flags, connection_flags),
    .examples = "calve rollback lake.web.orders --to 8744736658442914487\n"
                "calve rollback lake.web.clicks --to 8744736658442914487 --redeliver\n",
    .run = run_rollback,
};
