/* validate.h: whether bytes are JSON, without building anything. */
#pragma once
#include "base/slice.h"

enum { JSON_MAX_DEPTH = 128 };

// One or more JSON values of any type, in valid UTF-8, with any white space around them.
// With `strict_aws`, exactly one, with no BOM and no bare NaN or Infinity. ST_INVALID says what is
// wrong and at which byte. The text need not be padded.
MUST_USE status json_validate(slice text, bool strict_aws, error *err);
// The same without a copy, for a text that json_terminate gave.
MUST_USE status json_validate_terminated(slice text, bool strict_aws, error *err);
