/* file_schema.h: a file's schema in Iceberg's terms, whichever way it spells its lists and maps.
 *
 * The rules for older spellings are in Parquet's LogicalTypes.md, under "Backward-compatibility".
 */
#pragma once
#include "format/parquet/footer_reader.h"

enum { FILE_MAX_DEPTH = 100 }; // And so no level is higher.

typedef struct file_field file_field;
struct file_field {
    const char *name;
    bool has_id;
    int32_t id;
    data_type type;
    // The file's own levels: the definition level at which this field is at least null, the one at
    // which it is not null, and the number of lists and maps above it.
    uint8_t slot_level;
    uint8_t def_level;
    uint8_t rep_level;
    file_field *children; // A variant's are the fields of its group.
    size_t child_count;
    const schema_element *element; // For leaves.
    size_t first_column;           // Its leaves' places in each row group.
    size_t column_count;
};

typedef struct {
    file_field root;
    bool has_ids; // On any field.
} file_schema;

MUST_USE status file_schema_build(const parquet_footer *footer, arena *mem, file_schema *out,
                                  error *err);

// Keeps the file's ids if every field has its own, and else numbers the fields afresh.
MUST_USE status file_schema_to_iceberg(const file_schema *from, arena *mem, const schema **out,
                                       error *err);

const file_field *file_field_child(const file_field *parent, const char *name); // May be null.
const file_field *file_field_first_leaf(const file_field *f);
