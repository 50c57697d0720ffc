/* confined_store.h: a view of an object store that reaches only what lies under one location.
 *
 * Manifests and metadata are written by users and may name any file. Whoever reads or cleans up a
 * table with the server's own rights goes through this, and gets ST_DENIED for anything outside.
 */
#pragma once
#include "store/object/object_store.h"

// `root` is s3://BUCKET or s3://BUCKET/PREFIX. The result lives in `mem`, and needs no closing.
object_store *objects_confine(object_store *whole, const char *root, arena *mem);
