/* reader.h: reads one row into a tree's columns. Private to this folder.
 *
 * There are two readers. The fast one checks the grammar as it goes, handles the usual spelling of
 * the usual types, and passes any other value to the careful one. When it meets a fault or a
 * repeated key, it gives up. The row is then dropped, scanned, and read again by the careful one,
 * which knows every rule and says what is wrong.
 */
#pragma once
#include "format/json/shred/coerce.h"
#include "format/json/shredder.h"
#include "format/json/variant.h"

typedef struct {
    reject_cause cause;
    const char *field;
    buffer detail;
} row_fault;

typedef struct {
    tree tree;
    const shred_plan *plan;
    coercer coercer;
    variant_encoder variant;
    buffer scratch;
    uint64_t row_serial;   // Changes with each attempt at a row.
    node_vec unknown_keys; // Of the row in hand.
    size_t entry_count;    // In its lists and maps.
    bool has_extra;        // One of them has a value.
    bool wants_growth;
    row_fault fault;
} reader;

// Adds the slot for an element of a list or map. False if the row has too many.
static inline bool add_element_slot(reader *r, node *n, uint8_t rep_level, size_t *slot) {
    *slot = scope_add_slot(n->inner, rep_level);
    r->entry_count += n->field->leaf_count;
    return r->entry_count <= ROW_MAX_ENTRIES;
}

// Each reads the object at `at` as the row in `slot`, and returns its end, or null to give up.
typedef const uint8_t *fast_reader(reader *r, const uint8_t *at, size_t slot);
fast_reader fast_read_scalar, fast_read_avx2, fast_read_neon;

// These return false after setting r->fault.
MUST_USE bool careful_read(reader *r, node *n, json_value value, size_t slot);
MUST_USE bool careful_fill_absent(reader *r, node *n, size_t slot);

// Fills the struct's members that the given visit did not see.
MUST_USE bool careful_fill_unseen(reader *r, node *parent, uint64_t visit, size_t slot);

// Whether any two of the last `count` values of a map's key column are the same.
bool has_repeated_keys(reader *r, const node *keys, size_t count);

// Writes the row's unknown keys to the tree's extra column.
void put_extra(reader *r, json_value row, size_t slot);
