/* local_audit.h: reading and copying a directory of local objects from outside the server. */
#pragma once
#include "base/file_pins.h"
#include "store/object/local.h"

// A store for reading only. It recovers nothing, so another process may have the directory open.
object_store *objects_view_local(runtime *rt, meta_store *meta, const char *directory);

// A copy is made in two steps, so that writers are held up only for the second, which is short.
// Objects arrive staged; opening the copy with its metadata puts them in place.

// Copies those that `destination` lacks, passing over any that change meanwhile.
MUST_USE status local_objects_copy(object_store *view, const char *destination, error *err);
// Pins those that it still lacks. The caller holds a write on the metadata, so that none changes.
MUST_USE status local_objects_pin(object_store *view, const char *destination, file_pins *pins,
                                  error *err);
