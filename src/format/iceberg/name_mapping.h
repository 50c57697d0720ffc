/* name_mapping.h: the table property by which files without field ids are matched to columns.
 *
 * Once a table has a mapping, a column that the mapping omits reads as null in every such file. So
 * whoever adds a column must add it to the mapping in the same commit.
 */
#pragma once
#include "format/column/schema.h"

#define NAME_MAPPING_PROPERTY "schema.name-mapping.default"

// The mapping with each field of the schema under its present name. Earlier names and dropped
// fields are kept, except that a name belongs to the field that now has it. ST_INVALID if `mapping`
// is not a JSON array.
MUST_USE status name_mapping_extend(const char *mapping, const schema *s, arena *mem,
                                    const char **out, error *err);
