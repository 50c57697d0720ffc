/* bad_row_log.h: the bad rows of a load, added to a file before the commit that passes over them.
 *
 * Promise   No bad row is lost. After a crash, those of an uncommitted chunk may be there twice.
 */
#pragma once
#include "table/loader.h"

typedef struct bad_row_log bad_row_log;

// The file is made if need be, and added to. With a null path, a bad row is an error.
MUST_USE status bad_row_log_open(const runtime *rt, const char *path, bad_row_log **out,
                                 error *err);
bad_row_handler bad_row_log_handler(bad_row_log *log);
void bad_row_log_keep(bad_row_log *log);   // Call it after each commit.
void bad_row_log_close(bad_row_log **log); // Clears *log and accepts a null one.
