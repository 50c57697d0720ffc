/* calve.h: writes JSON rows to an Apache Iceberg table, in any REST catalog or in AWS S3 Tables.
 *
 *     const char *options[] = {"table-bucket-arn", arn, "create", "update", NULL};
 *     calve_table *table;
 *     if (calve_open("plant.readings", options, &table) != CALVE_OK ||
 *         calve_write(table, json, strlen(json)) != CALVE_OK || calve_commit(table) != CALVE_OK)
 *         fprintf(stderr, "%s\n", calve_error(table));
 *     calve_close(table);
 *
 * Build with `pkg-config --cflags --libs calve`.
 *
 * Threads   One at a time for each table. Calls block; the library starts no lasting thread.
 * Memory    Arguments are copied. Rows wait in memory, and past 16 MiB in $TMPDIR. An exhausted
 *           heap ends the process.
 */
#ifndef CALVE_H
#define CALVE_H

#include <stddef.h>

#ifdef __cplusplus
extern "C" {
#endif

#define CALVE_API __attribute__((visibility("default")))

typedef struct calve_table calve_table;

typedef enum {
    CALVE_OK = 0,
    CALVE_INVALID = 1,   /* An option or a call is wrong. */
    CALVE_BAD_ROW = 2,   /* See calve_on_bad_row. */
    CALVE_NOT_FOUND = 3, /* The table, with create off, or its warehouse. */
    CALVE_DENIED = 4,    /* The keys are wrong, or lack a permission. */
    CALVE_TRY_AGAIN = 5, /* The catalog or the store is away or busy. Nothing was committed. */
    CALVE_UNKNOWN_OUTCOME = 6, /* Commit again, before writing more. That doubles nothing. */
    CALVE_FAILED = 7
} calve_status;

/* `name` is NAMESPACE.TABLE. `options` holds names and values in turn, and then a null:
 *
 *   The catalog   "table-bucket-arn", or "catalog" and "warehouse", and the other settings of
 *                 `calve write`, without their dashes. With no keys, the AWS chain is used.
 *   "create"      "off", "create" (the default) or "update".
 *   "schema"      The text of a JSON Schema. Without one, columns are inferred.
 *   "partition"   For a new table: "day(ts)". It may be repeated.
 *   "property"    "KEY=VALUE". It may be repeated.
 *
 * *table is always set, for calve_error, and must always be closed. */
CALVE_API calve_status calve_open(const char *name, const char *const *options,
                                  calve_table **table);

/* Holds whole rows for the next commit: an object, several, or an array of them. After a failure
 * none of them is held. */
CALVE_API calve_status calve_write(calve_table *table, const char *json, size_t size);

/* Adds the rows held to the table, all or none. After a failure they are still held. */
CALVE_API calve_status calve_commit(calve_table *table);

/* Forgets the rows held. */
CALVE_API void calve_discard(calve_table *table);

/* `field` is empty if the cause is not one field. All of it lasts only for the call. */
typedef void calve_bad_row_handler(void *context, const char *field, const char *cause,
                                   const char *row, size_t row_size);

/* By default a row that does not fit the table fails its commit with CALVE_BAD_ROW. With a handler
 * the good rows are committed, and it is then called once for each bad one. It must not call this
 * library. A null handler restores the default. */
CALVE_API void calve_on_bad_row(calve_table *table, calve_bad_row_handler *handler, void *context);

/* Why the last call failed, in words; else empty. It lasts until the next call. */
CALVE_API const char *calve_error(const calve_table *table);

/* Commits nothing. Accepts null. */
CALVE_API void calve_close(calve_table *table);

CALVE_API const char *calve_version(void);

#ifdef __cplusplus
}
#endif

#endif
