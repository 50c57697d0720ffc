/* position.h: how far a channel has come. docs/formats/channels.md has the stored form. */
#pragma once
#include "base/document.h"
#include "base/vec.h"

// A staged object that a commit has named, and that is to be published under `key`. With no id, it
// is an object of dead letters that the commit has replayed, and that is to be removed.
typedef struct {
    const char *id; // A UUID, or null.
    const char *key;
    int64_t dead_letters; // How many it holds; 0 for an object of records.
} outbox_entry;

typedef VEC(outbox_entry) outbox_entries;

typedef struct {
    const json_t *place; // In the source: see stream/source.h.
    outbox_entries outbox;
    int64_t committed_ms; // 0 at the channel's start.
    // For a table: the snapshot that stored this position has a higher sequence number.
    int64_t after_sequence;
    bool is_undone; // For a table: expiry has found that it was rolled back past this position.
} position;

const char *position_encode(const position *p, arena *mem);
// ST_CORRUPT, or ST_UNSUPPORTED for a later version.
MUST_USE status position_decode(const char *text, arena *mem, position *out, error *err);
