/* Runs the Parquet reader and writer for the Python tests.
 *
 *   parquet_tool print IN OPTIONS       the rows, as JSON Lines
 *   parquet_tool schema IN OPTIONS      the schema, as Iceberg's JSON
 *   parquet_tool copy IN OPTIONS OUT    rewrites the file, and prints the writer's summary
 *   parquet_tool damage IN OPTIONS      reads many damaged copies, and prints how many failed
 *
 * OPTIONS is a JSON object with the members of the read and write options.
 */
#include "base/memory.h"
#include "format/column/row_json.h"
#include "format/iceberg/schema_json.h"
#include "format/parquet/reader.h"
#include "format/parquet/writer.h"

#include <stdio.h>
#include <stdlib.h>

typedef struct {
    arena mem;
    json_t *settings;
    parquet_read_options read;
    parquet_write_options write;
    byte_source input;
    size_t largest_batch_bytes;
    size_t most_held_bytes;
} job;

static status parse_constants(job *j, error *err) {
    const json_t *listed = doc_get(j->settings, "constants");
    parquet_constant *constants = ARENA_ARRAY(&j->mem, parquet_constant, json_array_size(listed));
    for (size_t i = 0; i < json_array_size(listed); i++) {
        const json_t *item = json_array_get(listed, i);
        constants[i].field_id = (int32_t)doc_int(item, "id", 0);
        data_type type = schema_find_id(j->read.schema, constants[i].field_id)->type;
        TRY(value_from_json(json_object_get(item, "value"), type, &j->mem, &constants[i].value,
                            err));
    }
    j->read.constants = constants;
    j->read.constant_count = json_array_size(listed);
    return OK;
}

static status parse_options(job *j, const char *text, error *err) {
    static const char *const names[] = {"zstd", "snappy", "gzip", "none", NULL};
    static const codec codecs[] = {CODEC_ZSTD, CODEC_SNAPPY, CODEC_GZIP, CODEC_NONE};
    TRY(doc_parse(slice_text(text), &j->mem, &j->settings, err));
    j->read.name_mapping = doc_text(j->settings, "name_mapping");
    j->read.batch_rows = (size_t)doc_int(j->settings, "batch_rows", 0);
    j->read.batch_bytes = (size_t)doc_int(j->settings, "batch_bytes", 0);
    j->read.read_ahead_bytes = (size_t)doc_int(j->settings, "read_ahead_bytes", 0);
    j->write.codec = codecs[text_index(names, doc_text_or(j->settings, "codec", "zstd"))];
    j->write.row_group_bytes = (size_t)doc_int(j->settings, "row_group_bytes", 0);
    j->write.classic_encodings = doc_bool(j->settings, "classic_encodings", false);
    if (doc_get(j->settings, "schema"))
        TRY(schema_from_json(doc_get(j->settings, "schema"), &j->mem, &j->read.schema, err));
    return parse_constants(j, err);
}

static status print_rows(job *j, byte_source from, FILE *to, error *err) {
    SCOPED(parquet_reader_close) parquet_reader *reader = NULL;
    SCOPED(buffer_release) buffer text = {0};
    TRY(parquet_reader_open(from, &j->read, &reader, err));
    for (;;) {
        batch *rows = NULL;
        TRY(parquet_reader_next(reader, &rows, err));
        if (!rows)
            return OK;
        text.len = 0;
        TRY_IN(rows_to_json_lines(rows, rows->row_count, &text, err), err, "%s", from.name);
        if (to)
            (void)fwrite(text.ptr, 1, text.len, to);
    }
}

static status print_schema(job *j, error *err) {
    SCOPED(parquet_reader_close) parquet_reader *reader = NULL;
    TRY(parquet_reader_open(j->input, &j->read, &reader, err));
    puts(doc_dump(&j->mem, doc_keep(&j->mem, schema_to_json(parquet_reader_schema(reader)))));
    return OK;
}

static void print_summary(const job *j, const parquet_summary *summary) {
    SCOPED(buffer_release) buffer out = {0};
    buffer_format(&out, "{\"largest_batch_bytes\":%zu,\"most_held_bytes\":%zu,",
                  j->largest_batch_bytes, j->most_held_bytes);
    buffer_format(&out, "\"rows\":%jd,\"size\":%jd,\"splits\":[", summary->row_count,
                  summary->size_bytes);
    for (size_t i = 0; i < summary->split_count; i++)
        buffer_format(&out, "%s%jd", i ? "," : "", summary->split_offsets[i]);
    buffer_append_text(&out, "],\"leaves\":[");
    for (size_t i = 0; i < summary->leaf_count; i++) {
        const parquet_leaf_metrics *m = &summary->leaves[i];
        buffer_format(&out, "%s{\"size\":%jd,\"values\":%jd,\"nulls\":%jd,\"nans\":%jd,\"min\":",
                      i ? "," : "", m->size_bytes, m->value_count, m->null_count, m->nan_count);
        datum_to_json(m->leaf->type, m->min, &out);
        buffer_append_text(&out, ",\"max\":");
        datum_to_json(m->leaf->type, m->max, &out);
        buffer_append_byte(&out, '}');
    }
    printf("%s]}\n", buffer_text(&out));
}

