#include "base/memory.h"
#include "cli/command.h"
#include "cli/conversion.h"
#include "cli/output_file.h"
#include "cli/record_shape.h"
#include "cli/report.h"
#include "format/json/infer.h"
#include "format/json/json_schema.h"

#include <stdio.h>

enum { MAX_THREADS = 64 };

static const flag convert_flags[] = {
    {"schema", "FILE", "A JSON Schema for the rows; without one, columns are inferred"},
    {"compression", "CODEC", "How to compress the pages", "zstd",
     TEXTS("zstd", "snappy", "gzip", "none")},
    {"threads", "N", "How many row groups to make at once", "1"},
    {"bad-rows", "FILE", "Set bad rows aside in this file; without it, one stops the command"},
    {0},
};

static const codec codec_choices[] = {CODEC_ZSTD, CODEC_SNAPPY, CODEC_GZIP, CODEC_NONE};

// An output replaces whatever is at its path, which must not be something else that was given.
static status check_paths(const invocation *in, error *err) {
    const char *const paths[] = {in->operands.items[1], flag_text(in, "bad-rows"),
                                 in->operands.items[0], flag_text(in, "schema")};
    enum { OUTPUT_COUNT = 2 };
    for (size_t output = 0; output < OUTPUT_COUNT; output++) {
        if (text_equal(paths[output], "-"))
            return fail(err, ST_INVALID, "an output needs a file's name; \"-\" is only for input");
        for (size_t other = output + 1; paths[output] && other < COUNT_OF(paths); other++) {
            if (paths[other] && paths_are_one_file(paths[output], paths[other]))
                return fail(err, ST_INVALID, "writing %s would overwrite %s", paths[output],
                            paths[other]);
        }
    }
    return OK;
}

static status observe_input(row_input *input, inferrer *observer, error *err) {
    json_chunk chunk = {0};
    bool found;
    status result;
    while (succeeded(result = row_input_next(input, &chunk, &found, err)) && found)
        inferrer_add_chunk(observer, &chunk);
    buffer_release(&chunk.text);
    return result;
}

// A Parquet file has one schema, so this reads the whole input before any of it is converted.
static status infer_schema(invocation *in, row_input *input, record_schema *out, error *err) {
    SCOPED(inferrer_close) inferrer *observer = inferrer_open(NULL, NULL);
    TRY(observe_input(input, observer, err));
    inferred_growth growth;
    TRY(inferrer_finish(observer, 0, &in->mem, &growth, err));
    if (!growth.schema && inferrer_first_problem(observer))
        return fail(err, ST_INVALID, "%s has no good row to infer columns from: %s",
                    row_input_name(input), inferrer_first_problem(observer));
    if (!growth.schema)
        return fail(err, ST_INVALID, "%s has no value to infer a column from; give --schema",
                    row_input_name(input));
    *out = (record_schema){growth.schema, growth.rules};
    return row_input_rewind(input, err);
}

static void print_report(invocation *in, int64_t row_count, const conversion_report *report) {
    json_t *result = report_new(in);
    doc_set_int(result, "rows", row_count);
    doc_set_int(result, "badRows", (int64_t)report->bad_row_count);
    report_set_texts(result, "droppedKeys", &report->dropped_keys);
    if (report_as_json(in, result))
        return;
    (void)fprintf(stderr, "Wrote %s to %s\n", format_count(row_count, "row").text,
                  in->operands.items[1]);
    if (report->bad_row_count > 0)
        (void)fprintf(stderr, "Set %s aside in %s\n",
                      format_count((int64_t)report->bad_row_count, "bad row").text,
                      flag_text(in, "bad-rows"));
    // Inference leaves out only keys that never had a value.
    if (report->dropped_keys.len > 0 && flag_text(in, "schema"))
        warn_of_dropped_keys(&report->dropped_keys);
}

static status write_outputs(invocation *in, conversion job, int64_t *row_count,
                            conversion_report *report, error *err) {
    SCOPED(output_file_close) output_file *parquet = NULL;
    SCOPED(output_file_close) output_file *bad_rows = NULL;
    SCOPED(parquet_writer_close) parquet_writer *writer = NULL;
    TRY(output_file_open(in->rt->fs, in->operands.items[1], &parquet, err));
    if (flag_text(in, "bad-rows"))
        TRY(output_file_open(in->rt->fs, flag_text(in, "bad-rows"), &bad_rows, err));
    TRY(parquet_writer_open(job.schema, job.options, output_file_sink(parquet), &writer, err));
    byte_sink bad_row_sink = output_file_sink(bad_rows);
    job.bad_rows = bad_rows ? &bad_row_sink : NULL;
    job.writer = writer;

    TRY(conversion_run(&job, &in->mem, report, err));
    parquet_summary summary;
    TRY(parquet_writer_finish(writer, &in->mem, &summary, err));
    if (bad_rows)
        TRY(output_file_publish(bad_rows, err));
    *row_count = summary.row_count;
    return output_file_publish(parquet, err);
}

static status run_convert(invocation *in, error *err) {
    parquet_write_options options = {.codec = codec_choices[flag_choice(in, "compression")]};
    int64_t thread_count = 1;
    TRY(flag_int(in, "threads", 1, MAX_THREADS, &thread_count, err));
    TRY(check_paths(in, err));

    const char *schema_path = flag_text(in, "schema");
    SCOPED(row_input_close) row_input *input = NULL;
    TRY(row_input_open(in->rt, in->operands.items[0], !schema_path, &input, err));
    record_schema shape;
    TRY(schema_path ? schema_file_load(in, schema_path, &shape, err)
                    : infer_schema(in, input, &shape, err));
    conversion job = {input, shape.schema, in->rt->fs, .options = &options,
                      .thread_count = (size_t)thread_count};
    TRY(shred_plan_compile(shape.schema, &(shred_options){&shape.rules}, &in->mem, &job.plan, err));
    int64_t row_count;
    conversion_report report;
    TRY(write_outputs(in, job, &row_count, &report, err));
    row_input_close(&input);
    print_report(in, row_count, &report);
    return OK;
}

const command convert_command = {
    .name = "convert",
    .summary = "Convert a file of JSON rows to Parquet",
    .operands = "IN OUT.parquet",
    .min_operands = 2,
    .max_operands = 2,
    .flags = FLAG_TABLES(report_flags, convert_flags),
    .examples = "calve convert --schema clicks.schema.json clicks.jsonl clicks.parquet\n"
                "cat events.json.gz | calve convert --bad-rows bad.jsonl - events.parquet\n",
    .run = run_convert,
};
