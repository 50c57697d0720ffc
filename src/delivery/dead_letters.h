/* dead_letters.h: the rows that a round could not deliver, as lines of JSON in its outbox. */
#pragma once
#include "delivery/round.h"
#include "format/json/shredder.h"

// For part or all of r->record. A failure to write it goes to r->trouble.
void dead_letters_add(delivery_round *r, fault_type type, const rejection *bad);

MUST_USE status dead_letters_stage(delivery_round *r, error *err); // Names them in r->end.
void dead_letters_close(delivery_round *r);
