// A device that writes its readings straight to an Iceberg table.
//
//     cc readings.c $(pkg-config --cflags --libs calve) -o readings
//     ./readings arn:aws:s3tables:us-east-1:123456789012:bucket/plant plant.readings
//
// Keys come from the AWS chain. To write to a Calve server, first: eval "$(calve env)"
#include <calve.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

static const char *const readings[] = {
    "{\"ts\": \"2026-09-02T10:00:00Z\", \"line\": \"a\", \"temp\": 20}",
    "{\"ts\": \"2026-09-02T10:01:00Z\", \"line\": \"a\", \"temp\": 20.5, \"ok\": true}",
    "{\"ts\": \"just now\", \"line\": \"b\", \"temp\": 19}",
};

static void report(void *context, const char *field, const char *cause, const char *row,
                   size_t row_size) {
    (void)context;
    printf("Skipped %.*s: %s: %s\n", (int)row_size, row, field, cause);
}

// Trying again never doubles a row, even if the commit's answer was lost.
static calve_status commit_patiently(calve_table *table) {
    calve_status result = calve_commit(table);
    for (int tries = 1; tries < 10; tries++) {
        if (result != CALVE_TRY_AGAIN && result != CALVE_UNKNOWN_OUTCOME)
            break;
        sleep(1);
        result = calve_commit(table);
    }
    return result;
}

int main(int argc, char **argv) {
    if (argc != 3) {
        fprintf(stderr, "Usage: %s TABLE_BUCKET_ARN NAMESPACE.TABLE\n", argv[0]);
        return 2;
    }
    const char *options[] = {
        "table-bucket-arn", argv[1], "create", "update", "partition", "day(ts)", NULL,
    };
    calve_table *table;
    calve_status result = calve_open(argv[2], options, &table);
    calve_on_bad_row(table, report, NULL);

    // A real device would commit once a minute or so: each commit makes several files.
    for (size_t i = 0; result == CALVE_OK && i < sizeof readings / sizeof *readings; i++) {
        result = calve_write(table, readings[i], strlen(readings[i]));
        if (result == CALVE_OK)
            result = commit_patiently(table);
    }
    if (result != CALVE_OK)
        fprintf(stderr, "%s\n", calve_error(table));
    calve_close(table);
    return result == CALVE_OK ? 0 : 1;
}
