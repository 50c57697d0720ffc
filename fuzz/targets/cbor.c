// A CBOR document. What is read must be written as CBOR that reads the same.
#include "fuzz.h"

#include "format/cbor/cbor.h"

status fuzz_one(slice input, arena *mem, error *err) {
    json_t *document;
    TRY(cbor_parse_document(input, mem, &document, err));
    SCOPED(buffer_release) buffer written = {0};
    cbor_write_document(&written, document);
    json_t *again;
    INVARIANT(succeeded(cbor_parse_document(buffer_view(&written), mem, &again, err)));
    INVARIANT(json_equal(document, again));
    return OK;
}
