/* backed.h: objects whose bytes are blobs in an S3-compatible store, indexed in the metadata.
 *
 * Promise   Any number of nodes may share them. A reader keeps its version, whoever replaces or
 *           deletes it, as long as it reads at least every half hour.
 * Memory    A writer holds its bytes in a scratch file. A reader reads ahead only with request
 *           memory that is to spare.
 */
#pragma once
#include "store/object/backing.h"

#define OBJECTS_FOLDER "objects/" // An entry's blob is this and then its path.

// Changes nothing. The index exists (index_migrate), and `backing` outlives the store.
object_store *objects_open_backed(runtime *rt, meta_store *meta, backing_store *backing);
