// A byte of switches, then the body of a put. What the one-pass decoder accepts, the general one
// must read as the same records.
#include "fuzz.h"

#include "api/kinesis/put_scan.h"
#include "base/base64.h"
#include "format/cbor/cbor.h"

enum { CBOR = 1, SINGLE = 2 };

static void check_record(cursor *stored, const json_t *sent) {
    log_record record = log_record_read(stored);
    SCOPED(buffer_release) buffer data = {0};
    INVARIANT(base64_decode(&data, slice_text(doc_text(sent, "Data"))));
    INVARIANT(!stored->failed && slice_equal(record.data, buffer_view(&data)));
    INVARIANT(slice_equal(record.key, slice_text(doc_text(sent, "PartitionKey"))));
}

status fuzz_one(slice input, arena *mem, error *err) {
    uint8_t switches = fuzz_take_byte(&input);
    SCOPED(put_release) stream_put put = {.is_single = switches & SINGLE};
    put_target target = {0};
    if (!put_scan(input, switches & CBOR, &put, &target))
        return OK;

    json_t *tree;
    INVARIANT(
        succeeded((switches & CBOR ? cbor_parse_document : doc_parse)(input, mem, &tree, err)));
    INVARIANT(slice_equal(target.name, slice_text(doc_text(tree, "StreamName"))));
    cursor stored = cursor_over(log_batch_body(&put.append.batch));
    if (put.is_single)
        check_record(&stored, tree);
    const json_t *records = doc_get(tree, "Records");
    for (size_t i = 0; i < json_array_size(records); i++)
        check_record(&stored, json_array_get(records, i));
    INVARIANT(stored.rest.len == 0);
    return OK;
}
