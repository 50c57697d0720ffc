/* vec.h: typed, growing arrays. A zeroed vec is empty and ready.
 *
 *     typedef VEC(data_file) data_file_vec;
 *     SCOPED(vec_release) data_file_vec files = {0};
 *     VEC_PUSH(&files, file);
 *
 * A vec lives on the heap (VEC_PUSH, vec_release) or in an arena (VEC_PUSH_IN), never both.
 * The macros evaluate `vec` more than once, and a push may move the items.
 */
#pragma once
#include "base/arena.h"

#define VEC(type)                                                                                  \
    struct {                                                                                       \
        type *items;                                                                               \
        size_t len;                                                                                \
        size_t cap;                                                                                \
    }

#define VEC_PUSH(vec, ...) VEC_PUSH_IN(NULL, vec, __VA_ARGS__)

#define VEC_PUSH_IN(mem, vec, ...)                                                                 \
    do {                                                                                           \
        __typeof__(*(vec)->items) pushed_ = (__VA_ARGS__);                                         \
        if ((vec)->len == (vec)->cap)                                                              \
            (vec)->items = vec_grow(mem, (vec)->items, &(vec)->cap, sizeof pushed_);               \
        (vec)->items[(vec)->len++] = pushed_;                                                      \
    } while (0)

// Declares `item` as a pointer to each item in turn.
#define VEC_EACH(item, vec)                                                                        \
    for (__typeof__(*(vec)->items) *item = (vec)->items; item && item < (vec)->items + (vec)->len; \
         item++)

#define VEC_SORT(vec, compare) vec_sort((vec)->items, (vec)->len, sizeof *(vec)->items, compare)

typedef VEC(const char *) text_vec;
typedef VEC(slice) slice_vec;

void *vec_grow(arena *mem, void *items, size_t *cap, size_t item_bytes);
void vec_sort(void *items, size_t count, size_t item_bytes,
              int (*compare)(const void *, const void *));
void vec_release(void *vec);

int compare_texts(const void *a, const void *b); // For VEC_SORT on a text_vec: by bytes.
