/* framing.h: finds the rows of a terminated text: objects on lines, back to back, or in arrays.
 *
 *     while (framing_next(&f)) {
 *         framed_row row = framing_take(&f);
 *         ...
 *     }
 *
 * A caller that reads the row at f.at by itself sets f.at to its end instead of taking it.
 */
#pragma once
#include "format/json/chunker.h"
#include "format/json/scan.h"

typedef enum { FORM_UNDECIDED, FORM_LINES, FORM_OTHER } text_form;

typedef struct {
    slice text;
    const uint8_t *at;
    text_form form;       // Decided at the first break, if not before.
    bool inside_array;    // Of rows.
    bool ends_inside;     // The text may end there.
    const uint8_t *gap;   // Where the space before the row in hand starts.
    const uint8_t *start; // The row in hand, or the bracket before it if it is an array's first.
    const char *problem;  // With the framing itself, at `at`.
} framing;

typedef struct {
    slice raw;
    json_value value;    // Of any kind. Meaningful if there is no problem.
    const char *problem; // Null if the row is well formed, its UTF-8 aside.
    const uint8_t *problem_at;
    bool is_broken; // Its end was not found: `raw` is the rest of the line or text.
} framed_row;

framing framing_of_text(slice text);
framing framing_of_chunk(const json_chunk *chunk);
bool framing_next_slowly(framing *f);

// Moves to the next row, good or bad. False at the end of the text.
static inline bool framing_next(framing *f) {
    const uint8_t *at = f->at + (*f->at == '\n');
    if (*at != '{' || f->inside_array)
        return framing_next_slowly(f);
    f->at = at;
    f->start = at;
    return true;
}

framed_row framing_take(framing *f);

// Whether a text that starts so is JSON Lines: its first value is on one line, or is broken while
// some later line is a whole object.
bool framing_is_lines(slice text);
