/* list.h: a doubly linked list whose links live inside its members. Zeroed, both are ready. */
#pragma once
#include <stddef.h>

typedef struct list_link {
    struct list_link *previous;
    struct list_link *next;
    void *member; // Null while it is in no list.
} list_link;

typedef struct {
    list_link *first;
    list_link *last;
    size_t len;
} list;

static inline void list_append(list *l, list_link *link, void *member) {
    *link = (list_link){.previous = l->last, .member = member};
    *(l->last ? &l->last->next : &l->first) = link;
    l->last = link;
    l->len++;
}

// Does nothing if the link is in no list.
static inline void list_remove(list *l, list_link *link) {
    if (!link->member)
        return;
    *(link->previous ? &link->previous->next : &l->first) = link->next;
    *(link->next ? &link->next->previous : &l->last) = link->previous;
    *link = (list_link){0};
    l->len--;
}

// Declares `link` as each link in turn. The body may remove that one, but no other.
#define LIST_EACH(link, l)                                                                         \
    for (list_link *link = (l)->first, *after_ = NULL; link && (after_ = link->next, 1);           \
         link = after_)
