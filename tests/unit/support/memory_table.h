/* memory_table.h: one table in memory, behind the Catalog and Objects interfaces, with faults. */
#pragma once
#include "base/map.h"
#include "table/commit.h"
#include "table/scan.h"

typedef enum {
    FAULT_NONE,
    FAULT_LOSE_REPLY,   // The commit happens, and its answer is lost.
    FAULT_LOSE_REQUEST, // The commit never arrives.
    FAULT_DELAY,        // It gets no answer, and arrives just before the next one.
} commit_fault;

typedef struct memory_table memory_table;
struct memory_table {
    catalog_client catalog;
    runtime rt;
    arena mem;
    loaded_table now;

    commit_fault next_fault;
    void (*after_fault)(memory_table *t); // May be null.
    bool loads_fail;
    int commit_count;

    object_store store;
    map objects;          // Buffers, by key.
    size_t written_bytes; // Of all objects so far.
    table_change delayed;
};

#define MEMORY_TABLE_NAME ((table_name){"db", "events"})

// `definition` is a CreateTableRequest, with ' for ".
memory_table *memory_table_open(const char *definition);
void memory_table_close(memory_table **t);

json_t *json_of(const char *text, arena *mem);                  // With ' for ".
void memory_table_update(memory_table *t, const char *updates); // The same.
buffer *memory_table_object(memory_table *t, const char *location);

// Writes JSON Lines, with ' for ", as data files in the table's current schema.
data_file_vec memory_table_write(memory_table *t, const char *lines);
MUST_USE status memory_table_commit(memory_table *t, const loaded_table *base,
                                    const commit_request *request, error *err);
void memory_table_append(memory_table *t, const char *lines);

// The rows as JSON Lines, with ' for ".
MUST_USE status memory_table_scan(memory_table *t, const scan_options *options, const char **lines,
                                  error *err);
const char *memory_table_rows(memory_table *t);
