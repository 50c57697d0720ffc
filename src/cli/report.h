/* report.h: how a command tells its result: as text for people, or with --json for programs.
 *
 * The JSON is one object on standard output, or one to a line for a list.
 */
#pragma once
#include "base/document.h"
#include "cli/command.h"

extern const flag report_flags[]; // --json

json_t *report_new(invocation *in); // An empty object that lasts as long as the invocation.
void report_set_texts(json_t *result, const char *key, const text_vec *texts);

// Prints the result and returns true if --json was given. Otherwise the text is for the caller.
bool report_as_json(const invocation *in, const json_t *result);

// Prints the result, or else a line of text.
void report_line(const invocation *in, const json_t *result, const char *format, ...)
    PRINTF_LIKE(3);

// Text in aligned columns. A zeroed one with `mem` and `alignments` set is ready.
typedef struct {
    arena *mem;
    const char *alignments; // A letter for each column: l or r.
    text_vec cells;
} text_table;

// Fills the next cell, row by row. Control characters are escaped.
void table_add(text_table *table, const char *format, ...) PRINTF_LIKE(2);
void table_add_headings(text_table *table, const char *const *headings); // They end with null.
void table_print(const text_table *table);

typedef struct {
    char text[48];
} amount_text;

amount_text format_count(int64_t count, const char *noun); // "1 row", "2 rows"
amount_text format_bytes(double bytes);                    // "1.5 MiB"
amount_text format_duration(int64_t ms);                   // "2.5 s", "12 min", "3.0 days"
amount_text format_number(double n, int digits); // "1,234.50", with `digits` after the point.
