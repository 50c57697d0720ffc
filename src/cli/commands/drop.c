#include "cli/report.h"
#include "cli/table_connection.h"

#include <stdio.h>

static status run_drop(invocation *in, error *err) {
    const char *operand = in->operands.items[0];
    catalog_client *client;
    table_name name;
    TRY(table_connect(in, operand, &client, &name, err));
    TRY_IN(client_drop_table(client, name, true, err), err, "%s", operand);
    json_t *result = report_new(in);
    doc_set_text(result, "dropped", operand);
    if (!report_as_json(in, result))
        (void)fprintf(stderr, "Dropped %s\n", operand);
    return OK;
}

const command drop_command = {
    .name = "drop",
    .summary = "Drop a table, and ask its catalog to purge its files",
    .operands = "BUCKET.NAMESPACE.TABLE",
    .min_operands = 1,
    .max_operands = 1,
    .flags = FLAG_TABLES(report_flags, connection_flags, catalog_flags),
    .examples = "calve drop lake.web.clicks\n"
                "calve drop web.clicks --catalog http://localhost:8181\n",
    .run = run_drop,
};
