/* sqlite.h: the metadata of one machine: a SQLite database in WAL mode, fully synced. */
#pragma once
#include "base/findings.h"
#include "store/meta/meta.h"

// Makes the database if it is missing. Its directory must exist.
MUST_USE status meta_open_sqlite(const char *path, meta_store **out, error *err);

// The rest is for tools that work beside a server, or in its absence.

// Opens a database that must exist, and makes no tables.
MUST_USE status meta_join_sqlite(const char *path, meta_store **out, error *err);

// Checks every page, index and foreign key.
MUST_USE status meta_check_sqlite(meta_store *store, findings *found, error *err);

// A read whose moment is now, where that of meta_begin_read is its first query.
MUST_USE status meta_begin_snapshot_sqlite(meta_store *store, meta_txn **out, error *err);
// Writes what the read sees to a new database, durably.
MUST_USE status meta_copy_sqlite(meta_txn *snapshot, const char *path, error *err);
