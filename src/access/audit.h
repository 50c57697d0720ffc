/* audit.h: a file of JSON lines, one for each control call that changes something and each refusal.
 *
 * Failure   A line that cannot be written is reported in the server's log; the call goes on. Lines
 *           are not synced one by one, so power loss may take the last few.
 * Threads   Any.
 */
#pragma once
#include "base/document.h"
#include "base/runtime.h"

typedef struct audit_log audit_log;

// At 64 MiB the file becomes PATH.1, in place of the one before.
MUST_USE status audit_open(runtime *rt, const char *path, audit_log **out, error *err);
void audit_write(audit_log *audit, const json_t *event);
void audit_close(audit_log **audit);
