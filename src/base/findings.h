/* findings.h: where a check of stored data reports, so that it can go on past each fault. */
#pragma once
#include "base/status.h"

typedef struct {
    void (*report)(void *context, const char *problem);
    void *context;
    uint64_t problem_count;
} findings;

// Reports `result` if it is a failure. Returns whether it was sound.
static inline bool findings_note(findings *found, status result, const error *err) {
    if (succeeded(result))
        return true;
    found->problem_count++;
    found->report(found->context, err->text);
    return false;
}
