#include "net/xml_tree.h"

#include <expat.h>
#include <limits.h>

enum { MAX_DEPTH = 32 };

typedef struct {
    XML_Parser parser;
    arena *mem;
    buffer text;
    xml_element *open[MAX_DEPTH + 1]; // open[0] stands for the document.
    xml_element *last_child[MAX_DEPTH + 1];
    size_t depth;
    bool has_stopped;
} tree_builder;

static void stop(tree_builder *b) {
    b->has_stopped = true;
    XML_StopParser(b->parser, XML_FALSE);
}

static void on_start(void *builder, const char *name, const char **attributes) {
    (void)attributes;
    tree_builder *b = builder;
    if (b->depth == MAX_DEPTH) {
        stop(b);
        return;
    }
    const char *colon = strchr(name, ':');
    xml_element *element = ARENA_NEW(b->mem, xml_element);
    element->name = arena_copy_text(b->mem, colon ? colon + 1 : name);
    if (b->last_child[b->depth])
        b->last_child[b->depth]->next_sibling = element;
    else
        b->open[b->depth]->first_child = element;
    b->last_child[b->depth++] = element;
    b->open[b->depth] = element;
    b->last_child[b->depth] = NULL;
    b->text.len = 0;
}

static void on_end(void *builder, const char *name) {
    (void)name;
    tree_builder *b = builder;
    if (b->has_stopped)
        return;
    xml_element *element = b->open[b->depth--];
    element->text = element->first_child ? "" : arena_text(b->mem, buffer_view(&b->text));
}

static void on_text(void *builder, const char *text, int length) {
    buffer_append(&((tree_builder *)builder)->text, slice_of(text, (size_t)length));
}

static void on_doctype(void *builder, const char *name, const char *system_id,
                       const char *public_id, int has_subset) {
    (void)name;
    (void)system_id;
    (void)public_id;
    (void)has_subset;
    stop(builder);
}

status xml_tree_parse(slice text, arena *mem, const xml_element **root, error *err) {
    if (text.len > INT_MAX)
        return fail(err, ST_INVALID, "the XML document is too long");
    xml_element document = {0};
    tree_builder b = {.parser = XML_ParserCreate(NULL), .mem = mem, .open = {&document}};
    INVARIANT(b.parser);
    XML_SetUserData(b.parser, &b);
    XML_SetElementHandler(b.parser, on_start, on_end);
    XML_SetCharacterDataHandler(b.parser, on_text);
    XML_SetStartDoctypeDeclHandler(b.parser, on_doctype);
    status result = OK;
    if (XML_Parse(b.parser, (const char *)text.ptr, (int)text.len, XML_TRUE) != XML_STATUS_OK)
        result = fail(err, ST_INVALID, "malformed XML at line %lu: %s",
                      XML_GetCurrentLineNumber(b.parser),
                      b.has_stopped ? "it has a DOCTYPE, or is nested too deeply"
                                    : XML_ErrorString(XML_GetErrorCode(b.parser)));
    XML_ParserFree(b.parser);
    buffer_release(&b.text);
    *root = document.first_child;
    return result;
}

const xml_element *xml_child(const xml_element *parent, const char *name) {
    const xml_element *child = parent ? parent->first_child : NULL;
    while (child && !text_equal(child->name, name))
        child = child->next_sibling;
    return child;
}

const char *xml_child_text(const xml_element *parent, const char *name) {
    const xml_element *child = xml_child(parent, name);
    return child ? child->text : NULL;
}
