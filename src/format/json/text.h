/* text.h: passes over a whole text, with vector instructions. The text must be padded. */
#pragma once
#include "base/slice.h"

bool text_is_utf8(slice text);
size_t text_count_newlines(slice text);