// With "group_per_batch", each batch becomes a row group by way of an encoder.
static status copy_rows(job *j, parquet_reader *reader, parquet_writer *writer, error *err) {
    SCOPED(parquet_encoder_close) parquet_encoder *encoder = NULL;
    if (doc_bool(j->settings, "group_per_batch", false))
        encoder = parquet_encoder_open(parquet_reader_schema(reader), &j->write);
    for (;;) {
        batch *rows = NULL;
        TRY(parquet_reader_next(reader, &rows, err));
        if (!rows)
            return OK;
        if (encoder)
            parquet_encoder_write(encoder, rows);
        TRY(encoder ? parquet_writer_append(writer, encoder, err)
                    : parquet_writer_write(writer, rows, err));
        j->largest_batch_bytes = MAX(j->largest_batch_bytes, batch_size_bytes(rows));
        j->most_held_bytes = MAX(j->most_held_bytes, parquet_writer_held_bytes(writer));
    }
}

static status copy_file(job *j, const char *path, error *err) {
    SCOPED(parquet_reader_close) parquet_reader *reader = NULL;
    SCOPED(file_close) file *output = NULL;
    SCOPED(parquet_writer_close) parquet_writer *writer = NULL;
    TRY(parquet_reader_open(j->input, &j->read, &reader, err));
    TRY(file_open(&system_filesystem, path, FILE_REPLACE, &output, err));
    file_appender appender = {output};
    TRY(parquet_writer_open(parquet_reader_schema(reader), &j->write, sink_to_file(&appender),
                            &writer, err));
    TRY(copy_rows(j, reader, writer, err));
    parquet_summary summary;
    TRY(parquet_writer_finish(writer, &j->mem, &summary, err));
    print_summary(j, &summary);
    return OK;
}

// Half of the damage goes to the footer, which is small but steers everything.
static void damage(buffer *bytes, unsigned *seed) {
    static const uint8_t extremes[] = {0, 1, 0x7f, 0x80, 0xff};
    static const uint8_t largest_size[] = {0xfe, 0xff, 0xff, 0xff, 0x07}; // In Thrift.
    size_t footer_bytes = load_le32(bytes->ptr + bytes->len - 8) + 8;
    size_t span = rand_r(seed) % 2 ? footer_bytes : bytes->len;
    for (int count = 1 + (rand_r(seed) % 3); count > 0; count--) {
        uint8_t *at = bytes->ptr + bytes->len - 1 - ((size_t)rand_r(seed) % span);
        int how = rand_r(seed) % 4;
        if (how == 0)
            *at = extremes[(size_t)rand_r(seed) % COUNT_OF(extremes)];
        else if (how == 1)
            *at ^= (uint8_t)(1 << rand_r(seed) % 8);
        else if (how == 2)
            *at = (uint8_t)rand_r(seed);
        else
            memcpy(at, largest_size, sizeof largest_size);
    }
}

static status read_damaged_copies(job *j, error *err) {
    SCOPED(buffer_release) buffer original = {0};
    SCOPED(buffer_release) buffer copy = {0};
    TRY(source_read(&j->input, 0, j->input.size_bytes, &original, err));
    unsigned seed = (unsigned)doc_int(j->settings, "seed", 1);
    size_t failures = 0;
    for (int64_t round = doc_int(j->settings, "rounds", 0); round > 0; round--) {
        copy.len = 0;
        buffer_append(&copy, buffer_view(&original));
        damage(&copy, &seed);
        slice bytes = buffer_view(&copy);
        if (succeeded(print_rows(j, source_of_memory("damaged.parquet", &bytes), NULL, err)))
            continue;
        if (!text_starts_with(err->text, "damaged.parquet: "))
            return fail(err, ST_INVALID, "this error does not name the file: %s", err->text);
        failures++;
    }
    printf("%zu\n", failures);
    return OK;
}

static status run(job *j, char **arguments, error *err) {
    SCOPED(file_close) file *input = NULL;
    TRY(file_open(&system_filesystem, arguments[1], FILE_READ, &input, err));
    TRY(source_of_file(input, &j->input, err));
    TRY(parse_options(j, arguments[2], err));
    if (text_equal(arguments[0], "print"))
        return print_rows(j, j->input, stdout, err);
    if (text_equal(arguments[0], "schema"))
        return print_schema(j, err);
    if (text_equal(arguments[0], "copy"))
        return copy_file(j, arguments[3], err);
    return read_damaged_copies(j, err);
}

int main(int argc, char **argv) {
    enum { EXIT_REFUSED = 3 }; // Sanitizers exit with 1.
    INVARIANT(argc >= 4);
    job j = {0};
    error err;
    status result = run(&j, argv + 1, &err);
    arena_release(&j.mem);
    if (failed(result))
        (void)fprintf(stderr, "%s\n", err.text);
    return failed(result) ? EXIT_REFUSED : 0;
}
