/* deleted_rows.h: the positions of one data file's deleted rows, whichever kind of delete hit them.
 *
 * Failure   Errors name the file at fault.
 * Threads   Any.
 */
#pragma once
#include "table/plan.h"

struct roaring_bitmap_s;

// Adds the positions to `into`.
MUST_USE status deleted_rows_find(const loaded_table *table, const scan_task *task,
                                  struct roaring_bitmap_s *into, error *err);
