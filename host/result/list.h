/* Growable arrays that know the type of their items. A list that is all zeros is empty. */
#pragma once

#include <glib.h>

/* NOLINTBEGIN(bugprone-macro-parentheses, bugprone-sizeof-expression): they take types and names */

#define LIST_MEMBERS(type)                                                                         \
    type *at;                                                                                      \
    size_t len

#define list_add(list, item)                                                                       \
    ({                                                                                             \
        __typeof__(list) list_ = (list);                                                           \
        __typeof__(*list_->at) item_ = (item);                                                     \
                                                                                                   \
        list_->at = list_make_room(list_->at, list_->len, sizeof(item_));                          \
        list_->at[list_->len++] = item_;                                                           \
    })

/* Runs the next statement with `item` as each item, and `item_index` as its place. */
#define FOR_EACH(item, list)                                                                       \
    for (size_t item##_index = 0, item##_open = 1; item##_open && item##_index < (list).len;       \
         item##_index++, item##_open = !item##_open)                                               \
        for (__typeof__(*(list).at) item = (list).at[item##_index]; item##_open; item##_open = 0)

/* NOLINTEND(bugprone-macro-parentheses, bugprone-sizeof-expression) */

/* The room doubles whenever the length is a power of two, so no list need store its capacity. */
static inline void *list_make_room(void *items, size_t len, size_t item_bytes)
{
    return len & (len - 1) ? items : g_realloc_n(items, MAX(2 * len, 1), item_bytes);
}
