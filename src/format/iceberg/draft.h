/* draft.h: metadata while updates are applied to it. Private to metadata_update.h's files.
 *
 * The head and the containers directly inside it are the draft's own. What they hold is shared with
 * the base, which other threads read, so it is replaced and never changed.
 */
#pragma once
#include "format/iceberg/members.h"
#include "format/iceberg/metadata_update.h"

// Schemas, partition specs and sort orders: each is a list with ids, of which one is in force.
typedef enum { LAYOUT_SCHEMA, LAYOUT_SPEC, LAYOUT_ORDER, LAYOUT_COUNT } layout_kind;

typedef struct {
    const table_metadata *base; // Null for a new table.
    arena *mem;                 // The result's.
    arena scratch;
    json_t *head;
    VEC(snapshot) snapshots; // In `scratch`; their text may be the base's.
    bool snapshots_changed;
    int64_t last_added[LAYOUT_COUNT]; // Ids, or -1.
} draft;

typedef struct {
    const char *name;
    status (*apply)(draft *d, const json_t *update, error *err);
} update_action;

// Each ends with {0}.
extern const update_action layout_actions[];
extern const update_action snapshot_actions[];

json_t *draft_array(draft *d, const char *key); // Made if it is absent.
int64_t draft_format_version(const draft *d);

// Checks the schemas, the spec and the order of the finished draft against each other.
MUST_USE status layout_check(const draft *d, const table_metadata *next, error *err);
