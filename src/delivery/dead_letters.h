/* dead_letters.h: the rows that a round could not deliver, as lines of JSON in its outbox. */
#pragma once
#include "delivery/round.h"
#include "format/json/shredder.h"

// For part or all of r->record. A failure to write it goes to r->trouble.
void dead_letters_add(delivery_round *r, fault_type type, const rejection *bad);

// Keeps a line of an earlier object as it is.
MUST_USE status dead_letters_carry(delivery_round *r, fault_type type, slice line,
                                   int64_t arrival_ms, error *err);

MUST_USE status dead_letters_stage(delivery_round *r, error *err); // Names them in r->end.
void dead_letters_close(delivery_round *r); // Leaves the round ready for another pass.

object_name dead_letter_object(const channel *c, const char *key);

// Whether the key is of an object of this channel's, or of an earlier one's with the same name.
bool dead_letter_key_parse(const channel *c, const char *key, fault_type *type);
