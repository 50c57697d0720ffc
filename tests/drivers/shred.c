/* shred: runs the shredder as a channel does, for tests/support/shredding.py.
 *
 * Usage: shred JOB.json OUT.parquet
 *
 * The job gives a JSON Schema as text ("jsonSchema"), an Iceberg schema ("schema") or neither;
 * switches ("strict", "variant", "evolving"); "required" paths; the "inferred" property; and either
 * "records" or a "file" to feed in pieces of "pieceBytes", all in base64. The rows go to the
 * Parquet file, and everything else to standard output as JSON.
 */
#include "base/base64.h"
#include "base/memory.h"
#include "format/iceberg/schema_json.h"
#include "format/json/infer.h"
#include "format/json/json_schema.h"
#include "format/json/shredder.h"
#include "format/parquet/writer.h"

#include <stdio.h>

typedef struct {
    arena mem;
    json_t *job;
    json_t *report;
    const schema *schema;
    field_rules rules;
    batch rows;
    parquet_writer *writer;
    size_t record_index;
    int64_t drain_count;
} run;

static slice decode(run *r, const json_t *text) {
    buffer bytes = {0};
    INVARIANT(base64_decode(&bytes, slice_text(json_string_value(text))));
    return arena_adopt(&r->mem, &bytes);
}

static void note_rejection(void *context, const rejection *bad) {
    static const char *const causes[] = {"missing", "malformed", "payload", "not an object"};
    run *r = context;
    SCOPED(buffer_release) buffer raw = {0};
    base64_encode(&raw, bad->raw);
    json_t *entry = doc_append_object(doc_get(r->report, "rejections"));
    doc_set_int(entry, "record", (int64_t)r->record_index);
    doc_set_int(entry, "row", (int64_t)bad->row_index);
    doc_set_int(entry, "line", (int64_t)bad->line);
    doc_set_text(entry, "cause", causes[bad->cause]);
    doc_set_text(entry, "field", bad->field);
    doc_set(entry, "detail", json_string(bad->detail)); // Sets nothing unless it is UTF-8.
    doc_set_text(entry, "raw", buffer_text(&raw));
}

static void note_unknown_key(void *context, slice path, uint64_t count) {
    json_t *before = json_object_getn(context, (const char *)path.ptr, path.len);
    json_object_setn_new(context, (const char *)path.ptr, path.len,
                         json_integer(json_integer_value(before) + (json_int_t)count));
}

static void write_rows(void *context) {
    run *r = context;
    error err;
    INVARIANT(succeeded(parquet_writer_write(r->writer, &r->rows, &err)));
    batch_clear(&r->rows);
    r->drain_count++;
}

static status load_schema(run *r, error *err) {
    if (doc_get(r->job, "schema")) {
        TRY(schema_from_json(doc_get(r->job, "schema"), &r->mem, &r->schema, err));
        inferred_fields_from_property(r->schema, doc_text(r->job, "inferred"), &r->mem, &r->rules);
    }
    if (!doc_get(r->job, "jsonSchema"))
        return OK;
    json_schema_options options = {doc_bool(r->job, "strict", false),
                                   doc_bool(r->job, "variant", false)};
    size_t i;
    json_t *path;
    json_array_foreach (doc_get(r->job, "required"), i, path)
        VEC_PUSH_IN(&r->mem, &options.required_paths, json_string_value(path));
    record_schema converted;
    TRY(json_schema_convert(slice_text(doc_text(r->job, "jsonSchema")), &options, &r->mem,
                            &converted, err));
    r->schema = converted.schema;
    r->rules = converted.rules;
    return OK;
}

static void feed_records(run *r, shredder *s, const shred_output *out) {
    json_t *record;
    json_array_foreach (doc_get(r->job, "records"), r->record_index, record) {
        shredder_add_record(s, decode(r, record), out);
        if (r->record_index % 37 == 5) // So that rows are also added to a batch that has some.
            shredder_flush(s);
    }
    shredder_flush(s);
}

