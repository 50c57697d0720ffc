/* summary.h: counts what a commit adds and removes, and turns that into its snapshot's summary.
 *
 * Threads   One at a time.
 */
#pragma once
#include "base/map.h"
#include "format/iceberg/data_file.h"
#include "format/iceberg/partition.h"

typedef enum {
    TALLY_DATA_FILES,
    TALLY_RECORDS,
    TALLY_BYTES,
    TALLY_DELETE_FILES,
    TALLY_POSITION_DELETES,
    TALLY_EQUALITY_DELETES,
    TALLY_KIND_COUNT,
} tally_kind;

// A zeroed tally is ready.
typedef struct {
    int64_t added[TALLY_KIND_COUNT];
    int64_t removed[TALLY_KIND_COUNT];
    map partitions;
} tally;

void tally_added(tally *t, const partition_type *type, const data_file *f);
void tally_removed(tally *t, const partition_type *type, const data_file *f);

// Sets the counts in `summary`. `before` is the parent's summary, or null if none of the parent's
// files remain. A total that the parent lacks, or plainly had wrong, is left out.
void tally_summarise(const tally *t, const json_t *before, json_t *summary);
void tally_release(tally *t);
