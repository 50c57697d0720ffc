// A byte of switches, a JSON Schema, a NUL, and a record for it.
#include "fuzz.h"

#include "format/iceberg/schema_json.h"
#include "format/json/json_schema.h"

enum { STRICT = 1, VARIANT = 2 };

status fuzz_one(slice input, arena *mem, error *err) {
    uint8_t switches = fuzz_take_byte(&input);
    json_schema_options options = {switches & STRICT, switches & VARIANT};
    record_schema converted;
    TRY(json_schema_convert(slice_cut(&input, '\0'), &options, mem, &converted, err));

    // A table is made from the schema's JSON, so that must read back.
    const schema *stored;
    json_t *written = doc_keep(mem, schema_to_json(converted.schema));
    INVARIANT(succeeded(schema_from_json(written, mem, &stored, err)));
    shred_options shredding = {&converted.rules, options.strict_aws};
    return fuzz_shred(stored, &shredding, input, false, err);
}
