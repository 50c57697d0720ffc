/* unshred.h: puts shredded variants back together (Parquet's VariantShredding.md).
 *
 * A shredded value is a group of "value", in the variant encoding, and "typed_value": a primitive,
 * a list of such groups, or a struct of them. An object may be split between the two.
 */
#pragma once
#include "format/parquet/file_schema.h"

// ST_INVALID unless the variant's group has that shape.
MUST_USE status unshred_check(const file_field *group, error *err);

// `parts` are the group's leaves, in the file's own levels and natural types, and `metadata` holds
// the same rows. Fills `to`, which is empty, with an entry for each of `metadata`'s.
MUST_USE status unshred_variants(const file_field *group, const column *parts,
                                 const column *metadata, column *to, error *err);
