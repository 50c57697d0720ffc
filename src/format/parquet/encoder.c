#include "format/parquet/encoder.h"

#include "base/memory.h"
#include "format/parquet/schema_writer.h"

parquet_encoder *parquet_encoder_open(const schema *s, const parquet_write_options *options) {
    parquet_encoder *e = NEW(parquet_encoder);
    e->schema = s;
    e->pages = (page_writer){.codec = options->codec, .packer.level = options->level};
    e->columns = NEW_ARRAY(column_writer, s->leaf_count);
    for (size_t i = 0; i < s->leaf_count; i++)
        if (field_is_stored(s->leaves[i]))
            column_writer_init(&e->columns[e->column_count++], s->leaves[i], &e->pages,
                               options->classic_encodings);
    return e;
}

void parquet_encoder_write(parquet_encoder *e, const batch *rows) {
    INVARIANT(!e->is_sealed && rows->schema->leaf_count == e->schema->leaf_count);
    for (size_t i = 0; i < e->column_count; i++) {
        column_writer *w = &e->columns[i];
        column_writer_write(w, &rows->columns[w->leaf->first_leaf], rows->row_count);
    }
    e->row_count += rows->row_count;
}

size_t parquet_encoder_size_bytes(const parquet_encoder *e) {
    size_t total = 0;
    for (size_t i = 0; i < e->column_count; i++)
        total += column_writer_size_bytes(&e->columns[i]);
    return total;
}

size_t parquet_encoder_held_bytes(const parquet_encoder *e) {
    size_t total = page_writer_held_bytes(&e->pages);
    for (size_t i = 0; i < e->column_count; i++)
        total += column_writer_held_bytes(&e->columns[i]);
    return total;
}

void parquet_encoder_seal(parquet_encoder *e) {
    for (size_t i = 0; i < e->column_count; i++)
        column_writer_seal(&e->columns[i]);
    e->is_sealed = true;
}

void parquet_encoder_restart(parquet_encoder *e) {
    for (size_t i = 0; i < e->column_count; i++)
        column_writer_restart(&e->columns[i]);
    e->row_count = 0;
    e->is_sealed = false;
}

void parquet_encoder_close(parquet_encoder **e) {
    if (!*e)
        return;
    for (size_t i = 0; i < (*e)->column_count; i++)
        column_writer_release(&(*e)->columns[i]);
    page_writer_release(&(*e)->pages);
    memory_free((*e)->columns);
    memory_free(*e);
    *e = NULL;
}
