#include "table/file_reader.h"

#include "format/iceberg/name_mapping.h"
#include "table/storage.h"

#include <inttypes.h>

// Numbers may differ in width. Only broken metadata gives one column unrelated types.
static bool can_fill(const field *wanted, data_type stored) {
    if (type_holds_bytes(wanted->type.kind) || type_holds_bytes(stored.kind))
        return type_equal(wanted->type, stored);
    return stored.kind != TYPE_UNKNOWN;
}

static status add_partition_constants(const table_metadata *m, const data_file *f, arena *mem,
                                      parquet_read_options *options, error *err) {
    const partition_type *type = NULL;
    TRY_IN(storage_partition_type(m, NULL, f->spec_id, mem, &type, err), err, "%s", f->path);
    parquet_constant *constants = ARENA_ARRAY(mem, parquet_constant, type->spec->field_count);
    for (size_t i = 0; i < type->spec->field_count; i++) {
        const partition_field *by = &type->spec->fields[i];
        const field *wanted = schema_find_id(options->schema, by->source_id);
        if (by->transform.kind == TRANSFORM_IDENTITY && wanted && can_fill(wanted, type->types[i]))
            constants[options->constant_count++] =
                (parquet_constant){by->source_id, f->partition[i]};
    }
    options->constants = constants;
    return OK;
}

status file_reader_open(file_reader *r, const loaded_table *table, const data_file *f,
                        const schema *wanted, error *err) {
    *r = (file_reader){0};
    if (!data_file_has_format(f, "PARQUET"))
        return fail(err, ST_UNSUPPORTED, "%s is in the format %s; Calve reads only Parquet",
                    f->path, f->format);
    if (f->key_metadata.len)
        return fail(err, ST_UNSUPPORTED, "%s is encrypted, which Calve does not support", f->path);

    parquet_read_options options = {
        .schema = wanted,
        .name_mapping = metadata_property(table->metadata, NAME_MAPPING_PROPERTY),
    };
    TRY(add_partition_constants(table->metadata, f, &r->mem, &options, err));
    TRY(storage_open(table, f->path, &r->object, err));
    TRY(parquet_reader_open(r->object->source, &options, &r->parquet, err));
    int64_t row_count = parquet_reader_row_count(r->parquet);
    if (row_count != f->record_count)
        return fail(err, ST_CORRUPT, "%s has %" PRId64 " rows where its manifest says %" PRId64,
                    f->path, row_count, f->record_count);
    return OK;
}

void file_reader_release(file_reader *r) {
    parquet_reader_close(&r->parquet);
    object_reader_close(&r->object);
    arena_release(&r->mem);
}
