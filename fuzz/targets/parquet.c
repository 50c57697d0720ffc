// A Parquet file, read in its own schema and printed.
#include "fuzz.h"

#include "format/column/row_json.h"
#include "format/parquet/reader.h"

// A few bytes can hold billions of null rows, so only the first are read.
enum { MAX_BATCHES = 8, BATCH_ROWS = 100 };

status fuzz_one(slice input, arena *mem, error *err) {
    (void)mem;
    SCOPED(parquet_reader_close) parquet_reader *reader = NULL;
    SCOPED(buffer_release) buffer text = {0};
    parquet_read_options options = {.batch_rows = BATCH_ROWS};
    TRY(parquet_reader_open(source_of_memory("input", &input), &options, &reader, err));
    for (int i = 0; i < MAX_BATCHES; i++) {
        batch *rows;
        TRY(parquet_reader_next(reader, &rows, err));
        if (!rows)
            break;
        text.len = 0;
        TRY(rows_to_json_lines(rows, rows->row_count, &text, err));
    }
    return OK;
}
