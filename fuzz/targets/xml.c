// An XML message, which is read; and the same bytes as text, which must stay one element's text.
#include "fuzz.h"

#include "net/xml.h"

status fuzz_one(slice input, arena *mem, error *err) {
    SCOPED(buffer_release) buffer written = {0};
    xml_write(&written, "Key", doc_keep(mem, doc_string(input)), (xml_style){0});
    INVARIANT(slice_find_byte(slice_drop(buffer_view(&written), 1), '<') + 1 ==
                  written.len - strlen("</Key>") ||
              input.len == 0);
    return xml_parse(input, doc_keep(mem, json_object()), err);
}
