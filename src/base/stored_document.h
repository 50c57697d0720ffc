/* stored_document.h: JSON that others wrote and that no request's budget covers, such as Iceberg
 * metadata. Dense text makes a tree a hundred times its size, so the tree is reckoned first.
 */
#pragma once
#include "base/document.h"
#include "base/memory.h"

#define STORED_TREE_MAX_BYTES (64 * MIB)

// ST_LIMIT, in words for a user, if trees of this size by doc_tree_bytes may not be made.
MUST_USE status stored_check_tree(size_t tree_bytes, error *err);
MUST_USE status stored_parse(slice text, arena *mem, json_t **out, error *err); // As doc_parse.

// These two cut text up without parsing it. They accept malformed text, for a parser to refuse.

// The start of `text`, as far as its first value goes.
slice stored_first_value(slice text);
// The value of an object's member whose key is spelt without escapes. Empty if there is none.
slice stored_member(slice object, const char *key);
