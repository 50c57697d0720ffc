#include "format/json/chunk_split.h"

#include "format/json/framing.h"
#include "format/json/text.h"

typedef struct {
    size_t row_count;
    size_t offset;
    bool inside_array;
} split;

static split find_split(const json_chunk *chunk, size_t max_rows, size_t max_bytes) {
    split before = {.inside_array = chunk->starts_inside};
    if (chunk->broken && (max_rows == 0 || chunk->text.len > max_bytes))
        return before;
    if (chunk->broken)
        return (split){1, chunk->text.len, chunk->ends_inside};
    framing f = framing_of_chunk(chunk);
    while (framing_next(&f)) {
        framing_take(&f);
        size_t end = (size_t)(f.at - chunk->text.ptr);
        if (before.row_count == max_rows || end > max_bytes)
            return before;
        before = (split){before.row_count + 1, end, f.inside_array};
    }
    return (split){before.row_count, chunk->text.len, chunk->ends_inside};
}

size_t json_chunk_split(json_chunk *chunk, size_t max_rows, size_t max_bytes, json_chunk *head) {
    split at = find_split(chunk, max_rows, max_bytes);
    buffer text = head->text;
    text.len = 0;
    buffer_append(&text, slice_take(buffer_view(&chunk->text), at.offset));
    *head = *chunk;
    head->text = text;
    head->ends_inside = at.inside_array;
    head->newline_count = text_count_newlines(json_terminate(&head->text));

    buffer_consume(&chunk->text, at.offset);
    json_terminate(&chunk->text);
    chunk->starts_inside = at.inside_array;
    chunk->first_line += head->newline_count;
    chunk->newline_count -= head->newline_count;
    return at.row_count;
}
