// The columns that a pipeline would infer from a sample of JSON. It reads and stores nothing.
#include "api/admin/admin.h"
#include "api/console/console.h"
#include "api/core/body_memory.h"
#include "base/memory.h"
#include "format/iceberg/schema_json.h"
#include "format/json/infer.h"

#define INFERENCE_MEMORY_BYTES (8 * MIB)

static const shape sample_input[] = {
    {"sample", SHAPE_STRING, .required = true, .min = 1, .max = 256 * KIB, .is_private = true},
    {0},
};

static void observe(inferrer *observer, const char *sample) {
    SCOPED(json_chunker_close) json_chunker *chunker = json_chunker_open();
    buffer_append_text(json_chunker_input(chunker), sample);
    json_chunk chunk = {0};
    while (json_chunker_next(chunker, true, &chunk))
        inferrer_add_chunk(observer, &chunk);
    buffer_release(&chunk.text);
}

static status describe_sample(api_call *call, error *err) {
    SCOPED(reservation_release) reservation memory = {0};
    TRY(api_reserve_memory(call, INFERENCE_MEMORY_BYTES, &memory, err));
    SCOPED(inferrer_close) inferrer *observer = inferrer_open(NULL, NULL);
    observe(observer, doc_text(call->input, "sample"));
    inferred_growth growth;
    TRY(inferrer_finish(observer, 0, call->mem, &growth, err));
    if (growth.schema)
        doc_set(call->output, "schema", schema_to_json(growth.schema));
    const char *problem = inferrer_first_problem(observer);
    if (problem)
        doc_set(call->output, "problem", admin_string(slice_text(problem)));
    return OK;
}

const api_operation console_sample_operations[] = {
    {"DescribeSample", .method = "POST", .path = "/_calve/v1/sample", .input = sample_input,
     .run = describe_sample},
    {0},
};
