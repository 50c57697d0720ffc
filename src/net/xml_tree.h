/* xml_tree.h: the small XML documents of AWS's protocols, as a tree of elements.
 *
 * Failure   ST_INVALID for malformed text, a DOCTYPE, or nesting deeper than 32.
 * Memory    All is in the arena given. Attributes and namespaces are dropped.
 */
#pragma once
#include "base/arena.h"

typedef struct xml_element xml_element;
struct xml_element {
    const char *name;
    const char *text; // Empty for an element with children.
    const xml_element *first_child;
    const xml_element *next_sibling;
};

MUST_USE status xml_tree_parse(slice text, arena *mem, const xml_element **root, error *err);

// Each gives the first match or null, and accepts a null parent.
const xml_element *xml_child(const xml_element *parent, const char *name);
const char *xml_child_text(const xml_element *parent, const char *name);
