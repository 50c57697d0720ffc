/* output_file.h: a file that a command writes for its user, which appears whole or not at all.
 *
 * It is written under a temporary name beside its path, and has the mode that the umask gives. A
 * device or a pipe, such as /dev/null, is written in place.
 */
#pragma once
#include "base/stream_io.h"

typedef struct output_file output_file;

MUST_USE status output_file_open(const filesystem *fs, const char *path, output_file **out,
                                 error *err);
byte_sink output_file_sink(output_file *f);
MUST_USE status output_file_publish(output_file *f, error *err); // Durably.
void output_file_close(output_file **f); // Removes it, unless it was published. Accepts a null one.

bool paths_are_one_file(const char *a, const char *b);
