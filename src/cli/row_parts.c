#include "cli/row_parts.h"

#include "base/compress.h"
#include "base/memory.h"
#include "format/json/framing.h"

// A part becomes a row group, which should be large. But the threads should finish together, and
// nothing goes on beside the writing and syncing of their last parts.
#define MIN_RANGE_BYTES (8 * MIB)
#define MAX_RANGE_BYTES (64 * MIB)
#define HELD_PART_BYTES (32 * MIB)

struct row_parts {
    mutex lock;
    row_input *input;
    uint64_t taken_count;
    bool has_ended;

    file *source; // Null unless the parts are ranges.
    uint64_t size_bytes;
    uint64_t range_bytes;
    uint64_t offset;
    buffer window;
};

static status read_window(row_parts *parts, uint64_t offset, error *err) {
    parts->window.len = 0;
    size_t count = MIN(ROW_READ_BYTES, parts->size_bytes - offset);
    return file_read(parts->source, offset, count, &parts->window, err);
}

static status plan_ranges(row_parts *parts, size_t thread_count, error *err) {
    TRY(file_size(parts->source, &parts->size_bytes, err));
    TRY(read_window(parts, 0, err));
    slice start = json_terminate(&parts->window);
    if (codec_sniff(start) != CODEC_NONE || !framing_is_lines(start))
        file_close(&parts->source);
    uint64_t rounds = (parts->size_bytes / (thread_count * MAX_RANGE_BYTES)) + 1;
    parts->range_bytes = MAX(parts->size_bytes / (rounds * thread_count), MIN_RANGE_BYTES);
    return OK;
}

status row_parts_open(const filesystem *fs, row_input *input, size_t thread_count, row_parts **out,
                      error *err) {
    SCOPED(row_parts_close) row_parts *parts = NEW(row_parts);
    parts->input = input;
    if (row_input_path(input)) {
        TRY(file_open(fs, row_input_path(input), FILE_READ, &parts->source, err));
        TRY(plan_ranges(parts, thread_count, err));
    }
    *out = parts;
    parts = NULL;
    return OK;
}

static status take_range(row_parts *parts, row_part *part, error *err) {
    uint64_t end = parts->offset + parts->range_bytes;
    size_t line_start = 0;
    while (end < parts->size_bytes && line_start == 0) {
        TRY(read_window(parts, end, err));
        line_start = json_find_line_between_objects(buffer_view(&parts->window));
        end += line_start ? line_start : parts->window.len;
    }
    part->source = parts->source;
    part->offset = parts->offset;
    part->end = MIN(end, parts->size_bytes);
    json_chunker_close(&part->chunker);
    part->chunker = json_chunker_open_lines();
    parts->offset = part->end;
    parts->has_ended = part->end == parts->size_bytes;
    return OK;
}

// A pipe gives short chunks, in buffers made for long ones.
static void trim_memory(buffer *text) {
    if (text->len >= text->cap / 4)
        return;
    SCOPED(buffer_release) buffer roomy = buffer_move(text);
    buffer_append(text, buffer_view(&roomy));
    json_terminate(text);
}

static status take_chunks(row_parts *parts, row_part *part, error *err) {
    part->next_chunk = 0;
    part->chunk_count = 0;
    for (size_t held_bytes = 0; held_bytes < HELD_PART_BYTES; part->chunk_count++) {
        if (part->chunk_count == part->chunks.len)
            VEC_PUSH(&part->chunks, (json_chunk){0});
        json_chunk *chunk = &part->chunks.items[part->chunk_count];
        bool found;
        TRY(row_input_next(parts->input, chunk, &found, err));
        parts->has_ended = !found;
        if (!found)
            break;
        trim_memory(&chunk->text);
        held_bytes += chunk->text.len + sizeof *chunk;
    }
    return OK;
}

bool row_parts_take(row_parts *parts, row_part *out) {
    LOCK_SCOPE(&parts->lock);
    if (parts->has_ended)
        return false;
    out->number = parts->taken_count++;
    uint64_t offset = parts->offset;
    out->result = (parts->source ? take_range : take_chunks)(parts, out, &out->err);
    parts->has_ended |= failed(out->result);
    row_input_count_read(parts->input, parts->offset - offset);
    return true;
}

void row_parts_close(row_parts **parts) {
    if (!*parts)
        return;
    file_close(&(*parts)->source);
    buffer_release(&(*parts)->window);
    memory_free(*parts);
    *parts = NULL;
}

static status next_in_range(row_part *part, json_chunk *chunk, bool *found, error *err) {
    for (;;) {
        size_t count = MIN(ROW_READ_BYTES, part->end - part->offset);
        *found = json_chunker_next(part->chunker, count == 0, chunk);
        if (*found || count == 0)
            return OK;
        TRY(file_read(part->source, part->offset, count, json_chunker_input(part->chunker), err));
        part->offset += count;
    }
}

status row_part_next(row_part *part, json_chunk *chunk, bool *found, error *err) {
    if (failed(part->result)) {
        *err = part->err;
        return part->result;
    }
    if (part->source)
        return next_in_range(part, chunk, found, err);
    *found = part->next_chunk < part->chunk_count;
    if (*found) {
        json_chunk spent = *chunk;
        *chunk = part->chunks.items[part->next_chunk];
        part->chunks.items[part->next_chunk++] = spent;
    }
    return OK;
}

void row_part_release(row_part *part) {
    json_chunker_close(&part->chunker);
    VEC_EACH (chunk, &part->chunks)
        buffer_release(&chunk->text);
    vec_release(&part->chunks);
}
