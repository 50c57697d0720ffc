/* call_audit.h: which calls go into the audit log, and what it says of them. */
#pragma once
#include "api/core/call.h"

// Records the call if it was refused in whole or in part, or is a control call that changes
// something. Only the first use for a call counts. `err` may be null if `result` is OK.
void api_audit(api_call *call, status result, const error *err);