static void feed_file(run *r, shredder *s, const shred_output *out) {
    SCOPED(json_chunker_close) json_chunker *chunker = json_chunker_open();
    json_chunk chunk = {0};
    slice rest = decode(r, doc_get(r->job, "file"));
    size_t piece_bytes = (size_t)doc_int(r->job, "pieceBytes", 1);
    for (bool at_end = false; !at_end; rest = slice_drop(rest, piece_bytes)) {
        at_end = rest.len == 0;
        buffer_append(json_chunker_input(chunker), slice_take(rest, piece_bytes));
        while (json_chunker_next(chunker, at_end, &chunk))
            shredder_add_chunk(s, &chunk, out);
    }
    buffer_release(&chunk.text);
}

static status shred(run *r, buffer *parquet, bool *wants_growth, error *err) {
    shred_options options = {&r->rules, doc_bool(r->job, "strict", false),
                             doc_bool(r->job, "evolving", false)};
    const shred_plan *plan;
    TRY(shred_plan_compile(r->schema, &options, &r->mem, &plan, err));
    parquet->len = 0;
    parquet_write_options format = {CODEC_ZSTD};
    TRY(parquet_writer_open(r->schema, &format, sink_to_buffer(parquet), &r->writer, err));
    SCOPED(shredder_close) shredder *s = shredder_open(plan);
    batch_init(&r->rows, r->schema);
    doc_set_array(r->report, "rejections");

    shred_output out = {&r->rows, note_rejection, r, write_rows};
    (doc_get(r->job, "file") ? feed_file : feed_records)(r, s, &out);
    doc_set_int(r->report, "drains", r->drain_count);
    write_rows(r);
    shredder_take_unknown_keys(s, note_unknown_key, doc_set_object(r->report, "unknown"));
    *wants_growth = shredder_take_growth(s);

    parquet_summary summary;
    status result = parquet_writer_finish(r->writer, &r->mem, &summary, err);
    parquet_writer_close(&r->writer);
    batch_release(&r->rows);
    return result;
}

static status grow(run *r, error *err) {
    SCOPED(inferrer_close) inferrer *observer = inferrer_open(r->schema, &r->rules);
    size_t i;
    json_t *record;
    json_array_foreach (doc_get(r->job, "records"), i, record)
        inferrer_add_record(observer, decode(r, record));
    inferred_growth growth;
    TRY(inferrer_finish(observer, 0, &r->mem, &growth, err));
    r->schema = growth.schema ? growth.schema : r->schema;
    r->rules = growth.rules;
    VEC_EACH (id, &growth.to_widen) {
        const char *path = schema_find_id(r->schema, *id)->path;
        doc_append(doc_get(r->report, "widen"), json_string(path));
    }
    return r->schema ? OK : fail(err, ST_INVALID, "there is nothing to infer a column from");
}

static status run_job(run *r, const char *job_path, const char *parquet_path, error *err) {
    SCOPED(buffer_release) buffer bytes = {0};
    TRY(fs_read_file(&system_filesystem, job_path, GIB, &bytes, err));
    TRY(doc_parse(buffer_view(&bytes), &r->mem, &r->job, err));
    TRY(load_schema(r, err));
    doc_set_array(r->report, "widen");
    bool wants_growth = !r->schema;
    if (r->schema)
        TRY(shred(r, &bytes, &wants_growth, err));
    doc_set_bool(r->report, "inferenceRan", wants_growth);
    if (wants_growth) {
        TRY(grow(r, err));
        TRY(shred(r, &bytes, &wants_growth, err));
    }
    doc_set(r->report, "schema", schema_to_json(r->schema));
    doc_set_text(r->report, "inferred", inferred_fields_to_property(r->schema, &r->rules, &r->mem));
    return fs_write_file(&system_filesystem, parquet_path, buffer_view(&bytes), err);
}

int main(int argc, char **argv) {
    INVARIANT(argc == 3);
    run r = {0};
    r.report = doc_keep(&r.mem, json_object());
    error err;
    if (failed(run_job(&r, argv[1], argv[2], &err)))
        doc_set_text(r.report, "error", err.text);
    puts(doc_dump(&r.mem, r.report));
    arena_release(&r.mem);
    return 0;
}
