/* local_audit.h: checking and copying a directory of local logs from outside the server. */
#pragma once
#include "base/file_pins.h"
#include "base/findings.h"

// Reads every batch of every log, changing nothing. A torn tail is no problem: recovery trims it.
// Adds the records that it read to *record_count. No server may be using the directory.
MUST_USE status local_logs_check(const filesystem *fs, const char *directory, findings *found,
                                 uint64_t *record_count, error *err);

// Pins every log's segments, for the same names under `destination`. A server may be running; the
// copy is then as a crash at this moment would leave it.
MUST_USE status local_logs_pin(const filesystem *fs, const char *directory, const char *destination,
                               file_pins *pins, error *err);
