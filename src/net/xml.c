#include "net/xml.h"

#include "base/bytes.h"
#include "base/encoding.h"

#include <expat.h>

enum { MAX_DEPTH = 8, MAX_ELEMENTS = 50000, MAX_BYTES = 4 << 20 };

typedef struct {
    XML_Parser parser;
    json_t *open[MAX_DEPTH + 1]; // The caller's object, then the children so far of each element.
    size_t depth;
    size_t element_count;
    buffer text;
    const char *refusal;
} xml_reader;

static void refuse(xml_reader *r, const char *why) {
    r->refusal = why;
    XML_StopParser(r->parser, XML_FALSE);
}

static void on_start(void *context, const char *name, const char **attributes) {
    (void)name;
    (void)attributes;
    xml_reader *r = context;
    if (r->depth == MAX_DEPTH || ++r->element_count > MAX_ELEMENTS) {
        refuse(r, "it has too many elements, or they nest too deeply");
        return;
    }
    r->open[++r->depth] = json_object();
    r->text.len = 0;
}

static void on_text(void *context, const char *text, int length) {
    buffer_append(&((xml_reader *)context)->text, slice_of(text, (size_t)length));
}

static void add_child(json_t *parent, const char *name, json_t *child) {
    json_t *earlier = json_object_get(parent, name);
    if (!earlier)
        doc_set(parent, name, child);
    else if (json_is_array(earlier))
        doc_append(earlier, child);
    else
        doc_set(parent, name, json_pack("[Oo]", earlier, child));
}

static void on_end(void *context, const char *name) {
    xml_reader *r = context;
    if (r->refusal)
        return;
    json_t *value = r->open[r->depth--];
    if (json_object_size(value) == 0) {
        json_decref(value);
        value = doc_string(buffer_view(&r->text));
    }
    add_child(r->open[r->depth], name, value);
}

static void on_doctype(void *context, const char *name, const char *system_id,
                       const char *public_id, int has_subset) {
    (void)name;
    (void)system_id;
    (void)public_id;
    (void)has_subset;
    refuse(context, "a DOCTYPE is not allowed");
}

static void reader_release(xml_reader *r) {
    while (r->depth)
        json_decref(r->open[r->depth--]);
    buffer_release(&r->text);
    XML_ParserFree(r->parser);
}

size_t xml_tree_bytes(slice text) {
    if (text.len > MAX_BYTES)
        return 0;
    size_t tags = 0;
    size_t attributes = 0; // The parser holds all those of one tag at once.
    for (size_t i = 0; i < text.len; i++) {
        tags += text.ptr[i] == '<';
        attributes += text.ptr[i] == '=';
    }
    return (2 * text.len) + (MIN(tags, 2 * (size_t)MAX_ELEMENTS) * DOC_CONTAINER_BYTES) +
           (attributes * DOC_ITEM_BYTES);
}

status xml_parse(slice text, json_t *into, error *err) {
    if (text.len > MAX_BYTES)
        return fail_as(err, ST_INVALID, "MalformedXML", "The XML is over the limit of 4 MiB.");
    SCOPED(reader_release) xml_reader r = {.parser = XML_ParserCreate(NULL), .open = {into}};
    INVARIANT(r.parser);
    XML_SetUserData(r.parser, &r);
    XML_SetElementHandler(r.parser, on_start, on_end);
    XML_SetCharacterDataHandler(r.parser, on_text);
    XML_SetStartDoctypeDeclHandler(r.parser, on_doctype);
    if (XML_Parse(r.parser, (const char *)text.ptr, (int)text.len, XML_TRUE) == XML_STATUS_OK)
        return OK;
    return fail_as(err, ST_INVALID, "MalformedXML", "The XML is not valid at line %lu: %s.",
                   (unsigned long)XML_GetCurrentLineNumber(r.parser),
                   r.refusal ? r.refusal : XML_ErrorString(XML_GetErrorCode(r.parser)));
}

json_t *xml_read(slice text, const char *root_name, arena *mem) {
    json_t *document = doc_keep(mem, json_object());
    error ignored;
    return succeeded(xml_parse(slice_trim(text), document, &ignored)) ? doc_get(document, root_name)
                                                                      : NULL;
}

json_t *xml_children(const json_t *parent, const char *name, arena *mem) {
    json_t *found = doc_get(parent, name);
    if (json_is_array(found))
        return found;
    json_t *children = doc_keep(mem, json_array());
    if (found)
        doc_append(children, json_incref(found));
    return children;
}

static void write_items(buffer *out, const char *name, const json_t *array, xml_style style) {
    for (size_t i = 0; i < json_array_size(array); i++)
        xml_write(out, name, json_array_get(array, i), style);
}

static void write_content(buffer *out, const json_t *value, xml_style style) {
    const char *key;
    json_t *member;
    if (json_is_object(value)) {
        json_object_foreach ((json_t *)value, key, member)
            xml_write(out, key, member, style);
    } else if (json_is_array(value)) {
        write_items(out, style.list_item, value, style);
    } else if (json_is_string(value)) {
        xml_escape(out, slice_of(json_string_value(value), json_string_length(value)));
    } else {
        doc_write(out, value);
    }
}

void xml_write(buffer *out, const char *name, const json_t *value, xml_style style) {
    if (json_is_array(value) && !style.list_item) {
        write_items(out, name, value, style);
        return;
    }
    if (style.xmlns)
        buffer_format(out, "<%s xmlns=\"%s\">", name, style.xmlns);
    else
        buffer_format(out, "<%s>", name);
    write_content(out, value, (xml_style){.list_item = style.list_item});
    buffer_format(out, "</%s>", name);
}
