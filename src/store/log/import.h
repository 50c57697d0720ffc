/* import.h: moving one machine's record logs into a cluster. */
#pragma once
#include "base/runtime.h"
#include "store/object/backing.h"

// Copies the logs with these ids, in place of all that the cluster has, with their positions and
// arrival times. Then it reads each back and compares. Adds their records to *record_count. No
// server may be using the directory.
MUST_USE status shared_logs_import(runtime *rt, const char *local_directory, const int64_t *ids,
                                   size_t id_count, meta_store *meta, backing_store *backing,
                                   uint64_t *record_count, error *err);
