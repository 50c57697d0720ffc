/* data_file.h: what a manifest says about one data file or delete file.
 *
 * Threads   Any number of readers.
 */
#pragma once
#include "base/vec.h"
#include "format/column/schema.h"

#define NOT_GIVEN INT64_C(-1)

// Ids that the specification reserves.
enum {
    FIELD_ID_DELETED_PATH = 2147483546,
    FIELD_ID_DELETED_POSITION = 2147483545,
    FIELD_ID_ROW_ID = 2147483540,
    FIELD_ID_LAST_UPDATED_SEQUENCE = 2147483539,
};

typedef enum { CONTENT_DATA, CONTENT_POSITION_DELETES, CONTENT_EQUALITY_DELETES } file_content;

typedef enum {
    METRIC_COLUMN_SIZES,
    METRIC_VALUE_COUNTS,
    METRIC_NULL_COUNTS,
    METRIC_NAN_COUNTS,
    METRIC_LOWER_BOUNDS,
    METRIC_UPPER_BOUNDS,
    METRIC_KIND_COUNT,
} metric_kind;

// Counts or bounds by field id. They stay Avro-encoded, which is a fifth of the size.
typedef struct {
    size_t count;
    slice pairs;
} metric_map;

typedef VEC(int64_t) number_vec;

typedef struct {
    file_content content;
    const char *path;
    const char *format; // "PARQUET", "PUFFIN"; other writers' may be in lower case.
    int32_t spec_id;
    const datum *partition; // One for each field of the spec.
    int64_t record_count;
    int64_t size_bytes;
    metric_map metrics[METRIC_KIND_COUNT];
    slice key_metadata;
    number_vec split_offsets;
    number_vec equality_ids;
    const char *referenced_path; // The only data file that these deletes apply to, or null.

    // These may be NOT_GIVEN.
    int64_t sort_order_id;
    int64_t first_row_id;   // V3.
    int64_t content_offset; // V3: where a deletion vector lies in its Puffin file.
    int64_t content_size_bytes;
} data_file;

typedef VEC(data_file) data_file_vec;

data_file data_file_blank(void); // Zeroed, with NOT_GIVEN where that is allowed.
bool data_file_has_format(const data_file *f, const char *format);
bool data_file_is_vector(const data_file *f);

// Adds counts that came from files, which are never negative. The sum stops at INT64_MAX.
static inline int64_t amount_add(int64_t a, int64_t b) {
    return b > INT64_MAX - a ? INT64_MAX : a + b;
}

static inline bool metric_is_bound(metric_kind kind) {
    return kind == METRIC_LOWER_BOUNDS || kind == METRIC_UPPER_BOUNDS;
}

// False if the file has no such bound. It is in the form of single_value.h, and borrowed.
MUST_USE bool data_file_bound(const data_file *f, metric_kind kind, int32_t field_id, slice *out);

// NOT_GIVEN if the file has no such count.
int64_t data_file_count(const data_file *f, metric_kind kind, int32_t field_id);

// Gathers the metrics of one file. A zeroed builder is ready, and finishing leaves it so.
typedef struct {
    buffer pairs[METRIC_KIND_COUNT];
    size_t counts[METRIC_KIND_COUNT];
} metrics_builder;

void metrics_add_count(metrics_builder *b, metric_kind kind, int32_t field_id, int64_t count);
void metrics_add_bound(metrics_builder *b, metric_kind kind, int32_t field_id, slice bound);
void metrics_finish(metrics_builder *b, arena *mem, data_file *into);
