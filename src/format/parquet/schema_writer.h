/* schema_writer.h: an Iceberg schema as a Parquet footer describes it (Iceberg's Appendix A). */
#pragma once
#include "format/parquet/format.h"
#include "format/parquet/thrift.h"

// Files leave out fields of the type `unknown`, unless what holds one would be left with nothing.
bool field_is_stored(const field *f);

MUST_USE status field_check_storable(const field *f, error *err);
void schema_put_elements(thrift_writer *t, int id, const schema *s);
void schema_put_path(thrift_writer *t, int id, const field *leaf);
