/* base64.h: RFC 4648's standard alphabet, with vector code where the processor has it. */
#pragma once
#include "base/buffer.h"

void base64_encode(buffer *out, slice bytes); // Appends, with padding.

// Appends. Padding is optional. False, and nothing is appended, for any other character.
MUST_USE bool base64_decode(buffer *out, slice text);
