#include "fuzz.h"

#include "base/utf8.h"
#include "format/column/row_json.h"
#include "format/parquet/reader.h"
#include "format/parquet/writer.h"

enum { PIECE_BYTES = 61 };

static void check_rejection(void *context, const rejection *bad) {
    buffer *payloads = context;
    INVARIANT(bad->detail[0] != '\0' && utf8_is_valid(slice_text(bad->detail)));
    INVARIANT(utf8_is_valid(slice_text(bad->field)));
    payloads->len = 0;
    buffer_append(payloads, bad->raw); // So that the sanitizer sees its bounds.
}

static void feed_file(shredder *s, slice rest, const shred_output *out) {
    SCOPED(json_chunker_close) json_chunker *chunker = json_chunker_open();
    json_chunk chunk = {0};
    for (bool at_end = false; !at_end; rest = slice_drop(rest, PIECE_BYTES)) {
        at_end = rest.len == 0;
        buffer_append(json_chunker_input(chunker), slice_take(rest, PIECE_BYTES));
        while (json_chunker_next(chunker, at_end, &chunk))
            shredder_add_chunk(s, &chunk, out);
    }
    buffer_release(&chunk.text);
}

static status write_parquet(const batch *rows, buffer *out, error *err) {
    SCOPED(arena_release) arena mem = {0};
    SCOPED(parquet_writer_close) parquet_writer *writer = NULL;
    parquet_write_options options = {CODEC_NONE};
    TRY(parquet_writer_open(rows->schema, &options, sink_to_buffer(out), &writer, err));
    TRY(parquet_writer_write(writer, rows, err));
    parquet_summary summary;
    return parquet_writer_finish(writer, &mem, &summary, err);
}

static status print_parquet(slice stored, const schema *s, buffer *out, error *err) {
    SCOPED(parquet_reader_close) parquet_reader *reader = NULL;
    parquet_read_options options = {.schema = s};
    TRY(parquet_reader_open(source_of_memory("rows", &stored), &options, &reader, err));
    for (;;) {
        batch *rows;
        TRY(parquet_reader_next(reader, &rows, err));
        if (!rows)
            return OK;
        TRY(rows_to_json_lines(rows, rows->row_count, out, err));
    }
}

static status check_round_trip(const batch *rows, error *err) {
    SCOPED(buffer_release) buffer before = {0};
    SCOPED(buffer_release) buffer stored = {0};
    SCOPED(buffer_release) buffer after = {0};
    INVARIANT(succeeded(rows_to_json_lines(rows, rows->row_count, &before, err)));
    INVARIANT(utf8_is_valid(buffer_view(&before)));
    TRY(write_parquet(rows, &stored, err));
    INVARIANT(succeeded(print_parquet(buffer_view(&stored), rows->schema, &after, err)));
    INVARIANT(slice_equal(buffer_view(&before), buffer_view(&after)));
    return OK;
}

status fuzz_shred(const schema *s, const shred_options *options, slice text, bool as_file,
                  error *err) {
    SCOPED(arena_release) arena mem = {0};
    const shred_plan *plan;
    TRY(shred_plan_compile(s, options, &mem, &plan, err));
    SCOPED(batch_release) batch rows = {0};
    batch_init(&rows, s);
    SCOPED(shredder_close) shredder *parser = shredder_open(plan);
    SCOPED(buffer_release) buffer payloads = {0};
    shred_output out = {&rows, check_rejection, &payloads};
    if (as_file)
        feed_file(parser, text, &out);
    else
        shredder_add_record(parser, text, &out);
    shredder_flush(parser);
    return rows.row_count ? check_round_trip(&rows, err) : OK;
}
