/* import.h: bringing one machine's objects into a cluster's store, each under its entry's path.
 *
 * Promise   Every blob has been read back and compared. One that an earlier attempt brought is not
 *           sent again.
 */
#pragma once
#include "store/object/backing.h"

typedef struct {
    meta_store *index; // The source's.
    // The source, for reading. Null if its blobs are those of `backing`: then they are only found.
    object_store *objects;
    meta_store *target;
    backing_store *backing;                      // The target's, with no rows of objects yet.
    void (*note)(void *context, uint64_t bytes); // After each object, on any thread.
    void *context;
} object_import;

MUST_USE status objects_import(const object_import *job, error *err);
