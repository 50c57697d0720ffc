// A chunk of a shared log. First comes its row: the log's end before it, the gap to its first
// position and its span (u32 each), and its arrival (i64). Then come its bytes.
#include "fuzz.h"

#include "store/log/chunk.h"

enum { CHUNK_HEADER_BYTES = 12, SALT = 7 };

static log_chunk take_row(cursor *input) {
    log_chunk chunk = {.salt = SALT, .object = {"log/fuzzed"}};
    chunk.previous_end = cursor_le32(input);
    chunk.first_position = chunk.previous_end + cursor_le32(input);
    chunk.end = chunk.first_position + cursor_le32(input);
    chunk.arrival_ms = (int64_t)cursor_le64(input);
    chunk.size_bytes = input->rest.len;
    return chunk;
}

static status read_all(const log_chunk *chunk, slice bytes, uint32_t shard, error *err) {
    SCOPED(log_run_release) log_run run = {0};
    log_query query = {shard, LOG_NO_END, .max_records = 3, .max_bytes = 200};
    log_cursor at = {chunk->previous_end};
    uint64_t least_allowed = chunk->first_position;
    do {
        log_reading reading = reading_start(at, &query, &run);
        TRY(reading_finish(&reading, chunk_read(chunk, bytes, &reading, err), &at));
        VEC_EACH (record, &run.records) {
            INVARIANT(record->position >= least_allowed && record->position < chunk->end);
            INVARIANT(record->key.ptr + record->key.len <= run.bytes.ptr + run.bytes.len);
            least_allowed = record->position + 1;
        }
    } while (run.records.len > 0);
    INVARIANT(at.position == chunk->end);
    return OK;
}

status fuzz_one(slice input, arena *mem, error *err) {
    cursor c = cursor_over(input);
    log_chunk chunk = take_row(&c);
    SCOPED(buffer_release) buffer mended = {0};
    buffer_append(&mended, c.rest);
    fuzz_mend_batches(&mended, CHUNK_HEADER_BYTES, chunk.salt, 0);
    slice bytes = arena_copy(mem, buffer_view(&mended)); // So that the sanitizer sees its bounds.
    TRY(read_all(&chunk, bytes, LOG_ALL_SHARDS, err));
    return read_all(&chunk, bytes, 1, err);
}
