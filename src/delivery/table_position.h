/* table_position.h: channels' positions in a table's metadata. See docs/formats/channels.md. */
#pragma once
#include "delivery/delivery.h"
#include "delivery/position.h"
#include "format/iceberg/metadata.h"
#include "stream/source.h"

// The key in the table's properties and in snapshots' summaries.
const char *position_property(const char *channel_id, arena *mem);
bool is_position_property(const char *key);

// Whether main still has the rows that `at`, the value of the property, speaks of.
bool main_holds_position(const table_metadata *m, const char *property, const position *at);

// Expiry takes away the snapshots that show a rollback. So it sets these properties, which are
// added to `sealed`, in the same commit.
void positions_seal_undone(const table_metadata *m, arena *mem, json_t *sealed);

// Where the last channel from this source left the table, which must have been deleted since.
// `m` is null if there is no table. ST_INVALID if there is no such place: of kind "NothingToResume"
// if there never was.
MUST_USE status position_left_behind(const delivery_dependencies *uses, const table_metadata *m,
                                     channel_source *source, bool passes_gaps, arena *mem,
                                     const json_t **place, error *err);

// Another node's channel may have delivered more, and been deleted, between the choice of that
// place and the storing of `c`. ST_INVALID if so.
MUST_USE status check_resumes_at_last(const delivery_dependencies *uses, const channel *c,
                                      const table_metadata *m, arena *mem, error *err);
