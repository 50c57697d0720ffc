/* sqlite.h: the metadata of one machine: a SQLite database in WAL mode, fully synced. */
#pragma once
#include "store/meta/meta.h"

// Makes the database if it is missing. Its directory must exist.
MUST_USE status meta_open_sqlite(const char *path, meta_store **out, error *err);
