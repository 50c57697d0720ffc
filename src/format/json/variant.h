/* variant.h: JSON to Parquet's Variant binary encoding, version 1.
 *
 * An integer takes the smallest integer type that holds it. A number with a point becomes a decimal
 * if it has no exponent and fits in 38 digits, and any other number a double.
 */
#pragma once
#include "base/vec.h"
#include "format/column/variant.h"
#include "format/json/scan.h"

// A zeroed encoder is ready. It keeps its memory between values.
typedef struct {
    buffer metadata;
    buffer value;

    buffer key_bytes; // Of keys that had escapes.
    slice_vec keys;
    VEC(variant_slot) slots; // A stack, of the containers being written.
    buffer scratch;
} variant_encoder;

// Replaces e->metadata and e->value. False if a number is too large for a double.
MUST_USE bool variant_encode(variant_encoder *e, json_value value);
void variant_encoder_release(variant_encoder *e);
