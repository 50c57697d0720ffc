/* mark.h: a writer's note of how far it has come, set both as a table property and in the summary
 * of the snapshot that brought the rows.
 *
 * A rollback moves main and leaves the properties, which would then claim rows that are not there.
 */
#pragma once
#include "format/iceberg/metadata.h"

// Whether main still descends from the commit that gave the property its value. That commit's
// sequence number is higher than `after_sequence`.
bool main_holds_mark(const table_metadata *m, const char *property, int64_t after_sequence);
