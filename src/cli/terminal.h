/* terminal.h: keeps users' text from commanding a terminal.
 *
 * Records, keys, column names and a peer's errors all end up printed, and an escape sequence in
 * any of them could rewrite the screen or the clipboard.
 */
#pragma once
#include "base/arena.h"

// From now on, control characters other than the newline and the tab are written as \u001b is,
// which leaves JSON valid: on stderr always, and on stdout if it is a terminal. Data for a pipe or
// a file is never changed. Call it first, before there are threads.
void terminal_guard(void);

// The text with every control character escaped, for a report's line or cell, wherever that goes.
const char *one_line(arena *mem, const char *text);
