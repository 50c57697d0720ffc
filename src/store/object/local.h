/* local.h: the objects of one machine: files in a directory, indexed in the metadata.
 *
 * One process at a time may have the directory open. docs/formats/objects.md gives the layout.
 */
#pragma once
#include "base/runtime.h"
#include "store/meta/meta.h"
#include "store/object/object_store.h"

// Makes the directory if it is missing, and finishes or undoes whatever a crash interrupted.
MUST_USE status objects_open_local(runtime *rt, meta_store *meta, const char *directory,
                                   object_store **out, error *err);
