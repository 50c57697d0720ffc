/* xml.h: AWS's XML messages, to and from documents, so that handlers never see XML. */
#pragma once
#include "base/document.h"

#define XML_DECLARATION "<?xml version=\"1.0\" encoding=\"UTF-8\"?>\n"

// Adds the root element to the object `into`. An element with children becomes an object, any other
// its text, and a repeated one an array. Attributes are dropped. Fails with ST_INVALID, of kind
// "MalformedXML", also for a DOCTYPE and for more elements or nesting than any message has.
MUST_USE status xml_parse(slice text, json_t *into, error *err);

// The same, giving the root element's content, held by `mem`. Null unless the root is `root_name`.
json_t *xml_read(slice text, const char *root_name, arena *mem);

// An array, held by `mem`, of the children of that name, however many there are.
json_t *xml_children(const json_t *parent, const char *name, arena *mem);

typedef struct {
    const char *xmlns;     // Of the outermost element; may be null.
    const char *list_item; // "member" wraps each item of an array. Null repeats the array's name.
} xml_style;

// Appends `value` as the element `name`. Names are trusted; text is escaped.
void xml_write(buffer *out, const char *name, const json_t *value, xml_style style);

size_t xml_tree_bytes(slice text); // As doc_tree_bytes.
