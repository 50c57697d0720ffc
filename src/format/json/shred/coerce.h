/* coerce.h: one JSON value as a value of a primitive column. Private to this folder. */
#pragma once
#include "format/json/scan.h"
#include "format/json/shred/node.h"

typedef struct {
    buffer text;
    buffer bytes;
} coercer;

// Returns null, or why the value is refused, in words that follow it: "is out of range".
// The value is not null. *out borrows from it or from the coercer.
const char *coerce(coercer *c, const node *leaf, json_value value, datum *out);

// The same for a map's key, which is a string whatever the column's type.
const char *coerce_key(coercer *c, const node *leaf, json_value key, datum *out);

void coercer_release(coercer *c);
